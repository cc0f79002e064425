import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { describe, expect, test } from "vitest";
import { jsonLines, runCli, runNode } from "./support/cli.ts";
import { expectedRead, FIXTURES, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { heldStore } from "./support/held-store.ts";
import { CLI } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const PAGES = fixturePath("pages_parquet");
const HISTORY = fixturePath("history");
const ROWS = expectedRead("pages_parquet").rows;

function optionFlags(options: Record<string, string>): string[] {
  return Object.entries(options).flatMap(([key, value]) => ["--option", `${key}=${value}`]);
}

describe("scan", () => {
  test("prints JSON lines in a pipe, and ends stderr with the metrics", async () => {
    const args = ["--columns", "city,id", "--where", "id < ?", "--param", "3", "--metrics"];
    const { code, stdout, stderr } = await runCli("scan", PAGES, ...args);
    expect(code).toBe(0);
    expect(jsonLines(stdout)).toEqual(ROWS.slice(0, 3).map(([id, city]) => ({ city, id })));
    expect(jsonLines(stderr)).toMatchObject([{ "scan.rows": 3, "read-ahead-cache.late.dropped-bytes": 0 }]);
  });

  test("prints an Arrow stream, with its schema even when no row matches", async () => {
    const all = await runCli("scan", fixturePath("nested_parquet"), "--format", "arrow");
    const rows = await canonicalRows(tableFromIPC(all.bytes).batches);
    expect(sortedLines(rows)).toEqual(sortedLines(expectedRead("nested_parquet").rows));
    const none = tableFromIPC((await runCli("scan", PAGES, "--format", "arrow", "--where", "id < 0")).bytes);
    expect([none.numRows, none.schema.names]).toEqual([0, ["id", "city", "code", "score"]]);
  });

  test("writes no Parquet to a terminal", async () => {
    const terminal = "data:text/javascript,process.stdout.isTTY=true";
    const result = await runNode(["--import", terminal, CLI, "scan", PAGES, "--format", "parquet"]);
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("Parquet output is binary") });
  });

  test("reads a single file in its order, into a file whose name sets the format", async () => {
    const output = join(scratchFolder(), "ids.csv");
    const [file] = fixtureFiles("pages_parquet", /^data-/);
    expect(await runCli("scan", file, "--columns", "id", "--output", output)).toMatchObject({ code: 0, stdout: "" });
    expect(readFileSync(output, "utf8")).toBe(`id\n${ROWS.map(([id]) => id).join("\n")}\n`);
  });

  test("on a terminal shows a table that fits the window, and says that there is more", async () => {
    const terminal = "data:text/javascript,Object.assign(process.stdout,{isTTY:true,columns:30})";
    const { stdout } = await runNode(["--import", terminal, CLI, "scan", PAGES]);
    const lines = stdout.trimEnd().split("\n");
    expect(lines[0]).toMatch(/^\s*id {2}city/);
    expect(lines.slice(0, 102).filter((line) => line.length > 30)).toEqual([]);
    expect(lines[102]).toMatch(/^First 100 rows/);
  });
});

test("count, schema and the listings describe a table named db.table", async () => {
  const run = async (...args: string[]) => jsonLines((await runCli(...args, "--warehouse", FIXTURES)).stdout);
  expect(await run("count", "tables.history", "--tag", "v2")).toEqual([
    expectedRead("history", { tag: "v2" }).rows.length,
  ]);
  expect(await run("databases")).toEqual([{ database: "tables" }]);
  expect(await run("tables")).toContainEqual({ database: "tables", table: "history" });
  expect((await run("schema", "tables.history")).map(({ name, type }) => ({ name, type }))).toEqual(
    expectedRead("history").fields.map(({ name, type }) => ({ name, type })),
  );
  expect((await run("snapshots", "tables.history")).map((row) => row.snapshot_id)).toEqual([2, 3, 4, 5]);
});

test.each([
  ["tags", "csv", /^tag_name,snapshot_id,.*\nv1,1,/],
  ["branches", "table", /^branch_name .*\n-+ .*\nmain /],
  ["files", "jsonl", /"file_path":".*\.parquet"/],
  ["partitions", "arrow", /record_count/],
])("%s prints as %s", async (command, format, pattern) => {
  expect((await runCli(command, HISTORY, "--format", format)).stdout).toMatch(pattern);
});

