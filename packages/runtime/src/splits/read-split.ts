import type { Settings } from "@paimon-scan/base/settings";
import { backendOfTable } from "@paimon-scan/planner/catalog/rest/managed-table";
import { AllowedPaths } from "@paimon-scan/planner/paths/named-paths";
import type { Split } from "@paimon-scan/reader/scan/split";
import { resolvePath } from "@paimon-scan/storage/allowed-folders";
import { describeBackend } from "@paimon-scan/storage/backend";
import { plannedFile } from "../api/data-file.ts";
import { plannedTable } from "../api/planned-table.ts";
import { type Planned, ScanImpl } from "../api/scan.ts";
import type { Engine } from "../engine/engine.ts";
import { storedReference } from "./split-notes.ts";
import { openSplit } from "./stored-split.ts";

/** A scan of one stored split. It reads no table metadata. */
export function scanOfSplit(
  engine: Engine,
  stored: unknown,
  settings: Settings,
  signal: AbortSignal | undefined,
): ScanImpl {
  const opened = openSplit(stored);
  const { location, snapshotId, query } = opened.source;
  // The split names its table, but only the reader's own options say where the catalog is and who asks it.
  const table = "table" in opened && settings.catalog.metastore === "rest" ? storedReference(opened.table) : undefined;
  const { memory, reading, store } = settings;
  const backend = table ? backendOfTable(settings, table) : describeBackend(store);
  const options = { memory, reading, backend: { ...backend, isOfTable: "table" in opened } };
  const plan = async (): Promise<Planned> => {
    const allowed = new AllowedPaths(location, settings.reading.allowedPaths);
    if ("file" in opened) return plannedFile(engine, allowed.confine(opened.file), query);
    confineSplit(opened.split, location, allowed);
    const parts = { layouts: [{ ...opened.table, location }], splits: [opened.split], stages: [], indexes: [] };
    return plannedTable(engine, location, { snapshotId, query, ...parts });
  };
  return new ScanImpl(engine, { location, source: "split", options, signal, plan });
}

/** Whoever planned it may have allowed more, or have been a release that took a path with no scheme for a local one. */
function confineSplit(split: Split, root: string, allowed: AllowedPaths): void {
  for (const file of split.files) {
    for (const place of file.deletionVector ? [file, file.deletionVector] : [file]) {
      place.path = resolvePath(root, place.path);
      if (place.fallbackPath !== undefined) place.fallbackPath = resolvePath(root, place.fallbackPath);
    }
    allowed.confineFile(file);
  }
  if ("before" in split) for (const part of [...split.before, ...split.after]) confineSplit(part, root, allowed);
}
