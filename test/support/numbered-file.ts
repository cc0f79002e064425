import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onePageFile } from "../../packages/reader/test/support/parquet-writer.ts";
import { scratchFolder } from "./scratch.ts";

/** Enough for several pieces of rows or text. */
export const NUMBERS = Array.from({ length: 100_000 }, (_, i) => i);

/** A Parquet file whose one column, `v`, holds `NUMBERS`. */
export function numberedFile(): string {
  const path = join(scratchFolder(), "numbers.parquet");
  const body = [...new Uint8Array(Int32Array.from(NUMBERS).buffer)];
  writeFileSync(path, onePageFile({ schema: [{ 1: 1, 3: 0, 4: "v" }], rowCount: NUMBERS.length, body }));
  return path;
}
