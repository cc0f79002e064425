import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { tableFromIPC } from "apache-arrow";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { NUMBERS, numberedFile } from "./support/numbered-file.ts";
import { createRuntime } from "./support/runtime.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const TABLE = fixturePath("codecs_parquet");
const ROW_COUNT = expectedRead("codecs_parquet").rows.length;

const folder = mkdtempSync(join(tmpdir(), "paimon-scan map #%-"));
symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
const runtime = await createRuntime({ workers: 1 });
const table = await runtime.openTable(TABLE);
const customers = await runtime.openTable(join(ROOT, "sample/shop.db/customers"));
afterAll(() => runtime.close().then(() => rmSync(folder, { recursive: true })));

function moduleOf(name: string, code: string): string {
  writeFileSync(join(folder, name), code);
  return join(folder, name);
}

/** One module for most cases, as each new one starts a thread. */
const ANY = moduleOf(
  "any.mjs",
  `import * as arrow from "apache-arrow";
  import { createRequire } from "node:module";
  const required = createRequire(import.meta.url)("apache-arrow");
  export default function anyCode(batch, { code, shared }) {
    return new Function("batch", "shared", "arrow", "required", code)(batch, shared, arrow, required);
  }`,
);
const running = (code: string, shared?: Int32Array) => ({ module: ANY, args: { code, shared } });
const counters = () => new Int32Array(new SharedArrayBuffer(8));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

async function all(results) {
  const values = [];
  for await (const value of results) values.push(value);
  return values;
}

const oneResult = async (code: string, scan = table.scan({ limit: 3 })) => (await all(scan.map(running(code))))[0];
const failureOf = (settings, scan = table.scan()) => all(scan.map(settings)).catch((error) => error);

async function expectUsable() {
  expect(sum(await all(table.scan().map(running("return batch.numRows"))))).toBe(ROW_COUNT);
  expect((await table.scan().toArrow()).numRows).toBe(ROW_COUNT);
}

/** Small files give one batch a task, so batches are made smaller. */
function cutBatches({ engine: { pool } }, maxRows: number) {
  const { read } = pool;
  pool.read = (task, listener) => read.call(pool, { ...task, portionSize: { ...task.portionSize, maxRows } }, listener);
  onTestFinished(() => void Object.assign(pool, { read }));
}

describe("the module", () => {
  const compiled = 'Object.defineProperty(exports, "__esModule", { value: true }); exports.default =';
  test.each([
    ["es.mjs", "export default async", (path) => pathToFileURL(path)],
    ["common.cjs", "module.exports =", (path) => relative(process.cwd(), path)],
    ["compiled.js", compiled, (path) => pathToFileURL(path).href.slice(0, -3)],
  ])("may be %s", async (name, start, spell) => {
    const module = spell(moduleOf(name, `${start} (batch, { times }) => BigInt(batch.numRows) * times;`));
    const args = { times: 2n ** 64n };
    const results = table.scan().map({ module, args });
    args.times = 0n;
    expect((await all(results)).reduce((a, b) => a + b)).toBe(BigInt(ROW_COUNT) * 2n ** 64n);
  });

  test("is missed even if there are no rows", async () => {
    expect(await failureOf({ module: "nowhere.mjs" }, table.scan({ limit: 0 }))).toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(`no module at ${join(process.cwd(), "nowhere.mjs")}`),
    });
  });

  test("is refused for a syntax error or no function, and read again once it is mended", async () => {
    const module = moduleOf("mended.mjs", "export default (;");
    expect(await failureOf({ module })).toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringMatching(/mended\.mjs cannot be loaded: SyntaxError/),
      cause: expect.any(SyntaxError),
    });
    moduleOf("mended.mjs", "export const total = () => 1;");
    expect((await failureOf({ module })).message).toMatch(/default export.*It exports total\./);
  });

  test.each([
    [() => 1, /put it in a module/],
    [{}, /module must be/],
    [{ module: "https://example.invalid/f.js" }, /file: URL/],
    [{ module: ANY, arg: 1 }, /no setting "arg"/],
    [{ module: ANY, args: { callback() {} } }, /args must be plain data.*callback/],
  ])("is not run with the settings %o", (settings, message) => {
    expect(() => table.scan().map(settings)).toThrow(message);
  });
});

