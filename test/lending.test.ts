import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type Data, RecordBatchStreamWriter, Table, tableFromIPC, tableToIPC } from "apache-arrow";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { onePageFile } from "../packages/reader/test/support/parquet-writer.ts";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixtureNames, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { NUMBERS, numberedFile } from "./support/numbered-file.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const ENDED = { code: "CLOSED", message: expect.stringContaining("forEach()") };
/** Of several files, and so of several batches. */
const TABLE = "codecs_parquet";

// With one worker, each scan gets the memory that the last gave back.
const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const open = (name: string) => runtime.openTable(fixturePath(name));

async function ownRuntime() {
  const own = await createRuntime({ workers: 1 });
  onTestFinished(() => own.close());
  return own;
}

async function lentRows(scan) {
  const rows = [];
  await scan.forEach(async (batch) => {
    await setImmediate();
    rows.push(...(await canonicalRows([batch])));
  });
  return rows;
}

/** A file of one column, `v`, that holds `value` in every row. */
function constantFile(value: number, rowCount: number) {
  const path = join(scratchFolder(), "constant.parquet");
  const body = [...new Uint8Array(new Int32Array(rowCount).fill(value).buffer)];
  writeFileSync(path, onePageFile({ schema: [{ 1: 1, 3: 0, 4: "v" }], rowCount, body }));
  return runtime.openFile(path);
}

function arraysOf({ values, valueOffsets, nullBitmap, children }: Data): ArrayBufferView[] {
  return [values, valueOffsets, nullBitmap, ...children.flatMap(arraysOf)].filter((array) => array !== undefined);
}

function outcomeOf(use: () => unknown) {
  try {
    return { value: use() };
  } catch (error) {
    return error;
  }
}

describe("forEach() gives", () => {
  const names = fixtureNames().filter((name) => /^(types|nested|pk_partial|pk_agg)/.test(name));

  test.each(names)("the writer's rows of %s", async (name) => {
    expect(sortedLines(await lentRows((await open(name)).scan()))).toEqual(sortedLines(expectedRead(name).rows));
  });

  test.each([undefined, 0, 8])("changes in order, up to a limit of %s", async (limit) => {
    const rows = await lentRows((await open("pk_changelog_lookup")).changes({ from: 0, columns: ["id"], limit }));
    const all = ["+I0", "+I1", "+I2", "+I3", "+I4", "+I5", "-U4", "+U4", "-D5", "+I6", "+I7"];
    expect(rows.map((row) => row.join(""))).toEqual(all.slice(0, limit));
  });

  test("the rows of splits", async () => {
    const { splits } = await (await open(TABLE)).scan().plan();
    const rows = await Promise.all(splits.map((split) => lentRows(runtime.readSplit(JSON.stringify(split)))));
    expect(sortedLines(rows.flat())).toEqual(sortedLines(expectedRead(TABLE).rows));
  });

  test("batches that apache-arrow can slice and copy", async () => {
    const copies = [];
    await (await open("nested_parquet")).scan().forEach((batch) => {
      copies.push(...tableFromIPC(tableToIPC(new Table(batch))).batches);
      expect(String(batch.slice(1, 3).get(1))).toBe(String(copies.at(-1).get(2)));
    });
    expect(sortedLines(await canonicalRows(copies))).toEqual(sortedLines(expectedRead("nested_parquet").rows));
  });

  test("a file's rows in order, though it is suspended while a batch is lent", async () => {
    const own = await ownRuntime();
    const { pool } = own.engine;
    const [read, pause] = [pool.read.bind(pool), pool.queue.pause.bind(pool.queue)];
    let paused = null;
    pool.queue.pause = (job, ...rest) => {
      paused = job;
      pause(job, ...rest);
    };
    pool.read = (task, ...rest) => read({ ...task, portionSize: { ...task.portionSize, maxRows: 40_000 } }, ...rest);
    const scan = (await own.openFile(numberedFile())).scan();
    const parts = [];
    await scan.forEach(async (batch) => {
      paused.suspend(false);
      await setImmediate();
      parts.push(batch.getChild("v").toArray().join());
    });
    expect(parts.join()).toBe(NUMBERS.join());
    expect(scan.metrics()["scan.suspensions"]).toBeGreaterThan(1);
  });
});