test("help has examples", async () => {
  expect((await runCli("--help")).stdout).toMatch(/Examples:\n {2}paimon-scan /);
  expect((await runCli("scan", "--help")).stdout).toMatch(/--where SQL[\s\S]*Examples:/);
});

test.each([
  [2, ["scna"], /Did you mean "?scan/],
  [2, ["scan", PAGES, "--colums", "id"], /--columns/],
  [2, ["scan", PAGES, "--columns", "cty"], /no column "cty".*"city"/],
  [2, ["scan", PAGES, "--where", "id = = 1"], /position 6/],
  [2, ["scan", PAGES, "--option", "read.late-prefech=false"], /read\.late-prefetch/],
  [2, ["scan", PAGES, "--limit", "ten"], /whole number/],
  [2, ["scan", PAGES, "--output", "/no/such/out.orc"], /Cannot write a \.orc file/],
  [2, ["scan", PAGES, "--output", "/no/such/out.parquet.gz"], /Parquet is compressed within/],
  [2, ["scan", PAGES, "--bom"], /--bom is for csv and tsv, not for jsonl/],
  [2, ["follow", PAGES, "--format", "parquet"], /follow cannot go on in parquet/],
  [2, ["follow", PAGES, "--format", "json", "--no-wait", "--checkpoint", "/no/such/at"], /cannot go on in json/],
  [2, ["tables", PAGES], /is a table, not a warehouse\. Name \S+fixtures instead/],
  [1, ["scan", "shop.orders"], /add --warehouse/],
  [1, ["scan", HISTORY, "--snapshot", "99"], /99/],
  [1, ["scan", FIXTURES], /is a warehouse/],
  [1, ["scan", "/no/such/\u001b[31mtable"], /\/no\/such\/\\u001b\[31mtable/],
  [1, ["scan", PAGES, "--output", "/no/such/out.csv"], /Cannot write \/no\/such\/out.csv/],
])("exits with %i and one message: %j", async (code, args, message) => {
  const result = await runCli(...args);
  expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

describe("progress", () => {
  // Each interval fires at once, so the test need not wait for one.
  const terminal = `data:text/javascript,process.stderr.isTTY=true;
    const every=setInterval;globalThis.setInterval=(f)=>every(f,1)`;
  const stderrOf = async (...flags: string[]) =>
    (await runNode(["--import", terminal, CLI, "scan", PAGES, "--workers", "1", ...flags])).stderr;

  test("shows while a file is written, and is then cleared", async () => {
    const lines = (await stderrOf("--output", join(scratchFolder(), "out.csv"))).split("\r\u001b[K");
    expect(lines).toContainEqual(expect.stringMatching(/^\d+% read/));
    expect(lines.at(-1)).toBe("");
  });

  test("stays out of the way of a pipe's reader", async () => {
    expect(await stderrOf()).toBe("");
  });
});

test("a closed pipe ends the command quietly", async () => {
  const child = spawn(process.execPath, [CLI, "scan", PAGES, "--workers", "1"]);
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, "close")]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: [] });
});

test("Ctrl-C leaves no partial file, and keeps the older one", async () => {
  const { options, path, asked } = await heldStore();
  const folder = scratchFolder();
  const output = join(folder, "out.csv");
  writeFileSync(output, "older");
  const args = ["scan", path("pages_parquet"), "--output", output, "--workers", "1", ...optionFlags(options)];
  const child = spawn(process.execPath, [CLI, ...args]);
  await asked;
  expect(readdirSync(folder)).toHaveLength(2);
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([130, null]);
  expect(readdirSync(folder)).toEqual(["out.csv"]);
  expect(readFileSync(output, "utf8")).toBe("older");
});

test("a failure in mid-scan leaves no file", async () => {
  const folder = scratchFolder();
  const [file] = fixtureFiles("pages_parquet", /^data-/);
  const bytes = readFileSync(file);
  bytes[60] ^= 1;
  writeFileSync(join(folder, "bad.parquet"), bytes);
  const result = await runCli("scan", join(folder, "bad.parquet"), "--output", join(folder, "out.csv"));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("bad.parquet") });
  expect(readdirSync(folder)).toEqual(["bad.parquet"]);
});
