import type { Filter } from "@paimon-scan/reader/sql/filter";
import type { RecordBatch } from "apache-arrow";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import type { Scan, Table } from "../packages/runtime/src/api/types.ts";
import { alterSchema } from "./support/edit-metadata.ts";
import { fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { heldStore } from "./support/held-store.ts";
import { actorOf, eventually } from "./support/leftovers.ts";
import { seeded } from "./support/mutate.ts";
import { rowFilters } from "./support/row-filters.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

async function open(folder: string, cacheSize = "256 mb") {
  const runtime = await createRuntime({ workers: 1, options: { "lookup.cache-max-memory-size": cacheSize } });
  onTestFinished(() => runtime.close());
  return { runtime, table: await runtime.openTable(folder) };
}

const filesRead = (scan: Scan) => scan.metrics()["read.files"] ?? 0;
/** The rows of the commits that the index does not cover would be scanned. */
const options = { "scalar-index.search-mode": "fast" };

async function lookUp(table: Table, id: number, more = {}) {
  const scan = table.scan({ where: `id = ${id}`, options, ...more });
  return { rows: await scan.rows(), files: filesRead(scan) };
}

function scribbleOn({ data }: RecordBatch) {
  for (const child of data.children) {
    for (const array of [child.values, child.valueOffsets, child.nullBitmap]) {
      if (array) new Uint8Array(array.buffer).fill(0xaa);
    }
  }
}

test.each([
  ["global_btree", "id", "256 mb"],
  ["global_bitmap", "id", "96 kb"],
  ["pk_btree_parquet", "code", "256 mb"],
  ["pk_btree_orc", "code", "400 kb"],
  ["data_evolution", "_ROW_ID", "256 mb"],
  ["data_evolution_dv", "_ROW_ID", "256 mb"],
  ["data_evolution_dv", "_ROW_ID", "96 kb"],
])("lookups in %s by %s with a cache of %s give the rows of a plain scan, in any snapshot", async (name, key, size) => {
  const { runtime, table } = await open(fixturePath(name), size);
  const { reads } = loadExpected(name);
  const latest = reads.find((read) => read.rowTracking) ?? reads[0];
  const ids = (await table.snapshots()).map((row) => Number(row.snapshot_id)).sort((a, b) => b - a);
  const states = [{ snapshot: ids[0], fields: latest.fields, rows: latest.rows }];
  for (const snapshot of ids.slice(1)) {
    const names = (await table.scan({ snapshot }).schema()).fields.map((field) => field.name);
    const fields = latest.fields.filter((field) => names.includes(field.name) || field.name.startsWith("_"));
    const rows = await canonicalRows(table.scan({ snapshot, columns: fields.map((field) => field.name) }));
    states.push({ snapshot, fields, rows });
  }
  const lookups = states.map(({ snapshot, fields, rows }) => {
    const at = fields.findIndex((field) => field.name === key);
    const keys = [...new Set(rows.map((row) => row[at]))].filter((value) => value !== null);
    // Deleted rows are asked for too.
    const asked = key === "_ROW_ID" ? Array.from({ length: 300 }, (_, id) => `${id}`) : keys;
    return fc.record({
      state: fc.constant({ snapshot, fields, rows, at }),
      values: fc.array(fc.noBias(fc.constantFrom(...asked)), { minLength: 1, maxLength: 12 }),
      also: fc.option(rowFilters({ fields, rows }), { freq: 2 }),
      kept: fc.constantFrom([...fields.keys()], [2, 1], []),
      limit: fc.option(fc.nat(3), { freq: 2, nil: undefined }).map((limit) => (limit === 3 ? undefined : limit)),
    });
  });
  let heldRows = 0;
  const property = fc.asyncProperty(
    fc.array(fc.oneof(...lookups), { minLength: 1, maxLength: 3 }),
    async (together) => {
      const checks = together.map(async ({ state: { snapshot, fields, rows, at }, values, also, kept, limit }) => {
        const listed = { op: "in", column: key, values } as Filter;
        const where: Filter = also ? { op: "and", filters: [listed, also.filter] } : listed;
        const passing = rows.filter((row) => values.includes(row[at] as never) && (also?.test(row) ?? !also));
        const expected = sortedLines(passing.map((row) => kept.map((position) => row[position])));
        for (let repeat = 0; repeat < 2; repeat++) {
          const scan = table.scan({ snapshot, where, limit, columns: kept.map((position) => fields[position].name) });
          const { batches } = await scan.toArrow();
          const found = sortedLines(await canonicalRows(batches));
          expect(found).toHaveLength(Math.min(expected.length, limit ?? expected.length));
          expect(expected).toEqual(limit === undefined ? found : expect.arrayContaining(found));
          expect(scan.metrics()["scan.rows"]).toBe(found.length);
          batches.forEach(scribbleOn);
          if (repeat === 0) heldRows += scan.metrics()["read.rows-held"] ?? 0;
        }
      });
      await Promise.all(checks);
      const { heldBytes, limitBytes } = runtime.stats().caches.lookups;
      expect(heldBytes).toBeLessThanOrEqual(limitBytes);
    },
  );
  await fc.assert(property, seeded(25));
  expect(heldRows).toBeGreaterThan(0);
});

test("a repeated lookup, and one among held rows, reads nothing in any form", async () => {
  const { table } = await open(fixturePath("global_btree"));
  const first = await lookUp(table, 3);
  expect(first).toEqual({ rows: [{ id: 3, city: "Quito", code: null, score: 1.5 }], files: 1 });
  expect(await lookUp(table, 3)).toEqual({ ...first, files: 0 });
  for (const id of [4, 5]) expect((await lookUp(table, id)).files).toBe(1);
  const scan = table.scan({ where: "id IN (6, 7)", options });
  const lent: number[] = [];
  await scan.forEach((batch) => void lent.push(...batch.toArray().map((row) => row.id)));
  expect(lent).toEqual([6, 7]);
  expect((await scan.rows()).map(({ id }) => id)).toEqual([6, 7]);
  let text = "";
  for await (const bytes of scan.encode("csv")) text += Buffer.from(bytes);
  expect(text).toMatch(/^id,city,code,score\n6,.*\n7,.*\n$/);
  expect(scan.metrics()).toMatchObject({ "read.rows-held": 6, "read-ahead-cache.io.count": 0 });
  await expect(table.scan({ where: "id = 3", options, signal: AbortSignal.abort() }).rows()).rejects.toMatchObject({
    code: "ABORTED",
  });
});

test("concurrent misses on a block share its read", async () => {
  const { table } = await open(fixturePath("global_btree"));
  const ids = Array.from({ length: 30 }, (_, id) => id);
  const found = await Promise.all(ids.map((id) => lookUp(table, id)));
  expect(found.map(({ rows }) => rows.map((row) => row.id))).toEqual(ids.map((id) => [id]));
  // The first had begun to read its own row.
  expect(found.reduce((total, { files }) => total + files, 0)).toBeLessThanOrEqual(3);
});

test("held rows outlast a commit and a scan, but not a change of their columns", async () => {
  const folder = scratchTable("global_btree");
  const { runtime, table } = await open(folder);
  for (const id of [4, 5, 6]) await lookUp(table, id, { snapshot: 5 });
  const { heldBytes } = runtime.stats().caches.lookups;
  await table.scan().toArrow();
  expect(runtime.stats().caches.lookups.heldBytes).toBe(heldBytes);
  expect(await lookUp(table, 3)).toEqual({ rows: [{ id: 3, city: "Quito", code: null, score: 1.5 }], files: 0 });
  alterSchema(folder, (schema) => {
    schema.fields[3].type = "STRING";
    schema.fields[1].id = ++schema.highestFieldId;
  });
  expect(await lookUp(table, 3)).toEqual({ rows: [{ id: 3, city: null, code: null, score: "1.5" }], files: 1 });
});

test("with no cache, every lookup reads", async () => {
  const { table } = await open(fixturePath("global_btree"), "0");
  for (let repeat = 0; repeat < 4; repeat++) expect((await lookUp(table, 3)).files).toBe(1);
});

test("a lookup that waits for a silent store can be aborted, and leaves nothing behind", async () => {
  const { options: store, path, asked } = await heldStore();
  const { runtime } = await open(fixturePath("global_btree"));
  const table = await runtime.openTable(path("global_btree"), { options: store });
  const controller = new AbortController();
  const rows = table.scan({ where: "id = 3", options, signal: controller.signal }).toArrow();
  await asked;
  controller.abort();
  await expect(rows).rejects.toMatchObject({ code: "ABORTED" });
  await eventually(async () => {
    expect(runtime.stats().work).toMatchObject({ tasks: 0, heldBytes: 0 });
    expect(await actorOf(runtime).stats()).toMatchObject({ sessions: 0, leases: 0, fetches: 0 });
  });
});
