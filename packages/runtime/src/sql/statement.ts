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
  cte_map?: { map: { key: string }[] };
  cte_name?: string;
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

/** Each table once. */
export function tablesNamed({ error, statements = [] }: Parsed): TableName[] {
  if (error) {
    throw invalidArgument(
      "Only a query that reads is allowed: SELECT, FROM, WITH, VALUES, DESCRIBE, SUMMARIZE, or a PIVOT that lists its values with IN.",
    );
  }
  if (statements.length !== 1) throw invalidArgument(`Give one SQL statement, not ${statements.length}.`);
  const names = new Map<string, TableName>();
  const visit = (node: Syntax, outer: readonly string[]): void => {
    const own = [...(node.cte_map?.map.map(({ key }) => key) ?? []), ...(node.cte_name ? [node.cte_name] : [])];
    const ctes = own.length > 0 ? [...outer, ...own.map(folded)] : outer;
    checkAllowed(node);
    const name = node.type === "BASE_TABLE" ? nameOf(node) : undefined;
    if (name && (name.database !== undefined || !ctes.includes(folded(name.table)))) {
      names.set(JSON.stringify(name), name);
    }
    for (const child of Object.values(node)) if (typeof child === "object" && child) visit(child, ctes);
  };
  visit(statements[0].node, []);
  return [...names.values()];
}

function nameOf({ qualified_name }: Syntax): TableName {
  const path = qualified_name?.path ?? [];
  if (path.length > 2) throw invalidArgument(`Name a table as database.table, not as ${path.join(".")}.`);
  return { database: path.at(-2), table: path[path.length - 1] };
}

function checkAllowed(node: Syntax): void {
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
