import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import type { TableSchema } from "../metadata/table-schema.ts";
import type { Table } from "../table/table.ts";
import { BUCKETS, FILES, MANIFESTS, PARTITIONS, TABLE_INDEXES } from "./file-tables.ts";
import { BRANCHES, CONSUMERS, SNAPSHOTS, TAGS } from "./history-tables.ts";
import { AUDIT_LOG, READ_OPTIMIZED, ROW_TRACKING } from "./row-tables.ts";
import { OPTIONS, SCHEMAS } from "./schema-tables.ts";
import type { SystemTable, SystemTableOf } from "./system-table.ts";

const TABLES: ReadonlyMap<string, SystemTableOf> = new Map([
  ["audit_log", AUDIT_LOG],
  ["branches", BRANCHES],
  ["buckets", BUCKETS],
  ["consumers", CONSUMERS],
  ["files", FILES],
  ["manifests", MANIFESTS],
  ["options", OPTIONS],
  ["partitions", PARTITIONS],
  ["ro", READ_OPTIMIZED],
  ["row_tracking", ROW_TRACKING],
  ["schemas", SCHEMAS],
  ["snapshots", SNAPSHOTS],
  ["table_indexes", TABLE_INDEXES],
  ["tags", TAGS],
]);

/** Java's others, each with what comes nearest. */
const REFUSED: ReadonlyMap<string, string> = new Map([
  ["aggregation_fields", "$options has each column's function."],
  ["binlog", "The table's changes have each update's rows before and after."],
  ["file_indexes", "$options names the indexed columns."],
  ["file_key_ranges", "$files has min_key and max_key."],
  ["statistics", "$files has each file's statistics."],
]);

/** Whether Java has a system table of this name, in any case. */
export function isSystemName(name: string): boolean {
  return TABLES.has(name.toLowerCase()) || REFUSED.has(name.toLowerCase());
}

export function openSystemTable(table: Table, given: string, opening: TableSchema): SystemTable {
  const name = given.toLowerCase();
  const open = TABLES.get(name);
  if (open) return open(table, name, opening);
  throw unsupported(`The system table $${name} is not supported. ${REFUSED.get(name)}`);
}

export function noSuchSystemTable(name: string, file: string): PaimonScanError {
  const known = [...TABLES.keys()].map((one) => `$${one}`);
  const problem = `There is no system table ${JSON.stringify(`$${name}`)}.${suggestNames(`$${name}`, known)}`;
  const message = `${problem} These are read: ${known.join(", ")}. A branch is $branch_NAME.`;
  return new PaimonScanError("NOT_FOUND", message, { file });
}
