/** Long synchronous work, which yields wherever its thread may do something else. Short work never yields. */
export type Steps<T> = Generator<void, T, void>;

/** So many values take well under a millisecond, or about that to sort. */
export const STEP_ITEMS = 1024;

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Runs the steps, and waits between them whenever `pause` says so. */
export async function withPauses<T>(steps: Steps<T>, pause: (() => Promise<void> | undefined) | undefined): Promise<T> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    const turn = pause?.();
    if (turn) await turn;
  }
}

export function* forEachInSteps<T>(items: readonly T[], visit: (item: T, position: number) => void): Steps<void> {
  for (let start = 0; start < items.length; start += STEP_ITEMS) {
    if (start > 0) yield;
    visitRange(items, start, visit);
  }
}

// Not in the generator, whose loops V8 is slow to optimise.
function visitRange<T>(items: readonly T[], start: number, visit: (item: T, position: number) => void): void {
  const end = Math.min(items.length, start + STEP_ITEMS);
  for (let i = start; i < end; i++) visit(items[i], i);
}

export function* mapInSteps<T, R>(items: readonly T[], convert: (item: T, position: number) => R): Steps<R[]> {
  const converted: R[] = [];
  yield* forEachInSteps(items, (item, position) => converted.push(convert(item, position)));
  return converted;
}

export function* filterInSteps<T>(items: readonly T[], keeps: (item: T, position: number) => boolean): Steps<T[]> {
  const kept: T[] = [];
  yield* forEachInSteps(items, (item, position) => keeps(item, position) && kept.push(item));
  return kept;
}

/** A stable sort into a new array. */
export function* sortInSteps<T>(items: readonly T[], compare: (a: T, b: T) => number): Steps<T[]> {
  if (items.length <= STEP_ITEMS) return items.toSorted(compare);
  const middle = items.length >>> 1;
  const left = yield* sortInSteps(items.slice(0, middle), compare);
  yield;
  const right = yield* sortInSteps(items.slice(middle), compare);
  // Not `concat`, which takes 1 µs an item once apache-arrow has used `Symbol.isConcatSpreadable`.
  if (compare(left[middle - 1], right[0]) <= 0) return [...left, ...right];
  let [l, r] = [0, 0];
  const takesLeft = (): boolean => r === right.length || (l < middle && compare(left[l], right[r]) <= 0);
  return yield* mapInSteps(items, () => (takesLeft() ? left[l++] : right[r++]));
}

/** A value for each key, worked out once. Those who want it meanwhile take its steps in turn. */
export class SteppedMemo<K extends object, V> {
  private readonly known = new WeakMap<K, { value: V } | { steps: Steps<V> }>();

  *get(key: K, compute: () => Steps<V>): Steps<V> {
    for (;;) {
      const state = this.known.get(key) ?? { steps: compute() };
      if ("value" in state) return state.value;
      // Steps that throw are forgotten, so each caller meets the failure itself.
      this.known.delete(key);
      const step = state.steps.next();
      this.known.set(key, step.done ? { value: step.value } : state);
      if (!step.done) yield;
    }
  }
}