describe("after its loan", () => {
  test.each(["types_parquet", "nested_parquet"])("nothing taken from a batch of %s gives a value", async (name) => {
    const uses: (() => unknown)[] = [];
    const arrays: ArrayBufferView[] = [];
    await (await open(name)).scan().forEach((batch) => {
      const [row, slice, table] = [batch.get(0), batch.slice(1), new Table(batch)];
      uses.push(() => tableToIPC(table));
      uses.push(() => new RecordBatchStreamWriter().write(slice));
      uses.push(() => batch.toArray().map((row) => row.toJSON()));
      arrays.push(...arraysOf(batch.data), ...arraysOf(slice.data));
      for (const { name } of batch.schema.fields) {
        const column = batch.getChild(name);
        const vectors = [column, column.slice(1), column.concat(column), slice.getChild(name), table.getChild(name)];
        const list = [...column].find((value) => value?.data && value.length > 0);
        for (const vector of list ? [...vectors, list] : vectors) {
          const iterator = vector[Symbol.iterator]();
          uses.push(
            () => vector.get(0),
            () => vector.isValid(0),
            () => vector.nullCount,
            () => vector.indexOf(null),
            () => vector.toArray(),
            () => vector.slice(0, 1).get(0),
            () => iterator.next(),
          );
        }
        uses.push(() => row[name]);
      }
    });
    expect(uses.length).toBeGreaterThan(100);
    expect(uses.map(outcomeOf).filter((outcome) => !(outcome instanceof Error))).toEqual([]);
    expect(arrays.filter((array) => array.buffer.byteLength > 0)).toEqual([]);
    expect(outcomeOf(uses.at(-1))).toMatchObject(ENDED);
  });

  test("a binary value is empty, and a decimal or a map cannot be read", async () => {
    const kept = { Binary: [], Decimal: [], Map: [] };
    for (const name of ["types_parquet", "nested_parquet"]) {
      await (await open(name)).scan().forEach((batch) => {
        for (const { name, type } of batch.schema.fields) {
          const values = [...batch.getChild(name)].filter((value) => value !== null && value.size !== 0);
          kept[String(type).match(/^[A-Za-z]+/)[0]]?.push(...values);
        }
      });
    }
    expect(Object.values(kept).map((values) => values.length)).not.toContain(0);
    expect(kept.Binary.filter((bytes) => bytes.length > 0)).toEqual([]);
    const uses = [
      ...kept.Decimal.flatMap((value) => [() => String(value), () => Number(value)]),
      ...kept.Map.flatMap((map) => [() => map.toJSON(), () => [...map]]),
    ];
    expect(uses.map(outcomeOf).filter((outcome) => !(outcome instanceof Error))).toEqual([]);
  });
});