describe("results", () => {
  test("keep the order of a file, and a view of the batch brings only its own bytes", async () => {
    cutBatches(runtime, 12_500);
    const file = await runtime.openFile(numberedFile());
    const views = await all(file.scan().map(running("return batch.getChild('v').toArray().subarray(1)")));
    expect(views.map((view) => view.buffer.byteLength)).toEqual(Array(8).fill(12_499 * 4));
    expect(views.flatMap((view) => [...view]).join()).toBe(NUMBERS.filter((n) => n % 12_500 !== 0).join());
  });

  test("keep the order of changes, up to the limit", async () => {
    const changes = (await runtime.openTable(fixturePath("pk_changelog_lookup"))).changes({ from: 0, limit: 9 });
    const code = `const lines = batch.toArray().map((row) => row._ROW_KIND + row.id);
      return lines[0] === "+I0" ? new Promise(setImmediate).then(() => lines) : lines`;
    expect((await all(changes.map(running(code)))).flat().join(" ")).toBe("+I0 +I1 +I2 +I3 +I4 +I5 -U4 +U4 -D5");
  });

  test("may be nothing, or any plain data", async () => {
    expect(await all(table.scan({ limit: 1 }).map(running("")))).toEqual([undefined]);
    const code = "return new Map([[NaN, [Buffer.from('a'), new Date(0), new DataView(new ArrayBuffer(3), 1)]]])";
    const plain = [Buffer.from("a"), new Date(0), new DataView(new ArrayBuffer(2))];
    expect(await oneResult(code)).toStrictEqual(new Map([[Number.NaN, plain]]));
  });

  test.each(["arrow", "required"])("may be a batch as the bytes that %s writes", async (arrow) => {
    const scan = customers.scan({ where: "id = 10", columns: ["id", "tier"] });
    const bytes = await oneResult(`return ${arrow}.tableToIPC(new ${arrow}.Table(batch))`, scan);
    expect([...tableFromIPC(bytes).getChild("tier")]).toEqual(["gold"]);
  });

  test.each([
    ["batch", /Arrow RecordBatch.*tableToIPC/],
    ["{ deep: [new Set([batch.getChildAt(0)])] }", /Arrow Vector/],
    ["batch.toArray()", /Arrow row.*toJSON/],
    ["new Map([[batch.getChild('total').get(0), 1]])", /Arrow decimal/],
    ["{ later() {} }", /later.*could not be cloned/],
  ])("may not be %s", async (value, message) => {
    const orders = await runtime.openTable(join(ROOT, "sample/shop.db/orders"));
    const failure = await failureOf(running(`return ${value}`), orders.scan({ limit: 1 }));
    expect(failure).toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringMatching(message) });
  });

  test("hold the function back while the consumer is away", async () => {
    cutBatches(runtime, 10_000);
    const [file, calls] = [await runtime.openFile(numberedFile()), counters()];
    const code = "Atomics.add(shared, 0, 1); return new Uint8Array(17 << 20)";
    const results = file.scan().map(running(code, calls))[Symbol.asyncIterator]();
    await results.next();
    // One was taken, and two pass the 32 MiB that may wait. Other work gives a fourth the time to be made.
    await eventually(() => expect(calls[0]).toBe(3));
    await expectUsable();
    expect(calls[0]).toBe(3);
    await results.return();
  });

  test("come once each from a scan that is suspended, though the function is called again", async () => {
    const tight = await createRuntime({ workers: 1, options: { "memory-limit": "1 kb" } });
    onTestFinished(() => tight.close());
    cutBatches(tight, 10_000);
    const [file, rowsSeen] = [await tight.openFile(numberedFile()), counters()];
    const scan = file.scan();
    const code = "Atomics.add(shared, 0, batch.numRows); return batch.getChild('v').toArray()";
    const results = scan.map(running(code, rowsSeen))[Symbol.asyncIterator]();
    const first = await results.next();
    await eventually(() => expect(rowsSeen[0]).toBe(NUMBERS.length));
    await file.scan().toArrow();
    expect([first.value, ...(await all(results))].join()).toBe(NUMBERS.join());
    expect(scan.metrics()["scan.suspensions"]).toBe(1);
    expect(rowsSeen[0]).toBeGreaterThan(NUMBERS.length);
  });
});

