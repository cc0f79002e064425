import { setImmediate } from "node:timers/promises";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Key, Row } from "../packages/runtime/src/api/types.ts";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { ReplayedTable, replayStore } from "./support/replayed-table.ts";
import { createRuntime } from "./support/runtime.ts";

// Snapshot 1 writes the IDs 0 to 119, snapshot 2 changes 90 to 149, and snapshot 3 changes 85 to 104.
const TABLE = "pk_deduplicate";
const IDS = Array.from({ length: 160 }, (_, id) => id);

/** Java's rows, by ID. */
function rowsAt(snapshot: number) {
  const { fields, rows } = expectedRead(TABLE, { snapshot });
  const objects = rows.map((row) => Object.fromEntries(fields.map(({ name }, i) => [name, row[i]])));
  return IDS.map((id) => objects.find((row) => row.id === id)).map((row) => row && { id: row.id, score: row.score });
}
const [, FIRST, SECOND, THIRD] = [undefined, 1, 2, 3].map((snapshot) => (snapshot ? rowsAt(snapshot) : []));
const COLUMNS = { columns: ["id", "score"] };

async function serve(history: number[], options: Record<string, string> = {}) {
  const replayed = Object.assign(new ReplayedTable(TABLE), { history });
  const stores = { replay: replayStore(new Map([["t", replayed]])) };
  const runtime = await createRuntime({ workers: 1, stores, options });
  onTestFinished(() => runtime.close());
  const table = await runtime.openTable("replay://t");
  const get = (id: number, signal?: AbortSignal) => table.get(id, { ...COLUMNS, signal });
  return { replayed, runtime, table, get, getAll: () => Promise.all(IDS.map((id) => get(id))) };
}

/** Holds back the requests that match until `release`. */
function holdBack(replayed: ReplayedTable, pattern: RegExp) {
  const signals: (AbortSignal | undefined)[] = [];
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  replayed.intercept = (path, signal) => pattern.test(path) && signals.push(signal) && released;
  return { signals, release, asked: () => eventually(() => expect(signals).not.toEqual([])) };
}

describe("the check for a new commit", () => {
  test("is shared by concurrent lookups, whatever their columns", async () => {
    const { replayed, table, get, getAll } = await serve([1]);
    await Promise.all([getAll(), table.getMany(IDS)]);
    replayed.reads.length = 0;
    await get(1);
    const ofOne = replayed.reads.splice(0);
    await Promise.all([getAll(), table.getMany(IDS)]);
    expect(ofOne).toContain("snapshot/snapshot-2");
    expect(replayed.reads).toEqual(ofOne);
  });

  test("is not shared with a lookup that came after it had looked", async () => {
    const { replayed, get } = await serve([1]);
    await get(91);
    const held = holdBack(replayed, /^snapshot\/snapshot-1$/);
    const early = get(91);
    await held.asked();
    replayed.commit(2);
    const late = get(91);
    held.release();
    expect(FIRST[91]).not.toEqual(SECOND[91]);
    expect([await early, await late]).toEqual([FIRST[91], SECOND[91]]);
  });

  test("is left out within scan.max-staleness", async () => {
    const { replayed, table, get } = await serve([1], { "scan.max-staleness": "1 h" });
    await get(91);
    replayed.commit(2);
    replayed.reads.length = 0;
    expect(await get(91)).toEqual(FIRST[91]);
    expect(replayed.reads).toEqual([]);
    expect(await table.get(91, { ...COLUMNS, options: { "scan.max-staleness": "0" } })).toEqual(SECOND[91]);
  });
});

