import type { RecordBatch } from "apache-arrow";
import type { Service } from "../protocol.ts";
import { checksumBatches } from "./checksum.ts";
import type { Scan } from "./product.ts";
import type { Held } from "./serve.ts";

/** What a service would hold, and what each full collection must therefore walk. */
let liveObjects: object[] = [];

export function holdObjects(count: number): void {
  if (liveObjects.length !== count) liveObjects = Array.from({ length: count }, (_, id) => ({ id, visits: id % 100 }));
}

/**
 * Streams a scan and keeps nothing. The checksum comes from reading it again in the same way: stopping the clock at each
 * batch would let the workers run ahead for free.
 */
export async function streamInService(scan: Scan, { by }: Service): Promise<Held> {
  const read = async (use: (batch: RecordBatch) => unknown): Promise<void> => {
    if (by === "forEach") await scan.forEach(use);
    else for await (const batch of scan) use(batch);
  };
  let rows = 0;
  await read((batch) => (rows += batch.numRows));
  const checksum = async (): Promise<number> => {
    let sum = 0;
    await read((batch) => (sum = (sum + checksumBatches([batch])) >>> 0));
    return sum;
  };
  return { rows: () => rows, checksum };
}
