import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildKernels, KERNEL_MODULES } from "./build-kernels.mjs";
import { buildTypes } from "./build-types.mjs";
import { publish } from "./publish.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const DIST = join(ROOT, "dist");

/** Less to parse. Names stay, for stack traces. */
const COMPACT = { minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };

const ES_MODULE = { format: "esm", ...COMPACT };

/** The command and the threads start sooner without Node's loader of ES modules. */
const COMMON_JS = {
  format: "cjs",
  ...COMPACT,
  banner: { js: '"use strict";const __moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
  define: { "import.meta.url": "__moduleUrl" },
};

/** Jest's default settings allow no `import()`. */
const REQUIRED_FORM = { ...COMMON_JS, supported: { "dynamic-import": false } };

/** Both forms of the library take what shared.ts exports from one file. */
const sharedModules = {
  name: "shared-modules",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/(error-class|shared)\.ts$/ }, () => ({ path: "./shared.cjs", external: true })),
};

const bothForms = (name) => {
  const entry = `packages/runtime/src/${name}.ts`;
  return {
    [`${name}.js`]: [entry, { ...ES_MODULE, plugins: [sharedModules] }],
    [`${name}.cjs`]: [entry, { ...REQUIRED_FORM, plugins: [sharedModules] }],
  };
};

const THREADS = {
  "worker.cjs": ["packages/runtime/src/worker/worker-entry.ts", COMMON_JS],
  "sql.cjs": ["packages/runtime/src/sql/thread-entry.ts", COMMON_JS],
  "actor.cjs": ["packages/cache-actor/src/actor/actor-entry.ts", COMMON_JS],
};

/** One file each: loading many small ones takes longer than parsing what is not used. */
const OUTPUTS = {
  "shared.cjs": [
    "packages/runtime/src/shared.ts",
    // The footer leads file tracers to `tracedList`.
    { format: "cjs", footer: { js: 'function neverCalled() { require.resolve("./traced.cjs"); }' } },
  ],
  ...bothForms("index"),
  ...bothForms("bullmq"),
  // The first two run command.cjs and worker.cjs from a cache of their bytecode.
  "cli.cjs": ["packages/runtime/src/cli/cli-entry.ts", { format: "cjs" }],
  "cli-worker.cjs": ["packages/runtime/src/cli/worker-entry.ts", { format: "cjs" }],
  "command.cjs": ["packages/runtime/src/cli/command-entry.ts", COMMON_JS],
  ...THREADS,
};

const RUN_FROM_CACHE = ["command.cjs", "worker.cjs"];

/** Code that is run from a cache cannot use `import()`. Whoever runs it so lends it theirs. */
function withLentImport(code, packages) {
  const lent = (call, name) =>
    name.startsWith("node:") || packages.some((known) => `${name}/`.startsWith(`${known}/`))
      ? `(module.importModule?.("${name}") ?? ${call})`
      : call;
  return code.replace(/\bimport\(\s*"([^"]+)"\s*\)/g, lent);
}

/** p-map is an ES module, which the threads cannot require. Finding the others would delay every thread by 13 ms. */
const BUNDLED_LICENSES = {
  "p-map": "license",
  comlink: "LICENSE",
  "fastest-levenshtein": "LICENSE.md",
  "lru-cache": "LICENSE.md",
};

/** File tracers, such as @vercel/nft, follow only the plainest references. So this names all that is loaded late. */
function tracedList(packages) {
  const modules = [...Object.keys(THREADS).map((name) => `./${name}`), ...packages];
  return [
    "// For file tracers to read. It is never run.",
    'const path = require("path");',
    ...KERNEL_MODULES.map(({ file }) => `path.join(__dirname, "${basename(file)}");`),
    // In a try block a package is optional. Both forms, since Node may give either to `require`.
    ...modules.map((name) => `try { require("${name}"); import("${name}"); } catch {}`),
    "",
  ].join("\n");
}

/** Bundles the private workspaces into one flat folder, where threads and kernels are found beside each other. */
export async function bundle() {
  await buildKernels();
  for (const { file } of KERNEL_MODULES) publish(join(DIST, basename(file)), readFileSync(file));
  for (const [name, file] of Object.entries(BUNDLED_LICENSES)) {
    const folders = createRequire(import.meta.url).resolve.paths(name);
    const license = folders.map((folder) => join(folder, name, file)).find(existsSync);
    publish(join(DIST, `${name}.license`), readFileSync(license));
  }
  const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json")));
  const external = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies });
  // Only its own entry needs bullmq.
  publish(join(DIST, "traced.cjs"), tracedList(external.filter((name) => name !== "bullmq")));
  for (const [name, [entry, settings]] of Object.entries(OUTPUTS)) {
    const { outputFiles } = await build({
      absWorkingDir: ROOT,
      entryPoints: [entry],
      bundle: true,
      write: false,
      platform: "node",
      target: "node20.19",
      external,
      logLevel: "warning",
      ...settings,
    });
    const [{ text }] = outputFiles;
    publish(join(DIST, name), Buffer.from(RUN_FROM_CACHE.includes(name) ? withLentImport(text, external) : text));
  }
}

/** For vitest's `globalSetup`: threads need JavaScript to start from. */
export const setup = bundle;

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await bundle();
  if (process.argv.includes("--types")) buildTypes();
}
