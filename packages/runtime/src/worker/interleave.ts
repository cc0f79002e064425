type Step<T> = { source: AsyncGenerator<T> } & ({ result: IteratorResult<T> } | { error: unknown });

/** What `read` gives for all sources, as it comes, with up to `width` of them at work. Each works one item ahead. */
export async function* interleave<S, T>(
  sources: readonly S[],
  read: (source: S, position: number) => AsyncGenerator<T>,
  width: number,
): AsyncGenerator<T> {
  if (sources.length === 1) return yield* read(sources[0], 0);
  const active = new Set<AsyncGenerator<T>>();
  const steps: Step<T>[] = [];
  let wake: (() => void) | undefined;
  let started = 0;

  const arrive = (step: Step<T>): void => {
    steps.push(step);
    wake?.();
  };
  const advance = (source: AsyncGenerator<T>): void => {
    active.add(source);
    source.next().then(
      (result) => arrive({ source, result }),
      (error) => arrive({ source, error }),
    );
  };

  try {
    while (active.size > 0 || started < sources.length) {
      while (active.size < width && started < sources.length) advance(read(sources[started], started++));
      if (steps.length === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      const step = steps.shift() as Step<T>;
      if ("error" in step) throw step.error;
      if (step.result.done) {
        active.delete(step.source);
      } else {
        yield step.result.value;
        advance(step.source);
      }
    }
  } finally {
    // Not awaited: a source may be waiting for bytes until its session closes, which the caller does next.
    for (const source of active) source.return(undefined).catch(() => {});
  }
}
