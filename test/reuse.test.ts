import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Store } from "@paimon-scan/storage/store";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import type { RuntimeSettings, ScanSettings, Table } from "../packages/runtime/src/api/types.ts";
import { LocalStore } from "../packages/storage/src/local/local-store.ts";
import { expectedRead, fixturePath, type Selector } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder, scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const KINDS = {
  schemas: /^schema/,
  snapshots: /^snapshot|^LATEST$/,
  manifests: /manifest/,
  indexes: /\.index$|^index-(?!manifest)/,
  data: /^data-/,
};

/** A runtime of its own, which sees the folder as `log://host/table` and counts the requests for each kind of file. */
async function openLogged(folder: string, settings: RuntimeSettings = {}, onRequest?: (name: string) => unknown) {
  const local = new LocalStore();
  const requests: string[] = [];
  const logged = async (path: string) => {
    requests.push(basename(path));
    await onRequest?.(basename(path));
    return path.replace("log://host/table", folder);
  };
  const log: Store = {
    read: async (path) => local.read(await logged(path)),
    readInto: async (path, offset, target) => local.readInto(await logged(path), offset, target),
    size: async (path) => local.size(await logged(path)),
    list: async (path) => local.list(await logged(path)),
  };
  const own = await createRuntime({ workers: 1, stores: { log }, ...settings });
  onTestFinished(() => own.close());
  const takeCounts = () => {
    const names = requests.splice(0);
    const counts = Object.entries(KINDS).map(([kind, name]) => [kind, names.filter((n) => name.test(n)).length]);
    return Object.fromEntries(counts.filter(([, count]) => count !== 0));
  };
  return {
    table: await own.openTable("log://host/table"),
    reopen: () => own.openTable("log://host/table"),
    takeCounts,
  };
}

async function expectRowsOf(table: Table, fixture: string, at: Selector = {}, settings: ScanSettings = {}) {
  const { fields, rows } = expectedRead(fixture, at);
  const scan = table.scan({ columns: fields.map((field) => field.name), ...settings });
  expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(rows));
}

/** Hides the table's last commit, and returns what makes it. */
function holdBack(folder: string, id: number): () => void {
  const path = join(folder, "snapshot", `snapshot-${id}`);
  renameSync(path, join(folder, "held"));
  writeFileSync(join(folder, "snapshot", "LATEST"), `${id - 1}`);
  return () => renameSync(join(folder, "held"), path);
}

/** Each query asks whether the newest schema and snapshot are still there, and whether either has a successor. */
const HEAD_CHECK = { schemas: 2, snapshots: 2 };

describe("requests", () => {
  test.each([
    ["global_btree", "id = 7", "id = 300"],
    ["global_bitmap", "id = 7", "id = 100"],
    ["py_btree", "id = 7", "id = 300"],
    ["pk_btree_parquet", "code = 3200", "code = 7151"],
  ])("a repeated lookup in %s opens no index file and reads no manifest", async (name, first, second) => {
    const { table, reopen, takeCounts } = await openLogged(fixturePath(name));
    await table.scan({ where: first }).plan();
    expect(takeCounts().indexes).toBe(1);
    for (const where of [first, second]) {
      await table.scan({ where }).plan();
      expect(takeCounts()).toEqual(HEAD_CHECK);
    }
    await (await reopen()).scan({ where: first }).plan();
    expect(Object.keys(takeCounts())).toEqual(["schemas", "snapshots"]);
  });

  test("a lookup asks for its index pages in the same round trip as for the newest snapshot", async () => {
    let indexAsked: Promise<void> | undefined;
    let onIndex = () => {};
    const { table } = await openLogged(fixturePath("global_btree"), {}, (name) =>
      KINDS.indexes.test(name) ? onIndex() : indexAsked,
    );
    await table.scan({ where: "id = 7" }).plan();
    indexAsked = new Promise((resolve) => {
      onIndex = resolve;
    });
    expect((await table.scan({ where: "code = -463" }).plan()).splits).toHaveLength(1);
  });

  test("concurrent lookups fetch the manifests and the index once", async () => {
    const { table, takeCounts } = await openLogged(fixturePath("global_btree"));
    await Promise.all([7, 7, 7, 8].map((id) => table.scan({ where: `id = ${id}` }).plan()));
    expect(takeCounts()).toMatchObject({ manifests: 5, indexes: 1 });
  });

  test("two backends with equal paths share nothing", async () => {
    for (let backend = 0; backend < 2; backend++) {
      const { table, takeCounts } = await openLogged(fixturePath("global_btree"));
      expect(await table.scan({ where: "id = 7", columns: ["id"] }).rows()).toEqual([{ id: 7 }]);
      expect(takeCounts()).toMatchObject({ manifests: 5, indexes: 1, data: 1 });
    }
  });
});

