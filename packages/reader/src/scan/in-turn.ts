/** On a remote store, each file's first rows take several round trips. */
export const REMOTE_FILES_AT_ONCE = 6;

/** The items of each reader in turn. It starts on the next ones meanwhile, so that their requests overlap. */
export async function* inTurn<T>(all: readonly AsyncGenerator<T>[], atOnce: number): AsyncGenerator<T> {
  const started: Promise<IteratorResult<T>>[] = [];
  let current = 0;
  try {
    for (; current < all.length; current++) {
      for (const reader of all.slice(current + started.length, current + atOnce)) {
        const first = reader.next();
        // A failure is raised when its turn comes.
        first.catch(() => undefined);
        started.push(first);
      }
      const first = await started.shift();
      if (first && !first.done) yield first.value;
      yield* all[current];
    }
  } finally {
    await Promise.allSettled(all.slice(current, current + atOnce).map((reader) => reader.return(undefined)));
  }
}
