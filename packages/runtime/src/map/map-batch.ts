import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";

export interface MapCall {
  url: string;
  args: unknown;
}

/** Runs the user's function on a worker. */
export async function mapBatch(
  { url, args }: MapCall,
  fields: readonly Field[],
  batch: Batch,
  cancellation: (() => Promise<void>) | undefined,
): Promise<{ value: unknown; bytes: number; buffers: ArrayBuffer[] }> {
  const [{ arrowBatch, arrowSchema }, module] = await Promise.all([import("../results/arrow.ts"), import(url)]);
  const running = module.default(arrowBatch(arrowSchema(fields), batch), args);
  return { value: await Promise.race(cancellation ? [running, cancellation()] : [running]), bytes: 0, buffers: [] };
}
