import { statSync } from "node:fs";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { normalizeLocation, schemeOf } from "@paimon-scan/storage/paths";
import { invalidArgument } from "../api/arguments.ts";
import type { DataFileImpl } from "../api/data-file.ts";
import type { TableImpl } from "../api/table.ts";
import type { Invocation } from "./command.ts";

const TABLE_NAME = /^[^./\\]+\.[^./\\]+$/;

/** Opens what the first operand names: a table or a single file. */
export function openTarget(invocation: Invocation): Promise<TableImpl | DataFileImpl> {
  const { args, runtime, signal } = invocation;
  return namesFile(invocation) ? runtime.openFile(args.positionals[0], { signal }) : openTable(invocation);
}

export async function openTable(invocation: Invocation): Promise<TableImpl> {
  const { args, runtime, signal } = invocation;
  const [name] = args.positionals;
  const warehouse = args.text("warehouse");
  if (warehouse !== undefined) return runtime.openCatalog(warehouse).openTable(name, { signal });
  if (!namesFile(invocation)) return runtime.openTable(name, { signal }).catch((error) => adviseWarehouse(error, name));
  throw invalidArgument(`This command needs a table, and ${normalizeLocation(name)} is a single file.`);
}

function adviseWarehouse(error: unknown, name: string): never {
  if (!(error instanceof PaimonScanError) || error.code !== "NOT_FOUND" || !TABLE_NAME.test(name)) throw error;
  const message = `${error.message} To name a table as db.table, add --warehouse PATH.`;
  throw new PaimonScanError("NOT_FOUND", message, { cause: error });
}

function namesFile({ args }: Invocation): boolean {
  return !args.has("warehouse") && isFile(normalizeLocation(args.positionals[0]));
}

/** As against a table's folder. */
export function isFile(path: string): boolean {
  const scheme = schemeOf(path);
  const looksLikeFile = scheme === "http" || scheme === "https" || ["parquet", "orc"].includes(extensionOf(path));
  if (scheme !== "file") return looksLikeFile;
  try {
    return !statSync(path).isDirectory();
  } catch {
    // Opening it will say why it cannot be reached.
    return looksLikeFile;
  }
}
