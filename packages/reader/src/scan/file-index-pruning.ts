import { hasCode, inFile } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { mayShift } from "../predicate/altered-times.ts";
import type { Predicate } from "../predicate/predicate.ts";
import { mapLeaves, TRUE } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { isOn, type ReadContext } from "./read-context.ts";
import type { DataFile } from "./split.ts";

/** Narrows `rows` by the data file's index, if it has one that can be read. The predicate is on the file's own columns. */
export async function pruneByFileIndex(
  file: DataFile,
  predicate: Predicate,
  rows: RowSelection,
  context: ReadContext,
): Promise<RowSelection> {
  if (!file.embeddedIndex && file.indexFileName === undefined) return rows;
  if (!isOn(context, "fileIndexes")) return rows;
  const { selectByFileIndex } = await import("../file-index/file-index.ts");
  const path = file.embeddedIndex ? file.path : indexPath(file);
  const bytes = file.embeddedIndex ?? (await readIndexFile(path, context));
  try {
    const answerable = mapLeaves(predicate, (leaf) => (mayShift(leaf.field.type, file.path) ? TRUE : leaf));
    const selected = await selectByFileIndex(bytes, answerable, rows, file.rowCount, context.pause);
    addMetric(context.metrics, "read.file-index-skipped-rows", rows.count - selected.count);
    if (selected.isEmpty) addMetric(context.metrics, "read.file-index-skipped-files");
    return selected;
  } catch (error) {
    if (!hasCode(error, "CORRUPT")) throw inFile(error, path);
    addMetric(context.metrics, "read.distrusted-indexes");
    return rows;
  }
}

function indexPath(file: DataFile): string {
  return file.path.slice(0, file.path.lastIndexOf("/") + 1) + file.indexFileName;
}

async function readIndexFile(path: string, context: ReadContext): Promise<Uint8Array> {
  const size = await context.sizeOf(path);
  const source = context.open({ path, size, immutable: true });
  try {
    return new Uint8Array((await source.read([{ offset: 0, length: size }])).views[0]);
  } finally {
    source.close();
  }
}
