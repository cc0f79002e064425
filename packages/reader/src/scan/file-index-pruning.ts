import { hasCode, inFile } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { mayShift } from "../predicate/altered-times.ts";
import type { Predicate } from "../predicate/predicate.ts";
import { fieldsOf, mapLeaves, TRUE } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { type HeldPart, heldParts } from "../source/held-parts.ts";
import type { Field } from "../types/data-type.ts";
import { isOn, type ReadContext } from "./read-context.ts";
import type { DataFile } from "./split.ts";

/** One index may take no more of the cache that it shares with footers. */
const MAX_HELD_BYTES = 4 * 1024 * 1024;

interface HeldIndex extends HeldPart {
  bytes: Uint8Array;
}

/**
 * Narrows `rows` by the data file's index, if it has one that can be read, and gives the predicate by which to prune
 * further. Both predicates are on the file's own columns.
 */
export async function pruneByFileIndex(
  file: DataFile,
  predicate: Predicate,
  rows: RowSelection,
  context: ReadContext,
): Promise<{ rows: RowSelection; predicate: Predicate }> {
  const hasIndex = file.embeddedIndex !== undefined || file.indexFileName !== undefined;
  if (!hasIndex || !isOn(context, "fileIndexes")) return { rows, predicate };
  const { selectByFileIndex, withoutAbsentValues } = await import("../file-index/file-index.ts");
  const path = file.embeddedIndex ? file.path : indexPath(file);
  const bytes = file.embeddedIndex ?? (await heldIndexOf(file, context));
  try {
    const shifts = ({ type }: Field): boolean => mayShift(type, file.path);
    const answerable = mapLeaves(predicate, (leaf) => (shifts(leaf.field) ? TRUE : leaf));
    const selected = await selectByFileIndex(bytes, answerable, rows, file.rowCount, context.pause);
    addMetric(context.metrics, "read.file-index-skipped-rows", rows.count - selected.count);
    if (selected.isEmpty) addMetric(context.metrics, "read.file-index-skipped-files");
    const narrows = !selected.isEmpty && !fieldsOf(predicate).some(shifts);
    return { rows: selected, predicate: narrows ? withoutAbsentValues(bytes, predicate) : predicate };
  } catch (error) {
    if (!hasCode(error, "CORRUPT")) throw inFile(error, path);
    addMetric(context.metrics, "read.distrusted-indexes");
    return { rows, predicate };
  }
}

function indexPath(file: DataFile): string {
  return file.path.slice(0, file.path.lastIndexOf("/") + 1) + file.indexFileName;
}

/** With its default size a bloom filter is many times larger than the page of keys that it may spare a lookup. */
async function heldIndexOf(file: DataFile, context: ReadContext): Promise<Uint8Array> {
  const source = context.open({ path: file.path, size: file.size, immutable: true });
  const key = source.cacheKey && `${source.cacheKey}\0${file.indexFileName}`;
  source.close();
  const held = key ? (heldParts.get(key) as HeldIndex | undefined) : undefined;
  if (held) return held.bytes;
  const bytes = await readIndexFile(indexPath(file), context);
  const index: HeldIndex = { bytes, weight: bytes.length + (key?.length ?? 0) };
  if (key && bytes.length <= MAX_HELD_BYTES) heldParts.set(key, index);
  return bytes;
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
