import { execFile } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { RecordBatchReader } from "apache-arrow";
import { describe, expect, test } from "vitest";
import { jsonLines } from "./support/cli.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { CLI } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const env = {
  ...process.env,
  NODE: process.execPath,
  CLI,
  PAGES: fixturePath("pages_parquet"),
  KEYED: fixturePath("pk_changelog_input"),
};
const ROW_COUNT = expectedRead("pages_parquet").rows.length;

/** A folder with these files, in which `run` has bash run a script where `cli` is the command. */
function shell(files: Record<string, string> = {}) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const run = (script: string) =>
    new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
      const whole = `set -o pipefail; cli() { "$NODE" "$CLI" "$@" --workers 1; }; ${script}`;
      execFile("bash", ["-c", whole], { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  const path = (name: string) => join(cwd, name);
  return { run, path, read: (name: string) => readFileSync(path(name), "utf8"), names: () => readdirSync(cwd).sort() };
}

const failure = (reason: RegExp) => ({ code: 1, stderr: expect.stringMatching(reason) });
const onLinux = test.runIf(process.platform === "linux");

describe("a write that falls short is a failure", () => {
  // The limit is 1,024 bytes, so each command's first write is cut.
  const nearlyFull = { out: `${"x".repeat(1021)}\n` };

  test.each([
    'scan "$PAGES" --limit 5',
    'scan "$PAGES" --limit 5 --format csv',
    'scan "$PAGES" --limit 5 --format table',
    'scan "$PAGES" --limit 5 --format arrow',
    'scan "$PAGES" --limit 5 --output /dev/stdout',
    'scan "$PAGES" --limit 5 --output /dev/fd/3 3>&1',
    'count "$PAGES"',
    'explain "$PAGES"',
    'get "$KEYED" 4',
    'changes "$KEYED" --from 0',
    'snapshots "$KEYED"',
    "--version",
    "scan --help",
  ])("in %s", async (command) => {
    expect(await shell(nearlyFull).run(`ulimit -f 1; { cli ${command}; } >> out`)).toMatchObject(failure(/EFBIG/));
  });

  test("and leaves an older --output as it was", async () => {
    const { run, read, names } = shell({ out: "older" });
    expect(await run('ulimit -f 1; cli scan "$PAGES" --limit 100 --output out')).toMatchObject(failure(/out: EFBIG/));
    expect([names(), read("out")]).toEqual([["out"], "older"]);
  });

  onLinux.each(['count "$PAGES" >', 'scan "$PAGES" --output', "scan --help >"])("in %s /dev/full", async (command) => {
    expect(await shell().run(`cli ${command} /dev/full`)).toMatchObject(failure(/ENOSPC/));
  });

  test("but a pipe that its reader closes is none", async () => {
    const { run } = shell();
    const closed = await run('cli scan "$PAGES" --output /dev/stdout | true && cli scan --help | true');
    expect(closed).toEqual({ code: 0, stdout: "", stderr: "" });
  });
});

describe("a follower", () => {
  const follow = (flags: string) => `cli follow "$PAGES" --no-wait ${flags}`;

  test.each(["jsonl", "csv"])("that could not write all its %s loses no row on a restart", async (format) => {
    const { run, read, names } = shell();
    const command = follow(`--columns id --checkpoint at --format ${format} >> out`);
    expect(await run(`ulimit -f 1; ${command}`)).toMatchObject(failure(/EFBIG/));
    expect(names()).toEqual(["out"]);
    const torn = read("out");
    expect(torn).not.toMatch(/\n$/);
    expect(await run(command)).toMatchObject({ code: 0, stderr: expect.stringContaining("part of a line") });
    const lineOf = (id: unknown) => (format === "csv" ? `+I,${id}\n` : `{"_ROW_KIND":"+I","id":${id}}\n`);
    const lines = expectedRead("pages_parquet").rows.map(([id]) => lineOf(id));
    expect(read("out")).toBe(`${torn}\n${lines.join("")}`);
  });

  test("ends a torn line before it says so in the same file", async () => {
    const { run, read } = shell({ out: '{"_ROW' });
    await run(follow('--columns id --where "id < 1" >> out 2>&1'));
    expect(read("out")).toMatch(/^\{"_ROW\npaimon-scan: .*\n\{"_ROW_KIND":"\+I","id":0\}\n$/);
  });

  test.each([
    ["nothing", "", "_ROW_KIND,id\n"],
    ["part of the header", "_ROW_KI", "ND,id\n"],
    ["the header", "_ROW_KIND,id\n", ""],
    ["another header", "_ROW_KIND,id,name\n+I,1,a\n", "_ROW_KIND,id\n"],
    ["closed quotes", '_ROW_KIND,id\n+I,"a\n""b"""\n+I,",\n"\n+I,""\n', ""],
    ["a line break in open quotes", '_ROW_KIND,id\n+I,"a"\n+I,"b\n', '"\n'],
    ["a doubled quote in open quotes", '_ROW_KIND,id\n+I,"a""', '"\n'],
    ["half of a doubled quote", '_ROW_KIND,id\n+I,"a"', "\n"],
    ["quotes opened long ago", `_ROW_KIND,id\n+I,"${"a\n".repeat(2 ** 20)}`, '"\n'],
  ])("goes on with a CSV file that has %s", async (_, earlier, seam) => {
    const { run, read } = shell({ out: earlier });
    await run(follow('--columns id --where "id < 2" --format csv >> out'));
    expect(read("out").slice(earlier.length)).toBe(`${seam}+I,0\n+I,1\n`);
  });

  test("goes on with a TSV file, whose byte order mark stays the only one", async () => {
    const earlier = '\ufeff_ROW_KIND\tid\n+I\t"a';
    const { run, read } = shell({ out: earlier });
    await run(follow('--columns id --where "id < 1" --format tsv --bom >> out'));
    expect(read("out")).toBe(`${earlier}"\n+I\t0\n`);
  });

  test("that does not wait writes a whole document, even of no commit, but adds none to a file", async () => {
    const { run, read } = shell();
    const command = follow("--from 1 --columns id --format parquet >> out.parquet");
    const { stdout } = await run(
      `${follow('--columns id --where "id < 1" --format json')}; ${command}; cli scan out.parquet --format csv`,
    );
    expect(stdout).toBe('[\n{"_ROW_KIND":"+I","id":0}\n]\n_ROW_KIND,id\n');
    const before = read("out.parquet");
    expect(await run(command)).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot be added to a file") });
    expect(read("out.parquet")).toBe(before);
  });

  test("adds an Arrow stream to a finished one only", async () => {
    const { run, path } = shell();
    const command = follow("--format arrow >> out");
    await run(`${command}; ${command}`);
    const counts: number[] = [];
    for (const stream of RecordBatchReader.readAll(readFileSync(path("out")))) {
      counts.push([...stream].reduce((sum, batch) => sum + batch.numRows, 0));
    }
    expect(counts).toEqual([ROW_COUNT, ROW_COUNT]);
    writeFileSync(path("out"), readFileSync(path("out")).subarray(0, 1000));
    expect(await run(command)).toMatchObject({ code: 2, stderr: expect.stringContaining("unfinished Arrow") });
    expect(statSync(path("out")).size).toBe(1000);
  });

  test("that cannot write its checkpoint fails, and keeps the last one", async () => {
    const { run, read, names } = shell();
    await run('cli follow "$KEYED" --no-wait --checkpoint at');
    const saved = JSON.stringify({ ...JSON.parse(read("at")), snapshotId: 1, identity: undefined });
    const result = await run(`echo '${saved}' > at; ulimit -f 0; cli follow "$KEYED" --no-wait --checkpoint at`);
    expect(result).toMatchObject(failure(/the checkpoint at: EFBIG/));
    expect([names(), read("at")]).toEqual([["at"], `${saved}\n`]);
  });

  test("keeps its checkpoint behind a link, and never in a pipe or an open file", async () => {
    const { run, path } = shell();
    await run(`ln -s at link; ${follow("--checkpoint link > /dev/null")}`);
    expect([lstatSync(path("link")).isSymbolicLink(), existsSync(path("at"))]).toEqual([true, true]);
    for (const script of [`mkfifo pipe; ${follow("--checkpoint pipe")}`, follow("--checkpoint /dev/fd/3 3>> at")]) {
      expect(await run(script)).toMatchObject({ ...failure(/not an ordinary file/), stdout: "" });
    }
  });
});

describe("--output", () => {
  const SCAN = 'cli scan "$PAGES" --columns id --limit 1 --output';

  test.each([
    ["out.json", /^\{"id":0\}\n$/],
    ["out.TSV.GZ", /^id\n0\n$/],
    ["out.arrows", /^\xff{4}/],
    ["out.feather.gz", /^ARROW1.*ARROW1$/s],
    ["out.parquet", /^PAR1.*PAR1$/s],
  ])("takes the format from the name %s", async (name, pattern) => {
    const { run, path } = shell();
    await run(`${SCAN} ${name}`);
    const bytes = readFileSync(path(name));
    expect((/gz$/i.test(name) ? gunzipSync(bytes) : bytes).toString("latin1")).toMatch(pattern);
  });

  onLinux.each([
    `${SCAN} /dev/stdout`,
    `${SCAN} /dev/stderr 2>&1 >/dev/null`,
    `${SCAN} /dev/fd/1`,
    `${SCAN} /dev/fd/7 7>&1 >/dev/null`,
    `${SCAN} /proc/self/fd/1`,
    `${SCAN} /proc/thread-self/fd/1`,
    `ln -s /dev/stdout a; ln -s a b; ${SCAN} b`,
    `ln -s /dev/fd folder; ${SCAN} folder/1`,
    `mkfifo pipe; cat pipe & ${SCAN} pipe; wait`,
    `${SCAN} /dev/fd/3 3>&1 | cat`,
  ])("writes between what comes before and after: %s", async (script) => {
    const { run, read } = shell();
    expect(await run(`{ echo before; ${script}; echo after; } > out`)).toMatchObject({ code: 0, stderr: "" });
    expect(read("out")).toBe('before\n{"id":0}\nafter\n');
  });

  onLinux.each(["/dev/stdout >> out", "/proc/$$/fd/5"])("appends to %s on a new line", async (target) => {
    const { run, read } = shell({ out: '{"id' });
    await run(`exec 5>> out; ${SCAN} ${target}; true`);
    expect(read("out")).toBe('{"id\n{"id":0}\n');
  });

  test("leaves a row on the line that its script began", async () => {
    const { run, read } = shell();
    expect(await run(`{ printf row=; ${SCAN} /dev/stdout; } > out`)).toMatchObject({ code: 0, stderr: "" });
    expect(read("out")).toBe('row={"id":0}\n');
  });

  onLinux("fails on a descriptor that is closed, or open for reading", async () => {
    const { run, read } = shell({ input: "kept\n" });
    expect(await run(`${SCAN} /dev/stdin < input`)).toMatchObject(failure(/Cannot write \/dev\/stdin/));
    for (const unopened of [3, 4, 5, 200]) {
      expect(await run(`${SCAN} /dev/fd/${unopened}`)).toMatchObject(failure(/Cannot write \/dev\/fd/));
    }
    expect(read("input")).toBe("kept\n");
  });

  test("replaces the ordinary file behind a link", async () => {
    const { run, read, path } = shell({ out: "older" });
    await run(`ln -s out link; ${SCAN} link`);
    expect([lstatSync(path("link")).isSymbolicLink(), jsonLines(read("out"))]).toEqual([true, [{ id: 0 }]]);
  });
});
