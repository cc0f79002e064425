// Requests that go side by side. Each test holds one reply back until the other request has come, or would hang.
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Scan, Table } from "../packages/runtime/src/api/types.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { FakeStore, type Fault, type StoreKind } from "./support/fake-store.ts";
import { eventually, expectNothingLeft } from "./support/leftovers.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

async function served(folder: string, kind?: StoreKind) {
  const store = await FakeStore.start(dirname(folder));
  const runtime = await createRuntime({ workers: 1, options: { ...store.allOptions, "store.stall-timeout": "1 h" } });
  onTestFinished(() => runtime.close().then(() => store.close()));
  return { store, runtime, open: () => runtime.openTable(store.path(basename(folder), kind)) };
}

async function expectRowsOf(table: Table, fixture: string) {
  const { fields, rows } = expectedRead(fixture);
  const scan = table.scan({ columns: fields.map((field) => field.name) });
  expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(rows));
}

/** Holds back the snapshots until `isEnough` says so of a request. `onEnough` runs before they are let go. */
function holdSnapshots(store: FakeStore, isEnough: (key: string) => boolean, onEnough?: () => Fault | undefined) {
  const { promise: released, resolve } = withResolvers();
  store.intercept = ({ key }) => {
    if (key.includes("/snapshot-")) return released;
    if (!isEnough(key)) return undefined;
    const fault = onEnough?.();
    resolve();
    onEnough = undefined;
    return fault;
  };
}

function withResolvers() {
  let resolve = () => {};
  const promise = new Promise<undefined>((settle) => (resolve = () => settle(undefined)));
  return { promise, resolve };
}

function manifestsAsked({ requests }: FakeStore): string[] {
  return requests.flatMap(({ key, isListing }) => (key.includes("/manifest/") && !isListing ? basename(key) : []));
}

describe("the first plan of a table", () => {
  const manifestsOf = (fixture: string) => readdirSync(join(fixturePath(fixture), "manifest")).sort();

  test.each(["s3", "gcs"] as const)("with few commits gets all manifests with the snapshot: %s", async (kind) => {
    const { store, open } = await served(fixturePath("pk_deduplicate"), kind);
    const all = manifestsOf("pk_deduplicate");
    holdSnapshots(store, () => manifestsAsked(store).length === all.length);
    await expectRowsOf(await open(), "pk_deduplicate");
    expect(manifestsAsked(store).sort()).toEqual(all);
    store.reset();
    await expectRowsOf(await open(), "pk_deduplicate");
    expect(store.requests.filter(({ key }) => key.includes("/manifest/"))).toEqual([]);
  });

  test("asks for none early where one could be half written", async () => {
    const { store, open } = await served(fixturePath("pk_deduplicate"), "azure");
    await expectRowsOf(await open(), "pk_deduplicate");
    expect(manifestsAsked(store).filter((name) => name.includes("list"))).toHaveLength(2);
    expect(store.requests.filter(({ key }) => key.endsWith("/manifest/"))).toEqual([]);
  });

  test("with more commits reads only the two lists that it needs", async () => {
    const { store, open } = await served(fixturePath("history"));
    const manifests = manifestsOf("history").filter((name) => !name.includes("list"));
    holdSnapshots(store, () => manifestsAsked(store).length === manifests.length);
    await expectRowsOf(await open(), "history");
    expect(manifestsAsked(store)).toHaveLength(manifests.length + 2);
  });

  test.each(["stall", "forbid"] as const)("does without a listing that meets a %s", async (fault) => {
    const { store, open } = await served(fixturePath("pk_deduplicate"));
    store.intercept = ({ key }) => (key.endsWith("/manifest/") ? fault : undefined);
    await expectRowsOf(await open(), "pk_deduplicate");
  });

  /** A first query asks for all the manifests, and does not need the newest list, which meets `fault`. */
  async function afterFirstQuery(folder: string, fault: Fault) {
    const { store, open } = await served(folder);
    const all = readdirSync(join(folder, "manifest"));
    holdSnapshots(store, () => manifestsAsked(store).length === all.length);
    const hold = store.intercept;
    store.intercept = async (request) =>
      (await hold(request)) ?? (request.key.endsWith(lastListOf(folder)) ? fault : undefined);
    const table = await open();
    await table.scan({ snapshot: 1 }).plan();
    return { store, table };
  }

  const lastListOf = (folder: string): string => {
    const latest = readFileSync(join(folder, "snapshot", "LATEST"), "utf8");
    return JSON.parse(readFileSync(join(folder, "snapshot", `snapshot-${latest}`), "utf8")).deltaManifestList;
  };

  test("leaves no failure behind for a later query", async () => {
    const folder = fixturePath("pk_deduplicate");
    const { store, table } = await afterFirstQuery(folder, "absent");
    await eventually(() => expect(store.openRequests).toBe(0));
    store.reset();
    await expectRowsOf(table, "pk_deduplicate");
  });

  test("leaves no lost request for the retry of a query that gave up", async () => {
    const folder = fixturePath("pk_deduplicate");
    const { store, table } = await afterFirstQuery(folder, "stall");
    store.reset();
    // While this one waits, the table's shared requests go on.
    const { promise: released, resolve } = withResolvers();
    store.intercept = ({ key }) => (key.includes("/tag/") ? released : undefined);
    const waiting = table.scan({ tag: "absent" }).plan();
    await expect(table.scan({ snapshot: 99 }).plan()).rejects.toThrow();
    await expectRowsOf(table, "pk_deduplicate");
    resolve();
    await expect(waiting).rejects.toThrow();
  });

  /** Until the result is called, which lets five seconds pass. */
  function stopClock(): () => void {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    return () => void vi.advanceTimersByTime(5000).useRealTimers();
  }

  test("ends a listing that is never answered", async () => {
    const { store, open } = await served(fixturePath("pk_deduplicate"));
    const { promise: asked, resolve } = withResolvers();
    store.intercept = ({ key }) => (key.endsWith("/manifest/") ? (resolve() ?? "stall") : undefined);
    const letTimePass = stopClock();
    await Promise.all([open(), asked]);
    letTimePass();
    await eventually(() => expect(store.openRequests).toBe(0));
  });

  test("ends a request that is never answered, if no query has taken it", async () => {
    const letTimePass = stopClock();
    const { store, table } = await afterFirstQuery(fixturePath("pk_deduplicate"), "stall");
    letTimePass();
    await eventually(() => expect(store.openRequests).toBe(0));
    store.reset();
    await expectRowsOf(table, "pk_deduplicate");
  });

  test.each([0, 100])("does not use the first %i bytes of a file that was still being written", async (length) => {
    const folder = scratchTable("pk_deduplicate");
    const path = join(folder, "manifest", lastListOf(folder));
    const whole = readFileSync(path);
    writeFileSync(path, whole.subarray(0, length));
    const { store, open } = await served(folder);
    const others = readdirSync(dirname(path)).filter((name) => name !== basename(path));
    holdSnapshots(store, () => others.every((name) => manifestsAsked(store).includes(name)));
    const table = await open();
    await table.scan({ snapshot: 1 }).plan();
    await eventually(() => expect(store.openRequests).toBe(0));
    writeFileSync(path, whole);
    await expectRowsOf(table, "pk_deduplicate");
  });

  test("takes no second page of the listing", async () => {
    const { store, open } = await served(fixturePath("pk_deduplicate"));
    store.listingPageSize = 2;
    await expectRowsOf(await open(), "pk_deduplicate");
    expect(store.requests.filter(({ key }) => key.endsWith("/manifest/"))).toHaveLength(1);
  });
});

