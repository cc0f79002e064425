import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { buildSync } from "esbuild";
import { javaClasspath } from "../../../interop/java/build.ts";
import { BENCH, CACHE, ROOT } from "../paths.ts";

export function run(command: string, args: string[], cwd = BENCH): void {
  execFileSync(command, args, { cwd, stdio: ["ignore", 2, 2] });
}

/** Runs `install` unless `folder` was already made from these very input files. */
function ensure(folder: string, inputs: string[], install: () => void): void {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(readFileSync(input));
  const digest = hash.digest("hex");
  const stamp = join(folder, ".made-from");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  console.error(`Setting up ${folder}`);
  install();
  writeFileSync(stamp, digest);
}

/** pypaimon pins an old pyarrow, so it has an environment to itself. */
export function python(environment: "engines" | "pypaimon"): string {
  const folder = join(CACHE, `venv-${environment}`);
  const requirements = join(BENCH, `python/requirements-${environment}.txt`);
  const interpreter = join(folder, "bin/python");
  ensure(folder, [requirements], () => {
    if (!existsSync(interpreter)) run("python3", ["-m", "venv", folder]);
    run(interpreter, ["-m", "pip", "install", "--quiet", "--requirement", requirements]);
  });
  return interpreter;
}

/** Node 20 has no zstd of its own, and the floors need one on any release. */
export function installZstdNapi(): void {
  if (!existsSync(join(ROOT, "node_modules/zstd-napi"))) run("npm", ["run", "zstd-napi"], ROOT);
}

export function installNodePeers(): void {
  ensure(join(BENCH, "node_modules"), [join(BENCH, "package-lock.json")], () =>
    run("npm", ["ci", "--prefix", BENCH, "--no-audit", "--no-fund"]),
  );
}

/** The command line that runs one of our Java programs. */
export function java(main: string, plugins: string[] = []): string[] {
  const classes = join(BENCH, "dist/classes");
  const sources = readdirSync(join(BENCH, "java/bench")).map((name) => join(BENCH, "java/bench", name));
  const libraries = javaClasspath("2.1.0");
  ensure(classes, sources, () => run("javac", ["-proc:none", "-d", classes, "-cp", libraries, ...sources]));
  return [
    "java",
    "-Xmx6g",
    "-XX:+UseParallelGC",
    "-cp",
    [classes, libraries, ...plugins].join(delimiter),
    `bench.${main}`,
  ];
}

/** Bundles a Node runner, so that no TypeScript loader shows in its memory or its profile. */
export function nodeRunner(name: string): string {
  const outfile = join(BENCH, `dist/${name}.js`);
  const entryPoints = [join(BENCH, `src/runners/${name}.ts`)];
  buildSync({ entryPoints, outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  return outfile;
}

export function buildProduct(): string {
  run("npm", ["run", "--silent", "build"], ROOT);
  return join(ROOT, "dist");
}
