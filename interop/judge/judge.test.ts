import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { canonicalRows } from "../../test/support/expected-arrow.ts";
import { createRuntime } from "../../test/support/runtime.ts";
import { scratchFolder } from "../../test/support/scratch.ts";
import { Random } from "../data/random.ts";
import { holdsBlobs } from "../data/types.ts";
import { create, SERIES, series, write } from "../fixtures/fixture.ts";
import { RELEASES } from "../java/build.ts";
import { JavaDrivers } from "../java/driver.ts";
import { allStates, recordRead } from "../java/record.ts";
import { fields } from "../java/steps.ts";
import { handleDifference } from "./blob-handles.ts";
import { SMALL_LOOKUP_CACHE } from "./lookups.ts";
import { MirrorTrial } from "./mirror/trial.ts";
import { drawSearch, searchDifference } from "./search.ts";
import { TABLE_KINDS } from "./tables/design.ts";
import { drawDesign } from "./tables/draw-design.ts";
import { tableOf } from "./tables/generate.ts";
import { traitsOf } from "./tables/traits.ts";
import { Trial } from "./trial.ts";

// Few and short histories that together have every trait that the tests of coverage below ask for.
const COVERING = [
  3, 4, 7, 8, 15, 17, 19, 24, 26, 27, 30, 33, 34, 59003, 59035, 59087, 59092, 59095, 59105, 59112, 59131, 59133, 59135,
  59157,
];
// The other seeds hold: whole rows rewritten under data evolution; row IDs kept by a compaction; a global index under
// index-file-in-data-file-dir; a renamed aggregated column; a FLOAT partition with two shortest spellings.
// A feature would change their histories.
const PINNED = [20027, 20002, 20005, 20145, 10346];
const SEEDS = [...COVERING, ...PINNED];

const drivers = new JavaDrivers();
const runtime = await createRuntime({ workers: 2, options: SMALL_LOOKUP_CACHE });
afterAll(() => Promise.all([drivers.close(), runtime.close()]));

async function faultsIn(subject) {
  const { differences, refusals } = await new Trial(runtime, subject).run();
  const mirrors = await new MirrorTrial(runtime, subject, { filterings: ["none", "keys", "values"], share: 0.5 }).run();
  return [...differences, ...refusals, ...mirrors.differences];
}

test.each(SEEDS)("reads what Java reads (npm run judge -- --seeds %i --verbose)", async (seed) => {
  expect(await faultsIn(await tableOf(seed, drivers))).toEqual([]);
});

test("a wrong system table, blob or score is noticed", async () => {
  const [withBlobs, withVectors] = await Promise.all([tableOf(34, drivers), tableOf(59157, drivers)]);
  const options = withBlobs.system?.find(({ name }) => name === "options");
  options.rows[0][1] = "other";
  const [latest] = withBlobs.reads;
  const trial = new Trial(runtime, { ...withBlobs, reads: [latest], changes: [], system: [options] }, 0);
  expect((await trial.run()).differences).toEqual([expect.stringContaining("$options")]);

  const random = new Random(1);
  latest.rows[0][latest.fields.findIndex(({ type }) => holdsBlobs(type))] = "00";
  const blobs = await runtime.openTable(withBlobs.path, { options: withBlobs.options });
  expect(await handleDifference(blobs, latest, undefined, random)).toContain("1 are ours alone");

  const search = drawSearch(random, withVectors.reads[0], () => ({}));
  search.candidates[0].score += 0.001;
  expect(await searchDifference(await runtime.openTable(withVectors.path), search, (rows) => rows)).toContain("rank 0");
});

