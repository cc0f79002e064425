import { plannedFile } from "../api/data-file.ts";
import { plannedTable } from "../api/planned-table.ts";
import { type Planned, ScanImpl } from "../api/scan.ts";
import type { Engine } from "../engine/engine.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import { openSplit } from "./stored-split.ts";

/** A scan of one stored split. It reads no table metadata. */
export function scanOfSplit(
  engine: Engine,
  stored: unknown,
  options: ReadSettings,
  signal: AbortSignal | undefined,
): ScanImpl {
  const opened = openSplit(stored);
  const { location, snapshotId, query } = opened.source;
  const plan = async (): Promise<Planned> => {
    if ("file" in opened) return plannedFile(engine, opened.file, query);
    const parts = { layouts: [opened.table], splits: [opened.split], stages: [], indexes: [] };
    return plannedTable(engine, location, { snapshotId, query, ...parts });
  };
  return new ScanImpl(engine, { location, source: "split", options, signal, plan });
}
