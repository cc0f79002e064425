import { existsSync, readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SCRIPT = fileURLToPath(import.meta.url);
const inPackages = (path) => fileURLToPath(new URL(`../packages/${path}`, import.meta.url));

/** Each module lies beside the code that loads it. */
export const KERNEL_MODULES = [
  { sources: inPackages("reader/assembly"), file: inPackages("reader/src/kernels/kernels.wasm") },
  { sources: inPackages("runtime/assembly"), file: inPackages("runtime/src/sinks/encoders.wasm") },
];

// The kernels allocate nothing and check their own bounds, so they need no runtime.
const FLAGS = [
  "-O3",
  "--debug",
  "--enable",
  "simd",
  "--runtime",
  "stub",
  "--noAssert",
  "--use",
  "abort=",
  "--initialMemory",
  "1",
];

function isFresh({ sources, file }) {
  if (!existsSync(file)) return false;
  const inputs = [SCRIPT, ...readdirSync(sources).map((name) => join(sources, name))];
  return inputs.every((input) => statSync(input).mtimeMs < statSync(file).mtimeMs);
}

/** Compiles the AssemblyScript kernels, unless they are up to date. */
export async function buildKernels() {
  for (const { sources, file } of KERNEL_MODULES.filter((module) => !isFresh(module))) {
    const { main } = await import("assemblyscript/asc");
    const draft = `${file}.${process.pid}.wasm`;
    const { error, stderr } = await main([join(sources, "index.ts"), "--outFile", draft, ...FLAGS]);
    if (error) throw new Error(`The kernels do not compile:\n${stderr.toString()}`, { cause: error });
    renameSync(draft, file);
  }
}

/** For vitest's `globalSetup`. */
export const setup = buildKernels;

if (process.argv[1] === SCRIPT) await buildKernels();