describe("the lookup cache", () => {
  test("answers a repeated key, present or not, with no read", async () => {
    const { replayed, get } = await serve([3]);
    const absent = THIRD.indexOf(undefined);
    for (const reads of [expect.arrayContaining([expect.any(String)]), []]) {
      expect([await get(95), await get(absent)]).toEqual([THIRD[95], undefined]);
      expect(replayed.takeDataReads()).toEqual(reads);
    }
  });

  test("reads each file once for concurrent misses, and then answers their neighbours too", async () => {
    const { replayed, get, getAll } = await serve([3]);
    await Promise.all(IDS.slice(80, 110).map((id) => get(id)));
    const reads = replayed.takeDataReads();
    expect([reads.length, new Set(reads).size]).toEqual([6, 6]);
    expect(await getAll()).toEqual(THIRD);
    expect(replayed.takeDataReads()).toEqual([]);
  });

  describe("while a key is being read", () => {
    beforeEach(() => {
      vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
      return () => void vi.useRealTimers();
    });

    /** Each list of IDs is gathered apart, once the one before it has missed. The first's reads are held back. */
    async function rush(gatherings: number[][], firstSignal?: AbortSignal) {
      const served = await serve([3]);
      const { replayed, runtime, get } = served;
      const held = holdBack(replayed, /data-/);
      const lookups: Promise<unknown>[] = [];
      for (const ids of gatherings) {
        const signal = lookups.length === 0 ? firstSignal : undefined;
        lookups.push(...ids.map((id) => get(id, signal)));
        // `eventually` would advance the fake timers, and so end the wait for the first read.
        while (runtime.stats().caches.lookups.misses < lookups.length || held.signals.length === 0)
          await setImmediate();
      }
      return { ...served, held, lookups };
    }

    test.each([
      ["makes no other read for that key", [[95], [95], [95, 95], [95]], 1],
      ["makes one more read for all its neighbours together", [[95], ...IDS.slice(80, 95).map((id) => [id])], 2],
    ])("%s", async (_, gatherings, mostReadsOfAFile) => {
      const { replayed, held, lookups } = await rush(gatherings);
      held.release();
      expect(await Promise.all(lookups)).toEqual(gatherings.flat().map((id) => THIRD[id]));
      const reads = replayed.takeDataReads();
      expect(Math.max(...reads.map((file) => reads.filter((other) => other === file).length))).toBe(mostReadsOfAFile);
    });

    test("reads it for the others if its first asker gives up", async () => {
      const controller = new AbortController();
      const { held, lookups } = await rush([[95], [95], [95]], controller.signal);
      controller.abort();
      await expect(lookups[0]).rejects.toMatchObject({ code: "ABORTED" });
      held.release();
      expect(await Promise.all(lookups.slice(1))).toEqual([THIRD[95], THIRD[95]]);
    });

    test("reads it for the others if the reply is lost", async () => {
      const { replayed, get, lookups } = await rush([[95], [95]]);
      lookups[0].catch(() => {});
      replayed.intercept = () => {};
      vi.advanceTimersByTime(2000);
      expect([await lookups[1], await get(95)]).toEqual([THIRD[95], THIRD[95]]);
    });
  });

  test("serves another handle of the table", async () => {
    const { replayed, runtime, getAll } = await serve([3]);
    await getAll();
    replayed.takeDataReads();
    expect(await (await runtime.openTable("replay://t")).getMany(IDS, COLUMNS)).toEqual(THIRD);
    expect(replayed.takeDataReads()).toEqual([]);
  });

  test("keeps through a commit the rows that are outside its files' ranges", async () => {
    const { replayed, table, getAll } = await serve([1]);
    await getAll();
    replayed.commit(2);
    replayed.takeDataReads();
    expect(await table.getMany(IDS.slice(0, 90), COLUMNS)).toEqual(SECOND.slice(0, 90));
    expect(replayed.takeDataReads()).toEqual([]);
    expect(await getAll()).toEqual(SECOND);
  });

  test("keeps the rows within those ranges too, if the new files lack their keys", async () => {
    const replayed = Object.assign(new ReplayedTable("pk_partial_update"), { history: [2] });
    await using runtime = await createRuntime({
      workers: 1,
      stores: { replay: replayStore(new Map([["t", replayed]])) },
    });
    const table = await runtime.openTable("replay://t");
    const before = await Promise.all(IDS.map((id) => table.get(id)));
    const oldFiles = replayed.takeDataReads();
    replayed.commit(3);
    const changed = (await table.changes({ from: 1, to: 2, mode: "delta" }).rows()).map(({ id }) => id as number);
    const untouched = IDS.filter(
      (id) => Math.min(...changed) < id && id < Math.max(...changed) && !changed.includes(id),
    );
    replayed.takeDataReads();
    const asked = [...untouched, ...untouched, ...untouched];
    expect(await Promise.all(asked.map((id) => table.get(id)))).toEqual(asked.map((id) => before[id]));
    const reads = replayed.takeDataReads();
    expect(reads).toHaveLength(1);
    expect(oldFiles).not.toContain(reads[0]);
  });

  test("is not flushed by scans", async () => {
    const { replayed, table, getAll } = await serve([3], { "lookup.cache-max-memory-size": "1 mb" });
    await getAll();
    for (let scans = 0; scans < 20; scans++) await table.scan({ where: `id >= ${scans}` }).toArrow();
    replayed.takeDataReads();
    await getAll();
    expect(replayed.takeDataReads()).toEqual([]);
  });

  test("gives no row of another bucket under scan.bucket", async () => {
    const { table } = await serve([1]);
    const settings = { ...COLUMNS, options: { "scan.bucket": "1" } };
    const inBucket = new Set((await table.scan(settings).rows()).map(({ id }) => id));
    expect(inBucket.size).toBeLessThan(FIRST.filter(Boolean).length);
    expect(await table.getMany(IDS, settings)).toEqual(IDS.map((id) => (inBucket.has(id) ? FIRST[id] : undefined)));
  });

  test("keeps nothing with a limit of 0", async () => {
    const { replayed, get, getAll } = await serve([3], { "lookup.cache-max-memory-size": "0" });
    expect(await getAll()).toEqual(THIRD);
    replayed.takeDataReads();
    await get(7);
    expect(replayed.takeDataReads()).not.toEqual([]);
  });

  test.each([1, 5])("gives each of %i callers a row of its own", async (callers) => {
    const { get } = await serve([3]);
    for (let round = 0; round < 3; round++) {
      const rows = await Promise.all(Array.from({ length: callers }, () => get(7)));
      for (const row of rows) {
        expect(row).toEqual(THIRD[7]);
        Object.assign(row as object, { score: "changed" });
      }
    }
  });
});