describe("memory is reused", () => {
  const drain = async (items) => {
    for await (const _ of items);
  };

  test.each([
    ["forEach()", (scan) => scan.forEach(() => {})],
    ["rows()", (scan) => drain(scan.rows())],
    ["encode()", (scan) => drain(scan.encode("csv"))],
  ])("after %s, with nothing left of its rows", async (name, read) => {
    // Sizes far apart, so that no case finds the buffers of another.
    const rowCount = { "forEach()": 100_000, "rows()": 20_000, "encode()": 60_000 }[name];
    const [secret, next] = [await constantFile(-1, rowCount), await constantFile(5, rowCount - 1000)];
    await eventually(async () => {
      await read(secret.scan());
      const seen = [];
      await next.scan().forEach(({ data }) => {
        seen.push(new Int32Array(data.children[0].values.buffer).join());
      });
      const expected = new Int32Array(rowCount).fill(5, 0, rowCount - 1000).join();
      expect(seen.join() === expected).toBe(true);
    });
  });

  test("but never that of a batch or of bytes that the consumer keeps", async () => {
    const [lent, owned] = [await constantFile(-1, 100_000), await constantFile(5, 90_000)];
    const [batches, pieces] = [[], { csv: [], arrow: [] }];
    const lend = () => lent.scan().forEach(() => {});
    await lend();
    for await (const batch of owned.scan()) batches.push(batch);
    await lend();
    batches.push(...(await owned.scan().toArrow()).batches);
    for (const format of ["csv", "arrow"]) {
      await lend();
      for await (const piece of owned.scan().encode(format)) pieces[format].push(piece);
    }
    await lend();
    const buffers = batches.map(({ data }) => new Int32Array(data.children[0].values.buffer));
    for (const values of [...buffers, tableFromIPC(Buffer.concat(pieces.arrow)).getChild("v").toArray()]) {
      expect([values.length, new Set(values)]).toEqual([90_000, new Set([5])]);
    }
    expect(Buffer.concat(pieces.csv).toString() === `v\n${"5\n".repeat(90_000)}`).toBe(true);
  });

  test("but not a buffer that the callback has transferred away", async () => {
    const [first, second] = [await constantFile(-1, 100_000), await constantFile(5, 100_000)];
    const taken = [];
    await first.scan().forEach(({ data: { children } }) => {
      taken.push(structuredClone(children[0].values, { transfer: [children[0].values.buffer] }));
    });
    await second.scan().forEach(() => {});
    expect(taken.map((values) => [values.length, new Set(values)])).toEqual([[100_000, new Set([-1])]]);
  });
});

describe("forEach() ends", () => {
  const reason = { not: "an Error" };
  const fail = () => {
    throw reason;
  };

  test.each([
    ["throws", fail],
    ["rejects", () => setImmediate().then(fail)],
  ])("with what the callback %s, and frees all", async (_, callback) => {
    const batches = [];
    const use = (batch) => {
      batches.push(batch);
      return callback();
    };
    const reading = (await open(TABLE)).scan().forEach(use);
    await expect(reading).rejects.toBe(reason);
    expect(batches.map((batch) => outcomeOf(() => batch.getChildAt(0).get(0)))).toMatchObject([ENDED]);
    expect(runtime.engine.pool.queue.stats()).toMatchObject({ tasks: 0, heldBytes: 0 });
  });

  test.each([
    ["an abort", "ABORTED", ({ controller }) => controller.abort()],
    ["the scan's disposal", "CLOSED", ({ scan }) => scan[Symbol.asyncDispose]()],
    ["the runtime's closing", "CLOSED", ({ own }) => own.close()],
  ])("after %s, which leaves the lent batch as it is", async (_, code, end) => {
    const [own, controller] = [await ownRuntime(), new AbortController()];
    const scan = (await own.openFile(numberedFile())).scan({ signal: controller.signal });
    const [texts, arrays] = [[], []];
    const reading = scan.forEach(async (batch) => {
      await end({ own, controller, scan });
      arrays.push(batch.getChild("v").toArray());
      texts.push(arrays[0].join());
    });
    await expect(reading).rejects.toMatchObject({ code });
    expect(texts.join() === NUMBERS.join()).toBe(true);
    expect(arrays[0].length).toBe(0);
  });

  test("at once if it is given no function", async () => {
    await expect((await open(TABLE)).scan().forEach()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });
});

test("a loan ends though its worker has died, and the next worker lends again", async () => {
  const own = await ownRuntime();
  const file = await own.openFile(numberedFile());
  const arrays = [];
  const keep = (batch) => arrays.push(batch.getChild("v").toArray());
  await file.scan({ limit: NUMBERS.length }).forEach(async (batch) => {
    keep(batch);
    await eventually(() => expect(own.engine.pool.queue.stats().tasks).toBe(0));
    const [worker] = own.engine.pool.start().threads;
    await Promise.all([once(worker, "exit"), worker.terminate()]);
  });
  await file.scan().forEach(keep);
  expect(arrays.map((array) => array.length)).toEqual([0, 0]);
});
