import { Random, times } from "../../data/random.ts";
import { describeType } from "../../data/types.ts";
import { ColumnMaker } from "./columns.ts";
import { addColumn, addPinnedColumn, type Design, type Feature, isCurrent, maybe, TABLE_KINDS } from "./design.ts";
import { addFeatures, drawFeatures } from "./features.ts";
import { drawMergeOptions } from "./merge-options.ts";
import { drawStorageOptions } from "./storage-options.ts";

const FORMATS = [["parquet"], ["parquet"], ["parquet"], ["orc"], ["orc"], ["avro"], ["parquet", "orc", "avro"]];

/** Features have a sequence of their own, so a seed that draws none keeps its table when they change. */
const FEATURE_SEEDS = 525_000_000;

/** Kinds and releases rotate with the seed, so any 36 seeds in a row cover every pair. So do the rarer traits. */
export function drawDesign(seed: number, externalPath: string): Design {
  const random = new Random(seed);
  const kind = TABLE_KINDS[seed % TABLE_KINDS.length];
  const release = seed % 4 === 3 ? "1.3.1" : "2.1.0";
  const features = drawFeatures(new Random(seed + FEATURE_SEEDS), { kind, release });
  const formats = formatsFor(features, random.pick(FORMATS));
  const keyed = kind !== "append" && kind !== "data-evolution";
  const design: Design = {
    random,
    columns: new ColumnMaker(random, formats.includes("avro")),
    release,
    kind,
    formats,
    features,
    movesKeys: keyed && seed % 7 === 1,
    trickles: keyed && seed % 13 === 6,
    fields: [],
    partitionKeys: [],
    primaryKeys: [],
    options: {},
    rowKinds: ["+I"],
    pinned: new Set(),
    small: new Set(),
    indexed: new Set(),
    unordered: [],
    ownValues: new Map(),
    laterTypes: [],
    firstSteps: [],
  };
  addColumn(design, design.columns.scalar());
  times(random.int(1, 6), () => addColumn(design, design.columns.any()));
  design.partitionKeys = times(random.pick(design.movesKeys ? [1, 1, 2] : [0, 0, 0, 1, 1, 2]), () =>
    addPinnedColumn(design, design.columns.partitionKey()),
  );
  if (design.kind === "append") drawAppend(design);
  else if (design.kind === "data-evolution") drawDataEvolution(design);
  else drawPrimaryKey(design);
  drawStorageOptions(design, externalPath);
  if (keyed && seed % 11 === 3) addRecordExpiry(design);
  addFeatures(design, externalPath);
  return design;
}

/** Java writes variants only to Parquet, and no vectors to ORC. */
function formatsFor(features: Feature[], drawn: string[]): string[] {
  return features.includes("variant") || (features.includes("vector") && drawn.includes("orc")) ? ["parquet"] : drawn;
}

function drawAppend(design: Design): void {
  if (maybe(design, 0.35, "bucket", 1, 2, 3, 5)) {
    const keys = times(design.random.pick([1, 1, 2]), () => addPinnedColumn(design, design.columns.key()));
    design.options["bucket-key"] = keys.join(",");
    drawBucketFunction(design, keys);
    return;
  }
  drawDeletionVectors(design, 0.4);
  maybe(design, 0.3, "row-tracking.enabled");
}

function drawDataEvolution(design: Design): void {
  Object.assign(design.options, { "row-tracking.enabled": "true", "data-evolution.enabled": "true" });
  if (!isCurrent(design)) return;
  drawDeletionVectors(design, 0.3);
  maybe(design, 1, "global-index.column-update-action", "DROP_PARTITION_INDEX", "DROP_PARTITION_INDEX", "IGNORE");
  maybe(design, 0.7, "btree-index.block-size", "128 b", "1 kb");
  maybe(design, 0.7, "bitmap-index.dictionary-block-size", "128 b");
  maybe(design, 0.4, "sorted-index.records-per-range", 20, 500);
  for (const index of ["btree", "bitmap"]) maybe(design, 0.7, `${index}-index.compression`, "zstd", "lz4", "lzo");
}

function drawPrimaryKey(design: Design): void {
  const { random } = design;
  const keys = times(random.pick([1, 1, 2, 3]), () => addPinnedColumn(design, design.columns.key()));
  maybe(design, 1, "bucket", 1, 1, 1, 2, 2, 3, -1, -2);
  if (design.movesKeys) design.options.bucket = "-1";
  const fixed = Number(design.options.bucket) > 0;
  const crossesPartitions = design.movesKeys || (design.options.bucket === "-1" && random.chance(0.3));
  const all = crossesPartitions ? keys : [...keys, ...design.partitionKeys];
  design.primaryKeys = random.sample(all, all.length);
  if (fixed) drawBucketFunction(design, maybe(design, 0.25, "bucket-key", keys[0]) ? [keys[0]] : keys);
  drawMergeOptions(design);
  const firstRow = design.kind === "first-row";
  const vectors = !firstRow && drawDeletionVectors(design, 0.3);
  if (vectors && isCurrent(design) && !maybe(design, 0.2, "deletion-vectors.merge-on-read") && fixed) {
    drawSortedIndexes(design);
  }
  maybe(design, 0.3, "changelog-producer", ...changelogProducers(design.kind, vectors));
  maybe(design, 0.2, "data-file.thin-mode");
  maybe(design, 0.3, "num-sorted-run.compaction-trigger", 2, 3);
}

/** A compaction then drops rows. */
function addRecordExpiry(design: Design): void {
  design.options["record-level.time-field"] = addPinnedColumn(design, "INT NOT NULL");
  design.options["record-level.expire-time"] = "1 d";
}

export function changelogProducers(kind: Design["kind"], hasVectors: boolean): string[] {
  if (kind === "first-row") return ["lookup"];
  return hasVectors ? ["lookup", "input"] : ["lookup", "input", "full-compaction"];
}

function drawBucketFunction(design: Design, keys: string[]): void {
  const roots = design.fields.filter(({ name }) => keys.includes(name)).map(({ type }) => describeType(type).root);
  if (roots.length === 1 && ["INT", "BIGINT"].includes(roots[0])) maybe(design, 0.3, "bucket-function.type", "mod");
  else if (roots.every((root) => root !== "TIMESTAMP")) maybe(design, 0.15, "bucket-function.type", "hive");
}

function drawDeletionVectors(design: Design, probability: number): boolean {
  if (!maybe(design, probability, "deletion-vectors.enabled")) return false;
  maybe(design, 0.4, "deletion-vectors.bitmap64");
  return true;
}

function drawSortedIndexes(design: Design): void {
  for (const index of ["btree", "bitmap"]) {
    if (!design.random.chance(0.6)) continue;
    design.options[`pk-${index}.index.columns`] = addPinnedColumn(design, design.columns.partitionKey());
  }
}
