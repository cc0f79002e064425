import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildKernels, KERNEL_MODULES } from "./build-kernels.mjs";
import { buildTypes } from "./build-types.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const DIST = join(ROOT, "dist");

const ES_MODULE = { format: "esm" };

/** The command and the threads start sooner with less to parse, and without Node's loader of ES modules. */
const COMMON_JS = {
  format: "cjs",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  banner: { js: '"use strict";const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
  define: { "import.meta.url": "moduleUrl" },
};

/** A second copy of the class would fail `instanceof`. */
const errorClassFromLibrary = {
  name: "error-class-from-library",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/error-class\.ts$/ }, () => ({ path: "./index.js", external: true })),
};

/** One file each: loading many small ones takes longer than parsing what is not used. */
const OUTPUTS = {
  "index.js": ["packages/runtime/src/index.ts", ES_MODULE],
  "bullmq.js": ["packages/runtime/src/bullmq.ts", { ...ES_MODULE, plugins: [errorClassFromLibrary] }],
  "cli.cjs": ["packages/runtime/src/cli/cli-entry.ts", COMMON_JS],
  "worker.cjs": ["packages/runtime/src/worker/worker-entry.ts", COMMON_JS],
  "sql.cjs": ["packages/runtime/src/sql/thread-entry.ts", COMMON_JS],
  "actor.cjs": ["packages/cache-actor/src/actor/actor-entry.ts", COMMON_JS],
};

/** Bundles the private workspaces into one flat folder, where threads and kernels are found beside each other. */
export async function bundle() {
  await buildKernels();
  mkdirSync(DIST, { recursive: true });
  for (const { file } of KERNEL_MODULES) publish(basename(file), readFileSync(file));
  // p-map is bundled: it is an ES module, which the threads cannot require.
  publish("p-map.license", readFileSync(join(createRequire(import.meta.url).resolve("p-map"), "../license")));
  const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json")));
  for (const [name, [entry, settings]] of Object.entries(OUTPUTS)) {
    const { outputFiles } = await build({
      absWorkingDir: ROOT,
      entryPoints: [entry],
      bundle: true,
      write: false,
      platform: "node",
      target: "node20.19",
      external: Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }),
      logLevel: "warning",
      ...settings,
    });
    publish(name, outputFiles[0].contents);
  }
}

/** In one step, since a running program may be starting a thread from the file. */
function publish(name, bytes) {
  const draft = join(DIST, `.${name}.${process.pid}`);
  writeFileSync(draft, bytes, { mode: name === "cli.cjs" ? 0o755 : 0o644 });
  renameSync(draft, join(DIST, name));
}

/** For vitest's `globalSetup`: threads need JavaScript to start from. */
export const setup = bundle;

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await bundle();
  if (process.argv.includes("--types")) buildTypes();
}
