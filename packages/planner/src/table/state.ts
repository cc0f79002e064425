import { isDeepStrictEqual } from "node:util";
import { orRefusal } from "@paimon-scan/base/option-parsers";
import {
  ACCESS,
  COLUMN,
  columnOptionName,
  columnOptionOf,
  MERGING,
  NAMING,
  namesIn,
  type Options,
  PLANNING,
  SWITCHES,
} from "@paimon-scan/base/option-table";
import { columnSettings, type ReadingSettings, type TableSettings, tableSettings } from "@paimon-scan/base/settings";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Snapshot } from "../metadata/snapshot.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import type { Branch } from "./branch.ts";
import type { Travel } from "./time-travel.ts";

/** One state of one branch, and how to read it. */
export interface TableState {
  branch: Branch;
  snapshot: Snapshot | undefined;
  /** What rows are read as: the newest schema, or under time travel the snapshot's own. */
  schema: TableSchema;
  latestSchema: TableSchema;
  /** The stored options. Those of an old state are its own: see `underOwnRules`. */
  stored: Options;
  caller: ReadingSettings;
  /** The caller's, over those of `stored`. */
  settings: TableSettings;
  /** Columns that `stored` merges by, as they were, where `schema` has since lost or retyped them. */
  ownFields: Field[];
  travel: Travel | undefined;
}

/** Whether the catalog must be asked what a reader may see. No option of the caller's has a say. */
export function isGuarded({ latestSchema }: Pick<TableState, "latestSchema">): boolean {
  return latestSchema.settings.queryAuth;
}

/** Folders are spelled by each file's own schema, with the newest spelling as the second try. */
const ALWAYS_NEWEST = namesIn(SWITCHES, PLANNING, ACCESS, NAMING);
/** Options whose value lists the columns that put records in order. */
const ORDERING_OPTIONS = [...MERGING.sequenceFields.names, ...MERGING.removingGroups.names];
const DELETE_REPAIRS = [...MERGING.ignoreDelete.names, ...MERGING.partialUpdateRemoves.names];
const CANNOT_RETRACT = /^(min|max|bool_.+|first_.+|listagg|rbm32|nested_partial_update)$/;

/**
 * The state with the options that its snapshot was committed under, so that a later ALTER changes none of its rows.
 * Only the options that say how to read the table stay the newest.
 */
export async function underOwnRules(state: TableState): Promise<TableState> {
  const { branch, snapshot, schema, latestSchema, caller } = state;
  const own = snapshot ? await branch.schemas.byId(snapshot.schemaId) : latestSchema;
  const { stored: options, ownFields } = restatedOn(schema, own);
  const newest = restatedOn(schema, latestSchema).stored;
  const staysNewest = ([key]: [string, string]): boolean => ALWAYS_NEWEST.has(key) || onlyRepairs(key, options);
  const stored = Object.fromEntries([
    ...Object.entries(options).filter((entry) => !staysNewest(entry)),
    ...Object.entries(newest).filter(staysNewest),
  ]);
  return { ...state, stored, settings: tableSettings(stored, caller), ownFields };
}

/** Where a delete would fail the merge, people set one of these afterwards to make the table readable again. */
function onlyRepairs(key: string, own: Options): boolean {
  const settings = tableSettings(own);
  const ofColumn = columnOptionOf(key);
  if (ofColumn?.row === COLUMN.ignoreRetract) {
    const column = columnSettings(own, ofColumn.column);
    const name = column.aggregateFunction ?? settings.defaultFunction;
    return orRefusal(() => column.ignoreRetract) !== true && CANNOT_RETRACT.test(name ?? "");
  }
  if (!DELETE_REPAIRS.includes(key)) return false;
  const takesDeletes =
    orRefusal(() => settings.ignoreDelete || settings.partialUpdateRemoves) === true ||
    Object.keys(own).some((name) => columnOptionOf(name)?.row === COLUMN.sequenceGroup);
  const engine = orRefusal(() => settings.engine);
  return !takesDeletes && (engine === "partial-update" || engine === "first-row");
}

/** The options of `own`, with each column under the name that it has in `shown`. */
function restatedOn(shown: TableSchema, own: TableSchema): Pick<TableState, "stored" | "ownFields"> {
  if (shown.id === own.id) return { stored: own.options, ownFields: [] };
  const shownNames = new Map(shown.fields.map(({ id, name }) => [id, name]));
  const byName = new Map(own.fields.map((field) => [field.name, field]));
  const nameOf = ({ id }: Field): string => shownNames.get(id) ?? `(dropped column ${id})`;
  const fieldsIn = (list: string): Field[] =>
    list.split(",").flatMap((name) => byName.get(name) ?? byName.get(name.trim()) ?? []);
  const engine = orRefusal(() => own.settings.engine);
  const foldsValues = engine === "aggregation" || engine === "partial-update";
  const ruling = new Set(foldsValues ? own.fields.filter(({ id }) => shownNames.has(id)) : []);
  const ordering = (list: string): string[] => {
    for (const field of fieldsIn(list)) ruling.add(field);
    return fieldsIn(list).map(nameOf);
  };
  const restate = ([key, value]: [string, string]): [string, string] => {
    if (ORDERING_OPTIONS.includes(key)) return [key, ordering(value).join(",")];
    const { column = "", row } = columnOptionOf(key) ?? {};
    if (row === COLUMN.sequenceGroup) {
      const members = fieldsIn(value).flatMap(({ id }) => shownNames.get(id) ?? []);
      return [columnOptionName(ordering(column).join(","), row), members.join(",")];
    }
    const field = byName.get(column);
    return [row && field ? columnOptionName(nameOf(field), row) : key, value];
  };
  const stored = Object.fromEntries([...Object.entries(own.options).map(restate), ...forAddedColumns(shown, own)]);
  const shownTypes = new Map(shown.fields.map(({ id, type }) => [id, type]));
  const changed = [...ruling].filter(({ id, type }) => !isDeepStrictEqual(type, shownTypes.get(id)));
  return { stored, ownFields: changed.map((field) => ({ ...field, name: nameOf(field) })) };
}

/** A column that came later holds only nulls, and may be of a type that the default function of `own` refuses. */
function forAddedColumns(shown: TableSchema, own: TableSchema): [string, string][] {
  if (own.settings.defaultFunction === undefined) return [];
  const added = shown.fields.filter(({ id }) => !own.fields.some((field) => field.id === id));
  return added.map(({ name }) => [columnOptionName(name, COLUMN.aggregateFunction), "last_non_null_value"]);
}
