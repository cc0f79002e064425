// Options that change rows are honoured or refused by name, as docs/compatibility.md lists them.
import { cpSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { editJson, storeOptions } from "./support/edit-metadata.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const MANUAL = readFileSync(new URL("../docs/compatibility.md", import.meta.url), "utf8");
const rowsOf = async (path, settings = {}) => (await runtime.openTable(path)).scan(settings).rows();

function tableWith(name, options) {
  const table = scratchTable(name);
  storeOptions(table, options);
  return table;
}

test.each([
  ["type", "format-table"],
  ["type", "object-table"],
  ["type", "iceberg-table"],
  ["query-auth.enabled", "true"],
  ["scan.mode", "compacted-full"],
  ["scan.mode", "incremental"],
  ["scan.creation-time-millis", "1"],
  ["scan.file-creation-time-millis", "1"],
  ["incremental-between", "1,2"],
  ["incremental-between-timestamp", "1,2"],
  ["incremental-to-auto-tag", "2024-01-02"],
  ["batch-scan-mode", "compact"],
  ["stream-scan-mode", "file-monitor"],
  ["chain-table.enabled", "true"],
  ["postpone.merge-on-read", "true"],
  ["pk-clustering-override", "true"],
  ["scan.ignore-corrupt-files", "true"],
  ["scan.ignore-lost-files", "TRUE"],
])("a stored %s=%s is refused", async (option, value) => {
  const refusal = { code: "UNSUPPORTED", option, message: expect.stringContaining(option) };
  await expect(rowsOf(tableWith("pk_deduplicate", { [option]: value }))).rejects.toMatchObject(refusal);
  expect(MANUAL).toContain(`\`${option}`);
});

test.each([
  ["type", "materialized-table"],
  ["scan.mode", "latest-full"],
  ["scan.ignore-lost-files", "false"],
  ["record-level.expire-time", "1 s"],
  ["scan.plan-auto-tag-for-read.time-retained", "1 h"],
  ["an-option-of-some-engine", "x"],
])("a stored %s=%s changes nothing", async (option, value) => {
  const rows = await rowsOf(tableWith("pk_deduplicate", { [option]: value }));
  expect(rows).toHaveLength(expectedRead("pk_deduplicate").rows.length);
});

test("a malformed value fails the call that passes it, under the caller's spelling", async () => {
  const path = fixturePath("pk_deduplicate");
  const table = await runtime.openTable(path);
  for (const option of ["scan.max-staleness", "log.scan.timestamp-millis"]) {
    const options = { [option]: "soon" };
    const calls = [
      async () => (await createRuntime({ workers: 1, options })).close(),
      async () => runtime.openCatalog(path, { options }),
      () => runtime.openTable(path, { options }),
      async () => table.scan({ options }),
      () => table.get(1, { options }),
    ];
    for (const call of calls) await expect(call()).rejects.toMatchObject({ code: "INVALID_OPTION", option });
  }
});

test.each([
  ["buckets", "merge-engine"],
  ["buckets", "orc.timestamp-ltz.legacy.type"],
  ["buckets", "btree-index.cache-size"],
  ["buckets", "bucket"],
  ["pk_deduplicate", "num-levels"],
  ["pk_deduplicate", "data-evolution.enabled"],
  ["pk_deduplicate", "partial-update.remove-record-on-delete"],
  ["pk_deduplicate", "streaming-read-overwrite"],
  ["pk_deduplicate", "scan.max-staleness"],
])("%s is read with a malformed stored %s, which it does not need", async (name, option) => {
  const table = tableWith(name, { [option]: "?" });
  for (const state of [{}, { asOf: "2200-01-01" }]) {
    expect(await rowsOf(table, state)).toHaveLength(expectedRead(name).rows.length);
  }
});

test.each([
  ["pk_deduplicate", "merge-engine"],
  ["pk_deduplicate", "first-row.ignore-delete"],
  ["pk_deduplicate", "deletion-vectors.enabled"],
  ["types_orc", "orc.timestamp-ltz.legacy.type"],
])("%s is refused with a malformed stored %s, which it needs", async (name, option) => {
  await expect(rowsOf(tableWith(name, { [option]: "?" }))).rejects.toMatchObject({ code: "INVALID_OPTION", option });
});

test("no stored option that readers do not use reaches a split", async () => {
  const hidden = ["fields.password", "fields.id.dsn", "sequence.dsn", "row-tracking.dsn", "jdbc.url"];
  const table = await runtime.openTable(
    tableWith("pk_deduplicate", Object.fromEntries(hidden.map((key) => [key, "hush"]))),
  );
  const { splits } = await table.scan().plan();
  expect([splits.length > 0, JSON.stringify(splits).includes("hush")]).toEqual([true, false]);
});

test("the caller can switch off scan.ignore-lost-files, but not query-auth.enabled", async () => {
  const lossy = tableWith("buckets", { "scan.ignore-lost-files": "true" });
  expect(await rowsOf(lossy, { options: { "scan.ignore-lost-files": false } })).toHaveLength(100);
  const guarded = tableWith("buckets", { "query-auth.enabled": "true" });
  const opening = runtime.openTable(guarded, { options: { "query-auth.enabled": false } });
  await expect(opening).rejects.toMatchObject({ option: "query-auth.enabled" });
});

test("the caller cannot change how files were written", async () => {
  const reading = rowsOf(fixturePath("pk_deduplicate"), { options: { "merge-engine": "first-row" } });
  await expect(reading).rejects.toMatchObject({ code: "INVALID_OPTION", option: "merge-engine" });
});

test("each link of a chain table is read alone", async () => {
  const table = scratchTable("history");
  const chain = { "chain-table.enabled": "true", "scan.fallback-delta-branch": "dev" };
  for (const branch of [table, join(table, "branch/branch-dev")]) storeOptions(branch, chain);
  expect(await rowsOf(table, { branch: "dev" })).toHaveLength(expectedRead("history", { branch: "dev" }).rows.length);
});

test("a fallback branch is merged by its own rules, though its columns have other IDs", async () => {
  const name = "pk_aggregation_partitioned";
  const table = tableWith(name, { "scan.fallback-branch": "old" });
  cpSync(join(table, "schema"), join(table, "branch/branch-old/schema"), { recursive: true });
  renameSync(join(table, "snapshot"), join(table, "branch/branch-old/snapshot"));
  editJson(join(table, "schema/schema-0"), (json) => {
    for (const field of json.fields) field.id += 100;
  });
  const [rows, expected] = [await rowsOf(table), await rowsOf(fixturePath(name))];
  expect([rows.length, rows]).toEqual([expectedRead(name).rows.length, expect.arrayContaining(expected)]);
});

test("scan.bucket reads one bucket", async () => {
  const table = await runtime.openTable(fixturePath("buckets"));
  for (const { bucket, record_count } of await table.files()) {
    expect(await table.scan({ options: { "scan.bucket": bucket } }).rows()).toHaveLength(Number(record_count));
  }
  expect.assertions(4);
});

test("deletion-vectors.merge-on-read shows the level-0 files that deletion vectors hide", async () => {
  // This table has only level-0 files.
  const table = tableWith("pk_deduplicate", { "deletion-vectors.enabled": "true" });
  expect(await rowsOf(table)).toEqual([]);
  const merged = await rowsOf(table, { options: { "deletion-vectors.merge-on-read": true } });
  expect(merged).toHaveLength(expectedRead("pk_deduplicate").rows.length);
});

test.each(["GEOMETRY", "GEOGRAPHY"])("a %s column is refused only if the scan names it", async (type) => {
  const table = scratchTable("buckets");
  editJson(join(table, "schema/schema-0"), (json) => Object.assign(json.fields[1], { type }));
  const refusal = { code: "UNSUPPORTED", message: expect.stringContaining(`"city" holds ${type}`) };
  await expect(rowsOf(table)).rejects.toMatchObject(refusal);
  expect(await rowsOf(table, { columns: ["id"] })).toHaveLength(100);
});

test("a map in another storage layout is refused only if the scan names it", async () => {
  const option = "fields.byKey.map.storage-layout";
  const table = tableWith("evolution_nested", { [option]: "columnar" });
  await expect(rowsOf(table)).rejects.toMatchObject({ code: "UNSUPPORTED", option });
  expect(await rowsOf(table, { columns: ["id"] })).toHaveLength(18);
});
