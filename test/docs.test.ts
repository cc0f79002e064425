import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { newCounters } from "@paimon-scan/cache-actor/cache/counters";
import { afterAll, expect, test } from "vitest";
import { FLAGS } from "../packages/runtime/src/cli/flags.ts";
import { FakeStore } from "./support/fake-store.ts";
import { CLI } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";
import { startService } from "./support/serving.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const DOCS = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", ...DOCS.map((name) => `docs/${name}`)];
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

const lake = await FakeStore.start(join(ROOT, "sample"));
afterAll(() => lake.close());
const env = {
  ...process.env,
  AWS_ENDPOINT_URL_S3: lake.endpoint,
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy",
};

/** A block is run unless `<!-- needs: … -->` is above it. With `<!-- serves: PATH -->`, it must answer that path. */
const BLOCK = /(?:<!-- (needs|serves): (.*) -->\n+)?```(js|sh)\n([\s\S]*?)```/g;
const examples = PAGES.flatMap((page) =>
  [...read(page).matchAll(BLOCK)].flatMap(([, mark, path, language, code], i) =>
    mark === "needs" ? [] : [{ name: `${page}, block ${i + 1}`, language, path, code: onSample(code) }],
  ),
);

function onSample(code: string): string {
  return code.replaceAll("s3://lake", lake.path("").slice(0, -1));
}

function project(): string {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/paimon-scan"));
  symlinkSync(join(ROOT, "sample"), join(folder, "sample"));
  return folder;
}

test.each(examples.filter(({ language }) => language === "js"))("the program of $name runs", async ({ code, path }) => {
  const cwd = project();
  writeFileSync(join(cwd, "example.mjs"), code);
  if (path) {
    const response = await fetch((await startService(["example.mjs"], { cwd, env })) + path);
    expect(response.status).toBe(200);
  } else {
    const { stderr } = await promisify(execFile)(process.execPath, ["example.mjs"], { cwd, env, maxBuffer: 2 ** 26 });
    expect(stderr).toBe("");
  }
});

const COMMAND = /^(?:npx )?paimon-scan .*/gm;

test.each(examples.filter(({ code }) => code.match(COMMAND)))("the commands of $name run", async ({ code }) => {
  const commands = code.replaceAll("\\\n", "").match(COMMAND) as string[];
  const script = commands.map((line) =>
    line
      .replace(/^(npx )?paimon-scan/, () => '"$0" "$1"')
      .replace(/ follow (?!.*--no-wait)/, " follow --no-wait ")
      .concat("\n"),
  );
  const args = ["-ec", script.join(""), process.execPath, CLI];
  const { stderr } = await promisify(execFile)("sh", args, { cwd: project(), env, maxBuffer: 2 ** 26 });
  expect(stderr).toBe("");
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

test("links lead to files that exist", () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(ROOT, dirname(page), target)),
  );
  expect(links.filter((link) => !existsSync(link))).toEqual([]);
});

test("every flag, metric and error code is in the manual", () => {
  const manual = PAGES.map(read).join("\n");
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
  const names = [...metrics, ...Object.keys(newCounters()), ...codes, ...flags];
  expect(names.filter((name) => !manual.includes(name))).toEqual([]);
});
