import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { scratchFolder } from "./scratch.ts";

/** A folder with the files of dist/, for a test to tamper with. It finds the dependencies. */
export function copyOfBuild(): string {
  const folder = scratchFolder();
  const piscina = dirname(dirname(createRequire(import.meta.url).resolve("piscina")));
  cpSync(new URL("../../dist", import.meta.url), folder, { recursive: true });
  symlinkSync(dirname(piscina), join(folder, "node_modules"), "junction");
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}
