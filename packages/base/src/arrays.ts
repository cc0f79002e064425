/**
 * `items.map(convert)`, for an array that hot code goes on to read. `map` gives another kind of array once its caller is
 * optimized, and V8 then compiles every reader of it again.
 */
export function mapped<T, U>(items: readonly T[], convert: (item: T, position: number) => U): U[] {
  const results: U[] = [];
  for (let i = 0; i < items.length; i++) results.push(convert(items[i], i));
  return results;
}
