// DuckDB's C interface, which its Node package wraps. Only that lets whole vectors be copied.
import { createRequire } from "node:module";
import type * as Bindings from "@duckdb/node-bindings";
import { messageOf, PaimonScanError, unsupported } from "@paimon-scan/base/errors";

const PEER = "@duckdb/node-api";

export type { Bindings };

/** Set by `loadDuckDb`. */
export let duck: typeof Bindings;

export function loadDuckDb(): void {
  const install = `npm install ${PEER}`;
  try {
    duck ??= createRequire(peerPath())("@duckdb/node-bindings");
  } catch (cause) {
    const problem = isInstalled() ? `did not load (${messageOf(cause).split("\n")[0]})` : "is not installed";
    throw unsupported(`SQL needs DuckDB, which ${problem}. Install it beside paimon-scan: ${install}`, { cause });
  }
  const version = duck.library_version();
  if (!version.startsWith("v2.")) throw unsupported(`SQL needs DuckDB 2, not ${version}. Run: ${install}@2`);
}

function peerPath(): string {
  return createRequire(import.meta.url).resolve(PEER);
}

function isInstalled(): boolean {
  try {
    return Boolean(peerPath());
  } catch {
    return false;
  }
}

/** Slow to load, and needed only to spell the values of unusual types. */
export function duckDbWrappers(): typeof import("@duckdb/node-api") {
  return createRequire(import.meta.url)(PEER);
}

/** DuckDB names the kind of an error only in its message. Most kinds are a fault of the query. */
export function fromDuckDb(error: unknown): PaimonScanError {
  if (error instanceof PaimonScanError) return error;
  const message = messageOf(error)
    .replace(/^\t/gm, "  ")
    .replace(/\s+Please try installing and loading.*/s, " No extension is loaded here.");
  if (message.startsWith("Out of Memory Error")) {
    const advice = "Raise memory-limit, or use fewer workers.";
    return new PaimonScanError("LIMIT_EXCEEDED", `${message.split("\n")[0]} ${advice}`, { option: "memory-limit" });
  }
  if (message.startsWith("IO Error")) return new PaimonScanError("IO_ERROR", message);
  const isOfQuery = /^(?!INTERNAL|FATAL)[A-Za-z ]+ Error: /.test(message);
  return new PaimonScanError(isOfQuery ? "INVALID_ARGUMENT" : "INTERNAL", message, isOfQuery ? {} : { cause: error });
}

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Where a table's view goes. `memory` and `temp` are catalogs of DuckDB's own, so those names look in their `main`. */
export function schemaOf(database: string | undefined): string {
  return database === undefined || ["memory", "temp"].includes(folded(database)) ? "main" : database;
}

/** DuckDB ignores the case of ASCII letters alone. */
export function folded(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
