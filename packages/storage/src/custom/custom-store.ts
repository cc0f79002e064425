import { untilAborted } from "@paimon-scan/base/abort";
import { copyBytes } from "@paimon-scan/base/bytes";
import { type ErrorCode, messageOf, PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import type { Store, StoreEntry } from "../store.ts";

const METHODS = ["read", "readInto", "size", "list"] as const;
const STORE_CODES: readonly ErrorCode[] = [
  "NOT_FOUND",
  "FORBIDDEN",
  "THROTTLED",
  "TIMED_OUT",
  "UNAVAILABLE",
  "CORRUPT",
];

/** Holds a caller's store to the contract: typed errors, well-formed results, prompt aborts and no late writes. */
export function checkedStore(scheme: string, store: Store): Store {
  if (!/^[a-z][a-z0-9+.-]+$/i.test(scheme)) {
    const message = `A store's key must be a URL scheme such as "mem", not ${JSON.stringify(scheme)}.`;
    throw new PaimonScanError("INVALID_ARGUMENT", message);
  }
  const missing = METHODS.find((method) => typeof store?.[method] !== "function");
  if (missing) throw new PaimonScanError("INVALID_ARGUMENT", `The store for ${scheme}:// has no ${missing}() method.`);
  return {
    async read(path, signal) {
      const bytes = await guard(path, signal, () => store.read(path, signal));
      if (!(bytes instanceof Uint8Array)) throw badResult(path, "read", "a Uint8Array");
      return bytes;
    },
    async readInto(path, offset, target, signal) {
      // The store gets memory of its own, because it may go on writing after an abort.
      const scratch = new Uint8Array(target.length);
      const result: unknown = await guard(path, signal, () => store.readInto(path, offset, scratch, signal));
      if (scratch.length !== target.length || !reportsFull(result, scratch)) {
        throw badResult(path, "readInto", "nothing, having filled all of its target");
      }
      copyBytes(scratch, target, 0);
    },
    async size(path, signal) {
      const size = await guard(path, signal, () => store.size(path, signal));
      if (!Number.isSafeInteger(size) || size < 0) throw badResult(path, "size", "a whole number of bytes");
      return size;
    },
    async list(path, signal) {
      const entries = await guard(path, signal, () => store.list(path, signal));
      if (!Array.isArray(entries) || !entries.every(isEntry)) {
        throw badResult(path, "list", "an array of { name, isDirectory }, with no slash in a name");
      }
      return entries.map(({ name, isDirectory }) => ({ name, isDirectory }));
    },
  };
}

/** Catches the two easy slips: returning the bytes instead of writing them, and passing on a short read's count. */
function reportsFull(result: unknown, target: Uint8Array): boolean {
  if (ArrayBuffer.isView(result)) return result.buffer === target.buffer && result.byteLength === target.length;
  const count = typeof result === "object" && result !== null && "bytesRead" in result ? result.bytesRead : result;
  return !(result instanceof ArrayBuffer) && (typeof count !== "number" || count === target.length);
}

function isEntry(entry: Partial<StoreEntry> | null): boolean {
  return (
    typeof entry?.name === "string" && /^(?!\.\.?$)[^/]+$/.test(entry.name) && typeof entry.isDirectory === "boolean"
  );
}

function badResult(file: string, method: string, expected: string): PaimonScanError {
  return new PaimonScanError("IO_ERROR", `A custom store's ${method}() must resolve to ${expected}.`, { file });
}

async function guard<T>(path: string, signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
  throwIfAborted(signal);
  try {
    return await untilAborted(Promise.resolve(call()), signal);
  } catch (error) {
    throwIfAborted(signal);
    throw translate(error, path);
  }
}

function translate(cause: unknown, file: string): PaimonScanError {
  if (cause instanceof PaimonScanError && cause.file !== undefined) return cause;
  const given = (cause as { code?: unknown } | null | undefined)?.code;
  const code = given === "ENOENT" ? "NOT_FOUND" : (STORE_CODES.find((known) => known === given) ?? "IO_ERROR");
  return new PaimonScanError(code, messageOf(cause), { file, cause });
}
