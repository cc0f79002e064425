// Reads DuckDB's syntax tree of a query: which tables it names, and whether it does anything but read them.
import { unsupported } from "@paimon-scan/base/errors";
import { invalidArgument } from "../api/arguments.ts";
import { folded } from "./duckdb.ts";
import type { TableName } from "./protocol.ts";

/** The parts that we look at of any node that `json_serialize_sql` gives. */
export interface Syntax {
  type?: string;
  class?: string;
  qualified_name?: { path: string[] };
  cte_map?: { map: { key: string; value: Syntax }[] };
  cte_name?: string;
  offset?: Syntax;
  at_clause?: Syntax;
  query?: Syntax;
  function?: Syntax;
  function_name?: string;
  arguments?: { expression: Syntax }[];
  column_names?: string[];
  literal?: { kind: string; text: string };
  select_list?: Syntax[];
  children?: Syntax[];
  child?: Syntax;
  left?: Syntax;
  right?: Syntax;
  input?: Syntax;
  lower?: Syntax;
  upper?: Syntax;
}

export interface Parsed {
  error: boolean;
  error_type?: string;
  statements?: { node: Syntax }[];
}

/** The others read files, change settings, or run SQL that this tree does not show. */
const TABLE_FUNCTIONS = ["range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"];
const ONLY_READING =
  "Only a query that reads is allowed: SELECT, FROM, WITH, VALUES, DESCRIBE, SUMMARIZE, or a PIVOT that lists its values with IN.";

/** Each table once. */
export function tablesNamed({ error, statements = [] }: Parsed): TableName[] {
  if (error) throw invalidArgument(ONLY_READING);
  if (statements.length !== 1) throw invalidArgument(`Give one SQL statement, not ${statements.length}.`);
  const names = new Map<string, TableName>();
  for (const [node, ctes] of nodesOf(statements[0].node, [])) {
    checkAllowed(node);
    const name = node.type === "BASE_TABLE" ? nameOf(node) : undefined;
    if (name && !isCte(name, ctes)) names.set(JSON.stringify(name), name);
  }
  return [...names.values()];
}

/** A plan shows no OFFSET that is worked out only as the query runs. */
export function hasComputedOffset({ statements = [] }: Parsed): boolean {
  return nodesOf(statements[0].node, []).some(
    ([{ offset }]) => offset?.class !== undefined && offset.class !== "CONSTANT" && offset.class !== "PARAMETER",
  );
}

type Scoped = [node: Syntax, ctes: readonly string[]];

/** Every node, with the CTEs that it can see. A CTE sees those before it, and itself only in its recursive term. */
function nodesOf(node: Syntax, outer: readonly string[], found: Scoped[] = []): Scoped[] {
  let ctes = outer;
  for (const { key, value } of node.cte_map?.map ?? []) {
    nodesOf(value, ctes, found);
    ctes = [...ctes, folded(key)];
  }
  found.push([node, ctes]);
  for (const [key, child] of Object.entries(node)) {
    if (typeof child !== "object" || !child || key === "cte_map") continue;
    nodesOf(child, key === "right" && node.cte_name ? [...ctes, folded(node.cte_name)] : ctes, found);
  }
  return found;
}

/** `recurring.name` is all that a recursive CTE has found so far. */
function isCte({ database = "recurring", table }: TableName, ctes: readonly string[]): boolean {
  return folded(database) === "recurring" && ctes.includes(folded(table));
}

function nameOf({ qualified_name }: Syntax): TableName {
  const path = qualified_name?.path ?? [];
  if (path.length > 2) throw invalidArgument(`Name a table as database.table, not as ${path.join(".")}.`);
  return { database: path.at(-2), table: path[path.length - 1] };
}

function checkAllowed(node: Syntax): void {
  // A CTE may be an INSERT, an UPDATE, a DELETE or a COPY.
  if (/_QUERY_NODE$/.test(node.type ?? "")) throw invalidArgument(ONLY_READING);
  if (node.at_clause) {
    throw unsupported("AT is not supported. The options scan.snapshot-id and scan.tag-name choose an older state.");
  }
  if (node.type === "SHOW_REF" && !node.query) {
    throw invalidArgument("SHOW is not supported. List tables with paimon-scan tables, or catalog.tables().");
  }
  const called = node.type === "TABLE_FUNCTION" ? folded(node.function?.function_name ?? "") : undefined;
  if (called === undefined || TABLE_FUNCTIONS.includes(called)) return;
  const advice = /parquet|orc|paimon/.test(called)
    ? "The command reads a file or a table by its quoted path: FROM 'data.parquet'."
    : `These are: ${TABLE_FUNCTIONS.join(", ")}.`;
  throw invalidArgument(`The table function ${called} is not allowed. ${advice}`);
}
