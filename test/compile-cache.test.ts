import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { runNode } from "./support/cli.ts";
import { copyOfBuild } from "./support/installed.ts";
import { scratchFolder } from "./support/scratch.ts";

afterEach(() => void vi.unstubAllEnvs());

/** A command that says its word, and whether it runs from the cache. */
function install() {
  const [folder, temporary] = [copyOfBuild(), scratchFolder()];
  for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, temporary);
  const release = (word: string) =>
    writeFileSync(join(folder, "command.cjs"), `console.log("${word}", "importModule" in module);`);
  release("old");
  writeFileSync(join(folder, "worker.cjs"), "");
  const cache = join(temporary, `paimon-scan-compile-cache-${process.geteuid?.() ?? "user"}`);
  const files = () => readdirSync(cache).map((name) => join(cache, name));
  const run = async (...flags: string[]) => {
    const { stdout, stderr } = await runNode([...flags, join(folder, "cli.cjs")]);
    return (stdout + stderr).trim();
  };
  return { release, cache, files, run };
}

test("the second run saves bytecode, which is used only while it is whole, current and nobody else's", async () => {
  const { release, cache, files, run } = install();
  expect(await run()).toBe("old false");
  expect(files().map((file) => statSync(file).size)).toEqual([0, 0]);
  expect([await run(), await run()]).toEqual(["old false", "old true"]);

  // V8 tells sources apart only by their length.
  release("new");
  expect([await run(), await run()]).toEqual(["new false", "new true"]);

  for (const file of files()) writeFileSync(file, readFileSync(file).fill(7, 100, 140));
  expect([await run(), await run()]).toEqual(["new false", "new true"]);
  expect(files()).toHaveLength(2);

  if (process.platform === "win32") return;
  for (const file of files()) chmodSync(file, 0o666);
  expect(await run()).toBe("new false");
  chmodSync(cache, 0o777);
  expect(await run()).toBe("new false");
});

test("the command runs with no cache if that is turned off, or cannot be made", async () => {
  const { cache, run } = install();
  vi.stubEnv("NODE_DISABLE_COMPILE_CACHE", "1");
  expect([await run(), existsSync(cache)]).toEqual(["old false", false]);
  vi.stubEnv("NODE_DISABLE_COMPILE_CACHE", "");
  writeFileSync(cache, "");
  expect(await run()).toBe("old false");
});

test("nothing is compiled for a disk that cannot take it", async () => {
  const { files, run } = install();
  await run();
  const preload = join(scratchFolder(), "preload.cjs");
  const spy = 'require("node:v8").setFlagsFromString = () => console.log("compiling");';
  writeFileSync(preload, `${spy} require("node:fs").writeFileSync = () => { throw new Error("ENOSPC"); };`);
  expect([await run("--require", preload), files().length]).toEqual(["old false", 2]);
  writeFileSync(preload, spy);
  expect(await run("--require", preload)).toContain("compiling");
});
