import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newCounters } from "@paimon-scan/cache-actor/cache/counters";
import { afterAll, describe, expect, test } from "vitest";
import { FLAGS } from "../packages/runtime/src/cli/flags.ts";
import {
  anchorsOf,
  blocksOf,
  faultsOf,
  MANUAL,
  needsOf,
  ROOT,
  read,
  strayCodeOf,
  withoutBlocks,
} from "./support/manual.ts";
import { ManualProjects } from "./support/manual-projects.ts";
import { paidRevenue, writtenTo } from "./support/sample.ts";
import { startService } from "./support/serving.ts";

const projects = await ManualProjects.start();
afterAll(() => projects.close());

describe("the manual's examples", () => {
  const printed: Record<string, string[]> = {};

  // interop/manual.test.ts runs the blocks that need more than Node.
  test.concurrent.each(MANUAL)("run in %s", async (page) => {
    const blocks = blocksOf(page);
    expect([...faultsOf(blocks), ...strayCodeOf(read(page))]).toEqual([]);
    printed[page] = await projects.run(blocks.filter((block) => !needsOf(block)));
  });

  test("pass strict tsc", async () => {
    expect(await projects.typeErrors(MANUAL.flatMap((page) => blocksOf(page)))).toBe("");
  });

  test("give the sample's rows to DuckDB and to Excel", () => {
    expect(printed["docs/recipes.md"]).toContain(paidRevenue());
    const lines = writtenTo("events").map(([id, payload]) => `#${id},${JSON.parse(`${payload}`).user?.name ?? ""}\n`);
    const csv = readFileSync(join(projects.folderOf("docs/recipes.md"), "events.csv"), "utf8");
    expect(csv).toBe(`\ufeffid,name\n${lines.join("")}`);
  });
});

describe("a page fails", () => {
  const block = (language: string, code: string, mark = "") =>
    blocksOf("bad.md", `${mark && `<!-- ${mark} -->\n`}~~~${language}\n${code}\n~~~\n`);

  test.each([
    ["unknown language", block("yaml", "a: 1")],
    ["unknown mark", block("js", "", "needs: a server")],
    ["a command as text", block("text", "npm install bullmq")],
    ["no later block names", block("yaml", "a: 1", "file: a.yaml")],
    ['nothing runs "npm publish"', block("sh", "npm ci && npm publish")],
    ["nothing stands in for gs://lake", block("sh", "paimon-scan tables gs://lake")],
  ])("with %s", (fault, blocks) => {
    expect(faultsOf(blocks)).toEqual([expect.stringContaining(fault)]);
  });

  test.each(["```js\nopen()\n", "> ```js\n> quoted()\n> ```\n", "Text\n\n    indented()\n"])(
    "with code that is in no block: %j",
    (text) => expect(strayCodeOf(text)).not.toEqual([]),
  );

  test.each([
    ["a program throws", block("js", "throw new Error('no')")],
    ["a program warns", block("js", "console.error('no')")],
    ["a command in a pipe fails", block("sh", "paimon-scan count nowhere | cat")],
  ])("if %s", async (_, blocks) => {
    await expect(projects.run(blocks)).rejects.toThrow(/^bad\.md:1\b.*no/is);
  });
});

test("the lookup service answers with the row, or with what is wrong", async () => {
  const url = await startService(["examples/lookup-service/server.mjs", "sample/shop.db/customers"], { cwd: ROOT });
  const get = async (query: string) => {
    const response = await fetch(`${url}/row?${query}`);
    return [response.status, await response.json()];
  };
  // The sample's writer upgrades every tenth customer, and deletes the 13th.
  expect(await get("id=10")).toMatchObject([200, { id: 10, tier: "gold" }]);
  expect(await get("id=13")).toMatchObject([404, {}]);
  expect(await get("id=1%20OR%201=1")).toMatchObject([400, { error: expect.stringContaining("INT") }]);
  expect(await get("name=x")).toMatchObject([400, { error: expect.stringContaining('"id"') }]);
});

test("links lead to files and headings that exist", () => {
  const examples = readdirSync(join(ROOT, "examples")).map((name) => `examples/${name}/README.md`);
  const broken = [...MANUAL, ...examples, "CONTRIBUTING.md", "interop/README.md", "bench/README.md"].flatMap((page) =>
    [...withoutBlocks(read(page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        const exists = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(read(target)).includes(anchor));
        return exists ? [] : `${page}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});

test("the manual is short", () => {
  const pages = MANUAL.filter((page) => page !== "docs/performance.md");
  expect(pages.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(15_500);
});

test("every flag, metric and error code is in the manual", () => {
  const manual = MANUAL.map(read).join("\n");
  const sources = readdirSync(join(ROOT, "packages"), { recursive: true, encoding: "utf8" })
    .filter((path) => /^[^/]+\/src\/.*\.ts$/.test(path))
    .map((path) => read(join("packages", path)))
    .join("\n");
  const metrics = [...sources.matchAll(/addMetric\([^)]*/g)].flatMap(
    ([call]) => call.match(/(?<=")\w[\w-]*\.[\w.-]+/g) ?? [],
  );
  const codes = [...sources.matchAll(/^ {2}\| "([A-Z_]+)"/gm)].map(([, code]) => code);
  const flags = Object.keys(FLAGS).map((flag) => `--${flag}`);
  expect([metrics.length > 20, codes.length > 20]).toEqual([true, true]);
  // The manual lists the cache's counters under their common prefix.
  const listed = metrics.map((name) => name.replace("read-ahead-cache.", ""));
  const names = [...listed, ...Object.keys(newCounters()), ...codes, ...flags];
  expect(names.filter((name) => !manual.includes(name))).toEqual([]);
});