test("the seeds cover each kind in each release, each format and each file index", () => {
  const drawn = SEEDS.map((seed) => drawDesign(seed, "")).flatMap(({ kind, release, formats, options }) => [
    `${kind} ${release}`,
    ...formats,
    ...Object.keys(options),
  ]);
  const kinds = TABLE_KINDS.flatMap((kind) => RELEASES.map((release) => `${kind} ${release}`));
  const indexes = ["bloom-filter", "bitmap", "bsi", "range-bitmap"].map((index) => `file-index.${index}.columns`);
  expect(drawn).toEqual(expect.arrayContaining([...kinds, "parquet", "orc", "avro", ...indexes]));
});

test("the seeds cover each of the newer types and layouts, and some have none", async () => {
  const traits = await Promise.all(SEEDS.map(async (seed) => traitsOf(await tableOf(seed, drivers))));
  const blobs = ["blobFiles", "primaryKeyBlobs", "blobPlaceholders"];
  const others = ["vectorFiles", "nestedUpdates", "compositeIndex", "shreddedMap", "rbm32"];
  expect(traits.flat()).toEqual(
    expect.arrayContaining(["explicitShredding", "inferredShredding", ...blobs, ...others]),
  );
  expect(PINNED.flatMap((seed) => drawDesign(seed, "").features)).toEqual([]);
});

test("the seeds cover what is hard on a mirror", async () => {
  const tables = await Promise.all(SEEDS.map((seed) => tableOf(seed, drivers)));
  const lines = tables.flatMap(({ create, log }) => [
    JSON.stringify(create),
    ...log.filter((line) => !line.endsWith("failed")),
  ]);
  const steps = ["rewriteTable", "rewriteFiles", "placePostponed", "dropPartition", "deletePositions", "updateColumns"];
  const producers = ["input", "lookup", "full-compaction"].map((producer) => `"changelog-producer":"${producer}"`);
  const others = ['"rows":0', '"full":false', '"dynamicBuckets"', "record-level.expire-time", "scan.fallback-branch"];
  expect([...steps, ...producers, ...others].filter((text) => !lines.some((line) => line.includes(text)))).toEqual([]);
  const designs = SEEDS.map((seed) => drawDesign(seed, ""));
  expect(designs.some(({ movesKeys, kind }) => movesKeys && kind === "deduplicate")).toBe(true);
  expect(designs.some(({ trickles }) => trickles)).toBe(true);
});

test.each([
  [
    "external paths",
    (folder) => ({
      "data-file.external-paths": `file://${folder}/a,file://${folder}/b`,
      "data-file.external-paths.strategy": "round-robin",
    }),
  ],
  [
    "sorted manifests with sidecars",
    () => ({ "manifest-sort.enabled": "true", "manifest.sidecar.enabled": "true", "manifest.merge-min-count": "2" }),
  ],
])("reads a table with %s", async (_, optionsIn) => {
  const [java, folder] = [drivers.of(), scratchFolder()];
  const path = join(folder, "table");
  await java.apply(path, create(SERIES, optionsIn(folder), { partitionKeys: ["city"] }));
  for (const first of [0, 10, 20]) await java.apply(path, write(series(first, 10)));
  const reads = await Promise.all((await allStates(java, path, [])).map((at) => recordRead(java, path, at)));
  expect(reads[0].rows).toHaveLength(30);
  expect(await faultsIn({ seed: 1, path, reads, changes: [], favoured: ["city"], unordered: [] })).toEqual([]);
});

test("finds the statistics of columns after a blob, in files that do not list their columns", async () => {
  const [java, path] = [drivers.of(), join(scratchFolder(), "table")];
  const enabled = ["row-tracking", "data-evolution", "data-evolution.write-cols-optimization"];
  const options = Object.fromEntries(enabled.map((feature) => [`${feature}.enabled`, "true"]));
  await java.apply(path, create(fields({ picture: "BLOB", a: "INT", b: "INT" }), options));
  await java.apply(path, write([[null, 1, 100]]));
  const scan = (await runtime.openTable(path)).scan({ columns: ["a", "b"], where: "a = 1" });
  expect(await canonicalRows(scan)).toEqual([[1, 100]]);
});