describe("a function that fails", () => {
  test("gives its own message and stack, and its error as the cause", async () => {
    const code = "throw Object.assign(new RangeError('too far', { cause: new Error('why') }), { status: 416 })";
    const failure = await failureOf(running(code));
    expect(failure).toMatchObject({ code: "WORKER_FAILED", message: "too far" });
    expect(failure.cause).toBeInstanceOf(RangeError);
    expect(failure.cause).toMatchObject({ message: "too far", status: 416, cause: { message: "why" } });
    for (const { stack } of [failure, failure.cause]) expect(stack).toMatch(/at anyCode .*any\.mjs:5/);
  });

  test.each([
    ["return Promise.reject({ reason: 7 })", /reason: 7/],
    ["Promise.reject(new Error('stray')); return 1", /Uncaught in .*any\.mjs: stray/],
    ["process.exit(3)", /any\.mjs ended its thread, with exit code 3/],
  ])("with `%s` fails only its own scan", async (code, message) => {
    const [failure, beside] = await Promise.all([failureOf(running(code)), table.scan().toArrow()]);
    expect(failure).toMatchObject({ code: "WORKER_FAILED", message: expect.stringMatching(message) });
    expect(beside.numRows).toBe(ROW_COUNT);
    expect(await oneResult("return batch.numRows")).toBe(3);
  });

  test("after it has returned fails the scan at its next batch", async () => {
    cutBatches(runtime, 10_000);
    const [file, shared] = [await runtime.openFile(numberedFile()), counters()];
    // Each result uses up the credit, so the thread dies between batches.
    const code = `if (Atomics.add(shared, 0, 1) === 1) {
        process.on("exit", () => Atomics.store(shared, 1, 2));
        setInterval(() => { if (Atomics.load(shared, 1)) throw new Error("late") });
      }
      return new Uint8Array(33 << 20)`;
    const results = file.scan().map(running(code, shared))[Symbol.asyncIterator]();
    await results.next();
    await eventually(() => expect(shared[0]).toBe(2));
    Atomics.store(shared, 1, 1);
    await eventually(() => expect(shared[1]).toBe(2));
    await expect(all(results)).rejects.toMatchObject({ code: "WORKER_FAILED", cause: { message: "late" } });
  });
});

describe("a function that does not return", () => {
  const BLOCKS = "Atomics.add(shared, 0, 1); Atomics.wait(shared, 1, 0); return batch.numRows";

  test("holds up no scan, lookup or other function on its worker, and is waited for", async () => {
    const shared = counters();
    const slow = all(table.scan().map(running(BLOCKS, shared)));
    await eventually(() => expect(shared[0]).toBe(1));
    await expectUsable();
    expect(await customers.get({ id: 10 })).toMatchObject({ tier: "gold" });
    Atomics.store(shared, 1, 1);
    Atomics.notify(shared, 1);
    expect(sum(await slow)).toBe(ROW_COUNT);
  });

  test("does not hang an abort or a break, and its thread is replaced", async () => {
    cutBatches(runtime, 100);
    const [shared, controller] = [counters(), new AbortController()];
    const stuck = ["return new Promise(() => {})", "Atomics.wait(shared, 1, 0)", "while (true);"].map((code) =>
      failureOf(
        running(`Atomics.add(shared, 0, 1); ${code}`, shared),
        table.scan({ limit: 1, signal: controller.signal }),
      ),
    );
    await eventually(() => expect(shared[0]).toBe(3));
    const secondBlocks = running("if (Atomics.add(shared, 0, 1) > 3) Atomics.wait(shared, 1, 0)", shared);
    for await (const _ of (await runtime.openFile(numberedFile())).scan().map(secondBlocks)) {
      await eventually(() => expect(shared[0]).toBe(5));
      break;
    }
    controller.abort();
    expect((await Promise.all(stuck)).map(({ code }) => code)).toEqual(["ABORTED", "ABORTED", "ABORTED"]);
    // All four threads of the worker were stuck.
    await expectUsable();
    expect(runtime.engine.pool.queue.stats()).toMatchObject({ tasks: 0, heldBytes: 0 });
  });

  test.each([
    ["does not hang close()", "await runtime.close(); console.log(await outcome);", "seen\nCLOSED\n"],
    ["does not keep the process alive", "", "seen\n"],
  ])("%s", async (_, end, stdout) => {
    // The first commit's rows give a result, and the function never returns from a later one's.
    const code = `if (batch.get(0).id == 0) return console.log("seen");
      while (true) Atomics.store(shared, 0, 1);`;
    const program = `
      import { setImmediate } from "node:timers/promises";
      import { createRuntime } from "paimon-scan";
      const runtime = await createRuntime({ workers: 2 });
      const table = await runtime.openTable(process.argv[1]);
      const shared = new Int32Array(new SharedArrayBuffer(4));
      const settings = { module: process.argv[2], args: { code: process.argv[3], shared } };
      const results = table.changes({ from: 0 }).map(settings)[Symbol.asyncIterator]();
      await results.next();
      while (Atomics.load(shared, 0) === 0) await setImmediate();
      const outcome = ${end ? "results.next().catch(({ code }) => code)" : "null"};
      ${end}`;
    const args = ["--input-type=module", "-e", program, fixturePath("pk_changelog_lookup"), ANY, code];
    const ended = new AbortController();
    onTestFinished(() => ended.abort());
    const output = await promisify(execFile)(process.execPath, args, { cwd: ROOT, signal: ended.signal });
    expect(output).toEqual({ stdout, stderr: "" });
  });
});
