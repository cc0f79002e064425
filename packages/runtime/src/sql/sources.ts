// From the names in a query to tables and files, each planned once.

import { isDeepStrictEqual } from "node:util";
import { PaimonScanError } from "@paimon-scan/base/errors";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { Settings } from "@paimon-scan/base/settings";
import type { PlanRequest } from "@paimon-scan/planner/plan";
import { storedRowCount } from "@paimon-scan/planner/row-count";
import type { SystemPlan } from "@paimon-scan/planner/system/system-table";
import { or } from "@paimon-scan/reader/sql/filter";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { normalizeLocation, secretUrlOf } from "@paimon-scan/storage/paths";
import { invalidArgument } from "../api/arguments.ts";
import { describeAt, plannedFile } from "../api/data-file.ts";
import { plannedTable } from "../api/planned-table.ts";
import { parseQuery } from "../api/query.ts";
import type { Planned } from "../api/scan.ts";
import { openedSettings } from "../engine/caller-options.ts";
import type { Engine } from "../engine/engine.ts";
import { isAbsence, type NamedTable, openByName, openByPath, shownLocation } from "../engine/open-table.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import { folded, schemaOf } from "./duckdb.ts";
import type { TableName, Wanted } from "./protocol.ts";
import { obstacleIn } from "./to-vectors.ts";

const DEFAULT_DATABASE = "default";

/** Where a query's tables are. */
export interface Scope {
  engine: Engine;
  settings: Settings;
  warehouse: string | undefined;
  /** Only the command has this: the text that a service passes on must not reach beyond its warehouse. */
  isFile?: ((path: string) => boolean) | undefined;
}

export interface Source {
  location: string;
  kind: "table" | "file";
  options: ReadSettings;
  fields: readonly Field[];
  /** For all the columns that SQL may read. Each of DuckDB's scans reads some of them from this one plan. */
  plan(wanted: Wanted, metrics: Metrics): Promise<Planned & { rowEstimate: number }>;
}

/** One source for each name. DuckDB takes names that differ only in case for one, and so the later ones are absent. */
export async function openSources(
  scope: Scope,
  names: readonly TableName[],
  signal: AbortSignal,
): Promise<(Source | undefined)[]> {
  const sources = await Promise.all(names.map((name) => openSource(scope, name, signal)));
  const keys = names.map(({ database, table }) => folded(JSON.stringify([schemaOf(database), table])));
  return sources.map((source, i) => {
    const first = sources[keys.indexOf(keys[i])];
    if (first.location === source.location) return first === source ? source : undefined;
    throw invalidArgument(
      `One query cannot name both ${first.location} and ${source.location}: DuckDB takes their names for one.`,
    );
  });
}

async function openSource(scope: Scope, { database, table }: TableName, signal: AbortSignal): Promise<Source> {
  const { engine, settings, warehouse, isFile } = scope;
  const isPath = database === undefined && /[/\\]|\.(parquet|orc)$/i.test(table);
  if (isPath && !isFile) {
    throw invalidArgument("A catalog's query names its tables as database.table. Only the command takes a path.");
  }
  if (isPath) {
    const path = normalizeLocation(table);
    const options = openedSettings(settings, undefined, secretUrlOf(table));
    if (isFile?.(path)) return openFile(engine, path, options, signal);
    return tableSource(await openByPath(engine, path, options, signal), signal);
  }
  if (warehouse === undefined) {
    const name = database === undefined ? table : `${database}.${table}`;
    throw invalidArgument(
      `To name a table as db.table, add --warehouse PATH. A path goes in quotes: FROM './${name}'.`,
    );
  }
  try {
    return await openInWarehouse(scope, warehouse, database ?? DEFAULT_DATABASE, table, signal);
  } catch (error) {
    if (!isAbsence(error)) throw error;
    const problem = database === undefined ? `There is no table ${table}. Name one as database.table.` : error.message;
    throw new PaimonScanError("INVALID_ARGUMENT", problem, { cause: error });
  }
}

/** The name as it is spelled, and failing that, the one that differs from it only in case. */
async function openInWarehouse(
  { engine, settings }: Scope,
  warehouse: string,
  database: string,
  table: string,
  signal: AbortSignal,
): Promise<Source> {
  const open = async (owner: string, name: string): Promise<Source> =>
    tableSource(await openByName(engine, warehouse, settings, { database: owner, table: name }, signal), signal);
  try {
    return await open(database, table);
  } catch (error) {
    if (!isAbsence(error)) throw error;
    const catalog = await engine.catalogs.open(warehouse, settings);
    const match = (name: string, listed: string[]): string => {
      const found = listed.includes(name) ? [name] : listed.filter((other) => folded(other) === folded(name));
      if (found.length > 1) throw invalidArgument(`${name} could be ${found.join(" or ")}. Spell it as one of them.`);
      if (found.length === 0) throw error;
      return found[0];
    };
    const owner = match(database, await catalog.databases(signal));
    const listed = await catalog.tables(owner, signal);
    // A branch or a system table is not listed.
    const [stem] = listed.some((name) => folded(name) === folded(table)) ? [table] : table.split("$");
    return open(owner, match(stem, listed) + table.slice(stem.length));
  }
}

async function tableSource(opened: NamedTable, signal: AbortSignal): Promise<Source> {
  const { location, engine, context, planner, system, options } = opened;
  const plan = (bind: PlanRequest["bind"], limit: number | undefined, metrics: Metrics): Promise<SystemPlan> =>
    context.query(signal, () => (system ?? planner).plan({ bind, limit, metrics, signal, settings: options.reading }));
  // The options may choose an older state, and so other columns than the table was opened with.
  let fields: readonly Field[] = [];
  const noRows = parseQuery({ columns: [], where: or() }).bind;
  const noteFields: PlanRequest["bind"] = (...schema) => {
    [fields] = schema;
    return noRows(...schema);
  };
  await plan(noteFields, 0, {});
  // Its catalog may deny the columns that the query does not need.
  const isGuarded = planner.opening.schema.settings.queryAuth;
  return {
    location: shownLocation(opened),
    kind: "table",
    options,
    fields,
    async plan(wanted, metrics) {
      const needed = isGuarded ? fields.filter(({ name }) => wanted.columns.includes(name)) : fields;
      const bind: PlanRequest["bind"] = (...schema) => {
        if (isDeepStrictEqual(schema[0], fields)) return binderOf(needed, wanted)(...schema);
        throw new PaimonScanError("IO_ERROR", "The table was altered as the query began. Run it again.", {
          file: location,
        });
      };
      const planned = await plan(bind, wanted.limit, metrics);
      const rowEstimate = planned.made?.rowCount ?? storedRowCount(planned.splits);
      return { ...plannedTable(engine, location, planned), rowEstimate };
    },
  };
}

async function openFile(engine: Engine, location: string, options: ReadSettings, signal: AbortSignal): Promise<Source> {
  const { file, summary } = await describeAt(location, engine, options, signal);
  const { fields, rowCount } = summary;
  return {
    location,
    kind: "file",
    options,
    fields,
    async plan(wanted) {
      const bound = binderOf(fields, wanted)(fields, [], signal);
      const query = { ...bound, predicate: await bound.predicate, limit: wanted.limit };
      return { ...plannedFile(engine, { ...file, rowCount }, query), rowEstimate: rowCount };
    },
  };
}

function binderOf(fields: readonly Field[], { where }: Wanted): PlanRequest["bind"] {
  return parseQuery({ columns: fields.flatMap(({ name, type }) => (obstacleIn(type) ? [] : [name])), where }).bind;
}
