import { mapInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import type { PlannedLayout } from "@paimon-scan/planner/plan";
import { resolveEarlierRules, resolveLayout, type StoredLayout } from "@paimon-scan/planner/scan/layout";
import { columnsNamedBy, type Query } from "@paimon-scan/reader/scan/read-context";
import type { DataFile, DeletionVectorLocation, EarlierRules, Split } from "@paimon-scan/reader/scan/split";
import { type DataType, holdsType, isBlob, isVariant } from "@paimon-scan/reader/types/data-type";
import type { ScanSplit, SplitFile } from "../api/types.ts";
import {
  bigInteger,
  bytes,
  type Codec,
  count,
  dictionary,
  flag,
  integer,
  integers,
  list,
  malformed,
  oneOf,
  openVersioned,
  optional,
  plain,
  record,
  slice,
  text,
  unstored,
  variants,
} from "./codec.ts";
import { namesOnly } from "./query-checks.ts";
import { fields, isPlainQuery, nullableScalar, query, tag, writeQuery } from "./query-codec.ts";

/**
 * Version 2 adds paths, expressions, sets of ranges, the types of variants, blobs and vectors, side files, parts of ROW
 * columns, and the splits that give only some of their files' rows or changes. A split that has none is version 1, which
 * every release reads.
 */
const VERSION = 2;

function versionFor({ query }: SplitSource, layouts: readonly StoredLayout[] = []): number {
  const schemas = [columnsNamedBy(query), ...layouts.flatMap((one) => [one.fields, ...Object.values(one.fileSchemas)])];
  const isMarked = (type: DataType): boolean => isVariant(type) || isBlob(type) || "dimension" in type;
  const hasMarks = schemas.some((own) => own.some(({ type }) => holdsType(type, isMarked)));
  return isPlainQuery(query) && !hasMarks ? 1 : VERSION;
}

function fitsVersionOne(one: Split): boolean {
  if (one.files.some(({ isSide, members }) => isSide || members) || "isCommit" in one) return false;
  return !one.slice && !one.keepsRetractions && !("part" in one && one.part) && !("isWhole" in one && one.isWhole);
}

/** What the splits of one scan share. */
export interface SplitSource {
  location: string;
  snapshotId: number | null;
  query: Query;
}

/** All that it takes to read one split: a part of a table, or a whole single file. */
export type OpenedSplit = { source: SplitSource } & ({ split: Split; table: PlannedLayout } | { file: SplitFile });

const source = record<SplitSource>({
  location: text,
  snapshotId: plain((json) => json === null || Number.isSafeInteger(json)),
  query,
});

const layout = record<StoredLayout>({
  fields,
  partitionKeys: list(text),
  primaryKeys: list(text),
  options: dictionary(text),
  fileSchemas: dictionary(fields),
});

const location = { path: text, fallbackPath: optional(text) };
const singleFile = record<SplitFile>({ path: text, size: count, rowCount: count });

const dataFile = record<DataFile>({
  ...location,
  size: count,
  rowCount: count,
  schemaId: count,
  level: integer,
  minSequence: bigInteger,
  maxSequence: bigInteger,
  deleteRowCount: optional(count),
  source: optional(integer),
  firstRowId: optional(count),
  writtenFieldIds: optional(integers),
  members: optional(list(integers)),
  isSide: optional(flag),
  deletionVector: optional(
    record<DeletionVectorLocation>({ ...location, offset: count, length: count, cardinality: optional(count) }),
  ),
  rows: optional(integers),
  embeddedIndex: optional(bytes),
  indexFileName: optional(text),
});

/** `openSplit` makes its merge rules again. */
const earlierRules = record<Omit<EarlierRules, "merge">>({
  options: dictionary(text),
  ownFields: fields,
}) as Codec<EarlierRules>;

const split: Codec<Split> = variants<Split, "kind">("kind", () => {
  // A stored split has one layout: its own.
  const first: Codec<number> = { write: () => undefined, read: () => 0 };
  const base = {
    kind: tag<never>(),
    layout: first,
    partition: list(nullableScalar),
    bucket: integer,
    files: list(dataFile),
    // Its filter names its keys, and the releases that know no such list would refuse one.
    keys: unstored,
    slice: optional(slice),
    keepsRetractions: optional(flag),
  };
  const sides = { before: list(split), after: list(split) };
  const part = oneOf("removals", "additions");
  return {
    plain: record<Split & { kind: "plain" }>(base),
    stitch: record<Split & { kind: "stitch" }>({ ...base, isCommit: optional(flag) }),
    changes: record<Split & { kind: "changes" }>({ ...base, part: optional(part) }),
    merge: record<Split & { kind: "merge" }>({ ...base, runs: list(integers) }),
    diff: record<Split & { kind: "diff" }>({
      ...base,
      ...sides,
      earlierRules: optional(earlierRules),
      isWhole: optional(flag),
      part: optional(part),
    }),
    bag: record<Split & { kind: "bag" }>({ ...base, ...sides, part }),
  };
});

/** The splits share one object for what they have in common, so a plan's size does not multiply. */
export function* storeSplits(
  from: SplitSource,
  splits: readonly Split[],
  layouts: readonly StoredLayout[],
): Steps<ScanSplit[]> {
  const scan = yield* writeSource(from);
  const tables = layouts.map((one) => layout.write(one));
  const version = versionFor(from, layouts);
  const stored: ScanSplit[] = [];
  let unpausedFiles = 0;
  for (const one of splits) {
    const isLong = one.files.length > STEP_ITEMS;
    const json = split.write(isLong ? { ...one, files: [] } : one) as { files: unknown[] };
    if (isLong) json.files = yield* mapInSteps(one.files, dataFile.write);
    stored.push({
      version: fitsVersionOne(one) ? version : VERSION,
      ...json,
      scan,
      table: tables[one.layout],
    } as ScanSplit);
    unpausedFiles += one.files.length;
    if (unpausedFiles < STEP_ITEMS) continue;
    unpausedFiles = 0;
    yield;
  }
  return stored;
}

export function* storeFileSplits(from: SplitSource, file: SplitFile): Steps<ScanSplit[]> {
  const stored = {
    version: versionFor(from),
    kind: "file",
    files: [singleFile.write(file) as SplitFile],
    scan: yield* writeSource(from),
  };
  return [stored];
}

function* writeSource({ location, snapshotId, query }: SplitSource): Steps<Record<keyof SplitSource, unknown>> {
  return { location, snapshotId, query: yield* writeQuery(query) };
}

export function openSplit(stored: unknown): OpenedSplit {
  const { scan, table, ...rest } = openVersioned(stored, "split", VERSION);
  const from = source.read(scan, "split.scan");
  if (rest.kind === "file") {
    const files = list(singleFile).read(rest.files, "split.files");
    return files.length === 1 ? { source: from, file: files[0] } : malformed("split.files");
  }
  const [one, shape] = [split.read(rest, "split"), layout.read(table, "split.table")];
  checkConsistent(one, shape, "split");
  if (!isPlainQuery(from.query) && !namesOnly(from.query, shape.fields)) malformed("split.scan.query");
  if (one.kind === "diff" && one.earlierRules) one.earlierRules = resolveEarlierRules(shape, one.earlierRules);
  return { source: from, split: one, table: resolveLayout(shape, [one]) };
}

function checkConsistent(one: Split, table: StoredLayout, at: string): void {
  if (one.files.length === 0) malformed(`${at}.files`);
  if (one.partition.length !== table.partitionKeys.length) malformed(`${at}.partition`);
  for (const [i, { schemaId, rows = [], rowCount, isSide }] of one.files.entries()) {
    // A split that compares others lists all their files.
    const isInPlace = isSide ? one.kind === "stitch" && i > 0 : !one.files[i - 1]?.isSide;
    if (!isInPlace && one.kind !== "bag") malformed(`${at}.files.${i}.isSide`);
    if (!table.fileSchemas[schemaId]) malformed(`${at}.files.${i}.schemaId`);
    const ascends = rows.every((bound, j) => bound > (rows[j - 1] ?? -1) && bound <= rowCount);
    if (!ascends || rows.length % 2 === 1) malformed(`${at}.files.${i}.rows`);
  }
  if (one.kind === "merge") {
    const positions = one.runs.flat().sort((a, b) => a - b);
    if (positions.length !== one.files.length || positions.some((position, i) => position !== i))
      malformed(`${at}.runs`);
  }
  if (!("before" in one)) return;
  for (const side of ["before", "after"] as const) {
    for (const [i, part] of one[side].entries()) {
      if (one.kind === "bag" && part.kind !== "plain" && part.kind !== "stitch") malformed(`${at}.${side}.${i}.kind`);
      checkConsistent(part, table, `${at}.${side}.${i}`);
    }
  }
}
