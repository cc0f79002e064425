import { createRequire, Module } from "node:module";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { errorToWire } from "@paimon-scan/base/error-wire";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { onMessage } from "@paimon-scan/base/threads";
import type { RecordBatch } from "apache-arrow";
import { invalidArgument } from "../api/arguments.ts";
import { asError, functionFailure } from "./failure.ts";
import { pack } from "./plain-data.ts";
import { type FunctionReply, type FunctionRequest, outputSent, type ThreadSetup } from "./protocol.ts";

type UserFunction = (batch: RecordBatch, args: unknown) => unknown;

/** All that a function's thread does. Whatever the module leaves uncaught ends the thread, and its worker hears why. */
export async function serveFunction({ functionModule, port }: ThreadSetup): Promise<void> {
  await loadOneArrow();
  const { arrowBatch, arrowSchema } = await import("../results/arrow.ts");
  let run: UserFunction;
  try {
    run = await loadFunction(functionModule);
  } catch (error) {
    await outputSent();
    port.postMessage({ unusable: errorToWire(error) } satisfies FunctionReply);
    port.ref();
    return;
  }
  let current: NonNullable<FunctionRequest["read"]>;
  onMessage(port, async ({ id, batch, read = current }: FunctionRequest) => {
    current = read;
    let reply: FunctionReply;
    try {
      reply = { id, packed: await packedResult(run, arrowBatch(arrowSchema(read.fields), batch), read.args) };
    } catch (error) {
      reply = { id, error: errorToWire(error) };
    }
    // A rejection that the call has left unhandled comes to light first.
    await setImmediate();
    await outputSent();
    port.postMessage(reply, "packed" in reply ? [reply.packed.buffer as ArrayBuffer] : []);
  });
}

/**
 * apache-arrow has one build for `import` and one for `require`, and each writes broken IPC from the other's batches.
 * In this thread both give the same one, so the batches suit either kind of module.
 */
async function loadOneArrow(): Promise<void> {
  const { cache, resolve } = createRequire(import.meta.url);
  const path = resolve("apache-arrow");
  // By its file, since Deno would resolve the name as for `require` in this script.
  const exports = await import(pathToFileURL(path.replace(/\.js$/, ".mjs")).href);
  cache[path] = Object.assign(new Module(path), { exports, loaded: true });
}

async function packedResult(run: UserFunction, batch: RecordBatch, args: unknown): Promise<Uint8Array> {
  let result: unknown;
  try {
    result = await run(batch, args);
  } catch (error) {
    throw functionFailure(error);
  }
  return pack(result, "The function's result");
}

async function loadFunction(url: string): Promise<UserFunction> {
  const path = fileURLToPath(url);
  const module = await import(url).catch((thrown) => {
    const cause = asError(thrown);
    throw new PaimonScanError("INVALID_ARGUMENT", `The module ${path} cannot be loaded: ${cause}`, { cause });
  });
  // An ES module that was compiled to CommonJS has its default export inside `module.exports`.
  const found = [module.default, module.default?.default].find((value) => typeof value === "function");
  if (found) return found;
  const names = Object.keys(module).filter((name) => !["default", "module.exports", "__esModule"].includes(name));
  const others = names.length > 0 ? ` It exports ${names.join(", ")}.` : "";
  throw invalidArgument(`The module ${path} must have a function as its default export or module.exports.${others}`);
}
