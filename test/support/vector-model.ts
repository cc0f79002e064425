export const METRICS = ["l2", "cosine", "inner_product"] as const;

const dot = (a: number[], b: number[]) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** Paimon's scores, in 64-bit floats. */
export function modelScore(metric: string, query: ArrayLike<number>, stored: ArrayLike<number>): number {
  const [a, b] = [Array.from(query), Array.from(stored)];
  if (metric === "inner_product") return dot(a, b);
  if (metric === "l2") return 1 / (1 + Math.hypot(...a.map((value, i) => value - b[i])) ** 2);
  return dot(a, b) / (Math.hypot(...a) * Math.hypot(...b)) || 0;
}