describe("an index lookup", () => {
  const isData = (key: string) => key.includes("/data-");
  const idsIn = async (scan: Scan) => (await scan.rows()).map(({ id }) => id).sort();

  async function beforeLastCommit() {
    const folder = scratchTable("global_btree");
    const last = join(folder, "snapshot", "snapshot-6");
    renameSync(last, join(folder, "held"));
    writeFileSync(join(folder, "snapshot", "LATEST"), "5");
    const { store, runtime, open } = await served(folder);
    const table = await open();
    await table.scan({ where: "id = 7" }).plan();
    store.reset();
    const scan = table.scan({ where: "id IN (7, 610)", columns: ["id"] });
    return { store, runtime, scan, commit: () => renameSync(join(folder, "held"), last) };
  }

  test("reads its rows once, beside the check for a new commit", async () => {
    const { store, scan } = await beforeLastCommit();
    holdSnapshots(store, isData);
    expect(await idsIn(scan)).toEqual([7]);
    const requests = store.requests.filter(({ key }) => isData(key)).length;
    expect(scan.metrics()).toMatchObject({ "scan.rows": 1, "read-ahead-cache.io.count": requests });
  });

  test.each([undefined, "absent", "stall"] as const)(
    "sees a commit that the check finds, whatever became of that read: %s",
    async (fault) => {
      const { store, runtime, scan, commit } = await beforeLastCommit();
      holdSnapshots(store, isData, () => commit() ?? fault);
      expect(await idsIn(scan)).toEqual([610, 7]);
      expect(scan.metrics()["scan.rows"]).toBe(2);
      await expectNothingLeft(runtime, store);
    },
  );

  test("of a key that the index lacks gives no row", async () => {
    const { store, open } = await served(fixturePath("global_btree"));
    const table = await open();
    await table.scan({ where: "id = 7" }).plan();
    store.reset();
    expect(await table.scan({ where: "id = -123456" }).rows()).toEqual([]);
  });

  test("gives no row if the check fails", async () => {
    const { store, runtime, scan } = await beforeLastCommit();
    holdSnapshots(store, isData);
    const hold = store.intercept;
    store.intercept = async (request) => (await hold(request)) ?? (isData(request.key) ? undefined : "forbid");
    await expect(scan.rows()).rejects.toMatchObject({ code: "FORBIDDEN" });
    await expectNothingLeft(runtime, store);
  });
});