describe("a new commit", () => {
  const where = "id = 610";

  test("is seen by the next lookup, which reads only its two lists and its own manifest", async () => {
    const folder = scratchTable("global_btree");
    const commit = holdBack(folder, 6);
    const { table, takeCounts } = await openLogged(folder);
    expect(await table.scan({ where }).count()).toBe(0);
    takeCounts();
    commit();
    expect(await table.scan({ where }).count()).toBe(1);
    const { manifests, indexes } = takeCounts();
    expect({ manifests, indexes }).toEqual({ manifests: 3 });
  });

  test("may go unseen within a stated staleness, which costs no request", async () => {
    const folder = scratchTable("global_btree");
    const commit = holdBack(folder, 6);
    const { table, takeCounts } = await openLogged(folder);
    const count = (staleness: string) => table.scan({ where, options: { "scan.max-staleness": staleness } }).count();
    expect(await count("1 h")).toBe(0);
    takeCounts();
    commit();
    expect(await count("1 h")).toBe(0);
    expect(takeCounts()).toEqual({});
    // Starting a worker and reading rows takes longer than the staleness that is then allowed.
    await expectRowsOf(table, "global_btree", {}, { snapshot: 6 });
    expect(await count("1 ms")).toBe(1);
  });

  test("is not seen by an index scan of the snapshot before it", async () => {
    const table = await runtime.openTable(fixturePath("global_btree"));
    expect(await table.scan({ where }).count()).toBe(1);
    expect(await table.scan({ where, snapshot: 5 }).count()).toBe(0);
    expect((await table.scan({ where, snapshot: 1 }).explain()).indexes).toEqual([]);
  });
});

describe("IDs that come back", () => {
  test("after a rollback name the new snapshot", async () => {
    const folder = scratchTable("history");
    const table = await runtime.openTable(folder);
    const path = (id: number) => join(folder, "snapshot", `snapshot-${id}`);
    await expectRowsOf(table, "history");
    rmSync(path(5));
    await expectRowsOf(table, "history", { snapshot: 4 });
    writeFileSync(path(5), readFileSync(path(2), "utf8").replace(/"id" *: *2/, '"id": 5'));
    await expectRowsOf(table, "history", { snapshot: 2 });
    await expectRowsOf(table, "history", { snapshot: 2 }, { snapshot: 5 });
  });

  test.each([
    ["snapshot and index", "global_btree", "global_bitmap", { where: "id >= 0" }],
    ["snapshot and both schemas", "evolution_casts", "evolution_nested", {}],
    ["snapshot, and more schemas", "evolution_nested", "evolution", {}],
    ["snapshot, and fewer schemas", "evolution", "evolution_casts", {}],
    ["snapshot and bucket", "pk_btree_parquet", "pk_dv_32", { options: { "scan.bucket": "0" } }],
  ])("after a drop and re-create name the new table's %s", async (_, before, after, settings) => {
    const folder = join(scratchFolder(), "table");
    cpSync(fixturePath(before), folder, { recursive: true });
    const table = await runtime.openTable(folder);
    await expectRowsOf(table, before, {}, settings);
    const { snapshotId } = await table.scan().plan();
    rmSync(folder, { recursive: true });
    cpSync(fixturePath(after), folder, { recursive: true });
    await expectRowsOf(table, after, {}, settings);
    await expectRowsOf(await runtime.openTable(folder), after, {}, settings);
    expect((await table.scan().plan()).snapshotId).toBe(snapshotId);
  });
});

describe("the caller's cache", () => {
  async function lookUp(cache: RuntimeSettings["cache"]) {
    const { table, takeCounts } = await openLogged(fixturePath("global_btree"), { cache });
    const scan = table.scan({ where: "id IN (7, 610)" });
    const plan = await scan.plan();
    return { plan, manifests: takeCounts().manifests ?? 0, failures: scan.metrics()["plan.external-cache-failures"] };
  }

  test("saves another runtime its manifests; when it fails in any way, they are read", async () => {
    const held = new Map<string, Uint8Array>();
    const { plan } = await lookUp(held);
    expect(plan.splits).toHaveLength(2);
    expect(await lookUp(held)).toEqual({ plan, manifests: 0 });
    const down = () => {
      throw new Error("down");
    };
    const answers: ((key: string) => unknown)[] = [
      down,
      async () => down(),
      () => "text",
      (key) => held.get(key)?.subarray(0, -1),
      (key) => [...held].find(([other]) => other !== key)?.[1],
    ];
    for (const get of answers) {
      const outcome = await lookUp({ get, set: down } as RuntimeSettings["cache"]);
      expect(outcome).toEqual({ plan, manifests: 5, failures: 10 });
    }
  });
});

test.each([
  ["0", true],
  ["1 mb", false],
])("with a cache.manifest.max-memory of %s, whether a plan reads its manifests again is %s", async (size, rereads) => {
  const own = await createRuntime({ workers: 1, options: { "cache.manifest.max-memory": size } });
  onTestFinished(() => own.close());
  const table = await own.openTable(fixturePath("pk_partitioned"));
  await table.scan().plan();
  const scan = table.scan();
  expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(expectedRead("pk_partitioned").rows));
  expect(scan.metrics()["plan.manifest-reads"] > 0).toBe(rereads);
});
