import { PaimonScanError } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";
import { localPathOf, normalizeLocation } from "@paimon-scan/storage/paths";
import { checkName } from "../table/metadata-files.ts";
import { orElse } from "./folders.ts";

export interface TableName {
  database: string;
  table: string;
}

export interface TablePlace {
  /** The table's folder, as a store path. */
  location: string;
  backend: BackendDescriptor;
}

/** What names tables: a warehouse's folders, a REST catalog or a Hive metastore. Listings are sorted. */
export interface Catalog {
  databases(signal: AbortSignal): Promise<string[]>;
  tables(database: string, signal: AbortSignal): Promise<string[]>;
  locate(name: TableName, signal: AbortSignal): Promise<TablePlace>;
}

/** Paimon's way to name a table's branch: `orders$branch_audit`. */
export const BRANCH_INFIX = "$branch_";

/** Takes `database.table`. A part with a dot in it goes in backticks. */
export function parseTableName(name: string): TableName {
  const [, database, table] = /^(`[^`]+`|[^.`]+)\.(`[^`]+`|[^`]+)$/.exec(name) ?? [];
  if (table === undefined) {
    throw new PaimonScanError("INVALID_ARGUMENT", `Name a table as database.table, not as ${JSON.stringify(name)}.`);
  }
  return { database: database.replaceAll("`", ""), table: table.replaceAll("`", "") };
}

export function withoutBranch({ database, table }: TableName): TableName & { branch: string | undefined } {
  const at = table.indexOf(BRANCH_INFIX);
  if (at < 1) return { database, table, branch: undefined };
  return {
    database,
    table: table.slice(0, at),
    branch: checkName("branch", table.slice(at + BRANCH_INFIX.length).trim()),
  };
}

/** A service spells a path as Hadoop does, with no URL encoding. */
export function locationOf(servedPath: string): string {
  return normalizeLocation(localPathOf(servedPath));
}

export function noSuchDatabase(database: string, known: readonly string[], file: string): PaimonScanError {
  const message = `The warehouse has no database ${JSON.stringify(database)}.${suggestNames(database, known)}`;
  return new PaimonScanError("NOT_FOUND", message, { file });
}

/** For a service that has denied all knowledge of the table. */
export async function noSuchTable(
  catalog: Catalog,
  name: TableName,
  file: string,
  signal: AbortSignal,
): Promise<PaimonScanError> {
  const { database, table } = name;
  const tables = await orElse(catalog.tables(database, signal), undefined);
  const advice = tables
    ? suggestNames(table, tables)
    : suggestNames(database, await orElse(catalog.databases(signal), []));
  const message = `The catalog has no table ${JSON.stringify(`${database}.${table}`)}.${advice}`;
  return new PaimonScanError("NOT_FOUND", message, { file });
}
