// How Java sees a map of options, where that bears on rows.

/**
 * In the order of the hash table that Java reads them from, which holds `others` more: in a table, its path. Of two
 * sequence groups that share a field, the later one rules it.
 */
export function inJavaOrder<T>(entries: readonly [string, T][], others = 1): [string, T][] {
  let slots = 16;
  while (entries.length + others > slots * 0.75) slots *= 2;
  const slotOf = (key: string): number => {
    const hash = key.split("").reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);
    return (hash ^ (hash >>> 16)) & (slots - 1);
  };
  const slotsByKey = new Map(entries.map(([key]) => [key, slotOf(key)]));
  return entries.toSorted(([a], [b]) => (slotsByKey.get(a) as number) - (slotsByKey.get(b) as number));
}