describe("gathered lookups", () => {
  test.each([/^snapshot\//, /data-/])("go on when one of them is aborted, while waiting for %s", async (pattern) => {
    const { replayed, get } = await serve([3]);
    const held = holdBack(replayed, pattern);
    const controller = new AbortController();
    const [aborted, ...others] = [get(7, controller.signal), get(7), get(8)];
    await held.asked();
    controller.abort();
    await expect(aborted).rejects.toMatchObject({ code: "ABORTED" });
    held.release();
    expect(await Promise.all(others)).toEqual([THIRD[7], THIRD[8]]);
  });

  test.each([/^snapshot\/snapshot/, /data-/])("cancel their requests for %s when all are aborted", async (pattern) => {
    const { replayed, get } = await serve([3]);
    const held = holdBack(replayed, pattern);
    const controller = new AbortController();
    const lookups = Promise.allSettled(IDS.map((id) => get(id, controller.signal)));
    await held.asked();
    controller.abort();
    expect(await lookups).toMatchObject(IDS.map(() => ({ reason: { code: "ABORTED" } })));
    await eventually(() => expect(held.signals.filter((signal) => !signal?.aborted)).toEqual([]));
    replayed.intercept = () => {};
    expect(await get(7)).toEqual(THIRD[7]);
  });

  test("take each key as it was at the call", async () => {
    await using runtime = await createRuntime({ workers: 1 });
    const table = await runtime.openTable(fixturePath("rust04_keys"));
    const rows = await table.scan().rows();
    const row = rows.find(
      ({ octets, born }) => (octets as Uint8Array).length > 0 && /^\d{4}-/.test(String(born)),
    ) as Row;
    const [octets, born] = [Buffer.from(row.octets as Uint8Array), new Date(`${row.born}T00:00:00Z`)];
    const parts = table.schema.primaryKeys.map((name) => [name, { ...row, octets, born }[name]]);
    const found = table.getMany([Object.fromEntries(parts), parts.map(([, value]) => value)] as Key[]);
    octets[0]++;
    born.setUTCDate(born.getUTCDate() + 1);
    expect(await found).toEqual([row, row]);
  });

  test("fail only for their own keys and arguments", async () => {
    const { replayed, table, get } = await serve([3]);
    const newest = (await table.files()).filter((file) => file.min_sequence_number !== 0n);
    replayed.intercept = (path) => {
      if (newest.some((file) => String(file.file_path).endsWith(path))) throw new Error("The disk has failed.");
    };
    const outcomes = await Promise.allSettled([
      ...IDS.slice(0, 80).map((id) => get(id)),
      get(95),
      table.get("seven"),
      table.get(7, { columns: ["absent"] }),
    ]);
    expect(outcomes.map((one) => (one.status === "fulfilled" ? one.value : one.reason.code))).toEqual([
      ...THIRD.slice(0, 80),
      "IO_ERROR",
      "INVALID_FILTER",
      "UNKNOWN_COLUMN",
    ]);
  });

  test.each([
    ["checks", /^snapshot\/snapshot-4$/, 4, 1],
    ["reads", /data-/, 1, 400],
  ])("are not blocked for good by %s whose replies are lost", async (_, pattern, rounds, lookups) => {
    const { replayed, table, get } = await serve([1, 2, 3]);
    await table.get(-1);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    for (let round = 0; round < rounds; round++) {
      const held = holdBack(replayed, pattern);
      for (let i = 0; i < lookups; i++) get(i % 150).catch(() => {});
      await held.asked();
    }
    replayed.intercept = () => {};
    let row: unknown;
    void table.get(7, { columns: ["id"] }).then((found) => (row = found));
    await eventually(() => {
      vi.advanceTimersByTime(1000);
      expect(row).toEqual({ id: 7 });
    });
  });

  test("are answered from the state after a rollback that deletes the files being read", async () => {
    const { replayed, table, get, getAll } = await serve([1]);
    const kept = (await table.files()).map((file) => String(file.file_path));
    replayed.commit(2);
    const held = holdBack(replayed, /data-/);
    const holding = replayed.intercept;
    replayed.intercept = async (path, signal) => {
      await holding(path, signal);
      if (/data-/.test(path) && !kept.some((file) => file.endsWith(path)))
        throw Object.assign(new Error(), { code: "ENOENT" });
    };
    const early = getAll();
    await held.asked();
    replayed.history.pop();
    const late = get(95);
    await table.get(-1);
    held.release();
    expect([await early, await late]).toEqual([FIRST, FIRST[95]]);
  });

  test("queue in a burst, so that none is answered far ahead of its turn", async () => {
    const { get } = await serve([3], { "lookup.cache-max-memory-size": "0" });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const order: number[] = [];
    await Promise.all(Array.from({ length: 1000 }, (_, i) => get(i % 150).then(() => order.push(i))));
    expect(Math.max(...order.map((asked, answered) => asked - answered))).toBeLessThan(256);
  });

  test("are all rejected when the runtime closes, queued or not", async () => {
    const { replayed, runtime, get } = await serve([3]);
    const held = holdBack(replayed, /data-/);
    const lookups = Promise.allSettled(Array.from({ length: 500 }, (_, i) => get(i % 150)));
    await held.asked();
    await runtime.close();
    expect(await lookups).toMatchObject(Array(500).fill({ reason: { code: "CLOSED" } }));
    await expect(get(7)).rejects.toMatchObject({ code: "CLOSED" });
  });
});
