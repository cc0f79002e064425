import { join } from "node:path";
import { type ExpectedRead, FIXTURES } from "./expected.ts";

/** Written by interop/fixtures/record-system-tables.ts. */
export const RECORDING = join(FIXTURES, "system-tables.json.gz");

/** Java's read of one system table, in UTC, with `TABLE` for the table's folder. */
export interface RecordedRead extends ExpectedRead {
  fixture: string;
  name: string;
}
