// Compiling is a third of a short command's time, and each worker does it again. So the command keeps V8's bytecode in
// the temporary folder. Node's own cache does the same from 22.1 on, but only for the functions that one run has called.
//
// A cache file is a checksum of the source and the bytecode, and then the bytecode. V8 checks neither.

import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import zlib from "node:zlib";

type Bundle = "command.cjs" | "worker.cjs";

const CHECKSUM_BYTES = 4;
const WRITABLE_BY_OTHERS = 0o022;
/** Windows has none, and gives each user a temporary folder. */
const USER = process.geteuid?.();
const FOLDER = join(tmpdir(), `paimon-scan-compile-cache-${USER ?? "user"}`);
const IS_ON =
  !process.env.NODE_DISABLE_COMPILE_CACHE &&
  !process.env.NODE_V8_COVERAGE &&
  !("bun" in process.versions || "deno" in process.versions) &&
  "crc32" in zlib;
/** It stands for V8's version and flags. */
const V8_TAG = IS_ON ? cachedDataVersionTag() : 0;

/** Runs a bundle that lies beside this one, as `require` would. */
export function runCompiled(bundle: Bundle): { exports: unknown; wasCached: boolean } {
  const path = join(__dirname, bundle);
  const script = IS_ON ? cachedScript(path) : undefined;
  if (!script) return { exports: require(path), wasCached: false };
  // A script that Node has not loaded cannot use `import()`, so the build has the bundles ask their module.
  const module = { exports: {}, importModule: (name: string) => import(name) };
  script.runInThisContext()(module.exports, require, module, path, __dirname);
  return { exports: module.exports, wasCached: true };
}

export function hasCacheFile(bundle: Bundle): boolean {
  return Boolean(fs.statSync(cacheFileOf(join(__dirname, bundle)), { throwIfNoEntry: false })?.size);
}

/** It takes longer than a run saves, so the first run only leaves a mark: in a container, it may be the only one. */
export function saveCompiled(bundles: readonly Bundle[]): void {
  if (!IS_ON) return;
  try {
    fs.mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    if (!isOurs(fs.lstatSync(FOLDER))) return;
    for (const path of bundles.map((bundle) => join(__dirname, bundle))) {
      const file = cacheFileOf(path);
      // Others may be reading it, or saving it too.
      const draft = `${file}.${process.pid}`;
      try {
        const isMarked = fs.existsSync(file);
        // On a full or read-only disk, every run would compile for nothing. So this fails first.
        fs.writeFileSync(draft, Buffer.alloc(isMarked ? fs.statSync(path).size : 0), { mode: 0o600 });
        if (isMarked) fs.writeFileSync(draft, compiled(path));
        fs.renameSync(draft, file);
      } finally {
        fs.rmSync(draft, { force: true });
      }
    }
  } catch {
    // The command works without.
  }
}

function cachedScript(path: string): Script | undefined {
  const saved = readIfOurs(cacheFileOf(path));
  if (!saved || saved.length <= CHECKSUM_BYTES) return undefined;
  const [source, cachedData] = [fs.readFileSync(path), saved.subarray(CHECKSUM_BYTES)];
  if (saved.readUInt32LE() !== checksumOf(source, cachedData)) return undefined;
  const script = scriptOf(source, path, cachedData);
  return script.cachedDataRejected ? undefined : script;
}

/** Bytecode is code, so nobody else may have been able to write it. */
function readIfOurs(file: string): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    if (!isOurs(fs.lstatSync(FOLDER))) return undefined;
    descriptor = fs.openSync(file, "r");
    return isOurs(fs.fstatSync(descriptor)) ? fs.readFileSync(descriptor) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

function isOurs(stats: fs.Stats): boolean {
  return !stats.isSymbolicLink() && (USER === undefined || (stats.uid === USER && !(stats.mode & WRITABLE_BY_OTHERS)));
}

/** Of every function, so that one cache serves every command and every kind of table. */
function compiled(path: string): Buffer {
  const source = fs.readFileSync(path);
  setFlagsFromString("--no-lazy");
  const script = scriptOf(source, path);
  setFlagsFromString("--lazy");
  const bytecode = script.createCachedData();
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32LE(checksumOf(source, bytecode));
  return Buffer.concat([checksum, bytecode]);
}

function scriptOf(source: Buffer, filename: string, cachedData?: Buffer): Script {
  const code = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
  return new Script(code, { filename, cachedData });
}

function checksumOf(source: Buffer, bytecode: Buffer): number {
  return zlib.crc32(bytecode, zlib.crc32(source));
}

/** One for each installation and kind of Node, so that a new release replaces the last. */
function cacheFileOf(path: string): string {
  return join(FOLDER, `${zlib.crc32(path).toString(16)}-${process.version}-${process.arch}-${V8_TAG.toString(16)}`);
}
