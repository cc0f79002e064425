// Ties a table's merge options to its columns, and refuses by the option's name what cannot be merged.
import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { orRefusal } from "@paimon-scan/base/option-parsers";
import {
  COLUMN,
  columnOptionName,
  columnOptionOf,
  MERGING,
  namesIn,
  type Option,
  type Options,
} from "@paimon-scan/base/option-table";
import { type ColumnSettings, columnSettings, type TableSettings, tableSettings } from "@paimon-scan/base/settings";
import type { Aggregate, FieldFunction, MergeRules, SequenceGroup } from "../scan/merge-rules.ts";
import type { TableShape } from "../scan/split.ts";
import { type Field, isBlob, isNested } from "../types/data-type.ts";
import { isInteger } from "../types/integer-range.ts";
import { typeName } from "../types/type-name.ts";

const MERGE_OPTIONS = namesIn(MERGING);

/** The options that bear on which rows a key's records give, in their order, on which sequence groups depend. */
export function mergeOptionsIn(options: Options): Options {
  return Object.fromEntries(
    Object.entries(options).filter(([name]) => MERGE_OPTIONS.has(name) || columnOptionOf(name)),
  );
}

export function mergeRulesOf(table: TableShape, options: Options): MergeRules {
  const settings = tableSettings(options);
  const { fields, primaryKeys, partitionKeys } = table;
  const { engine } = settings;
  const keyNames = primaryKeys.filter((name) => !partitionKeys.includes(name));
  const sequenceFields = namedFields(settings.sequenceFields, fields, MERGING.sequenceFields.names[0]);
  const sequenceGroups = engine === "partial-update" ? sequenceGroupsOf(table, options, settings) : [];
  const functionOf = (field: Field): FieldFunction | undefined => {
    if (sequenceGroups.some(({ ordering }) => ordering.includes(field))) return undefined;
    const own = columnSettings(options, field.name);
    const named = own.aggregateFunction ?? settings.defaultFunction;
    if (engine !== "aggregation") return named === undefined ? undefined : fieldFunction(named, field, own);
    return fieldFunction(sequenceFields.includes(field) ? "last_value" : (named ?? "last_non_null_value"), field, own);
  };
  const hasFunctions = engine === "aggregation" || sequenceGroups.length > 0;
  const folded = hasFunctions ? fields.filter(({ name }) => !primaryKeys.includes(name)) : [];
  return {
    engine,
    keys: namedFields(keyNames, fields, "primary-key"),
    constantNames: [...primaryKeys, ...partitionKeys],
    sequenceFields,
    descending: settings.sequenceOrder === "descending",
    snapshotOrdering: settings.snapshotOrdering,
    ignoreDelete: settings.ignoreDelete,
    removeOnDelete:
      (engine === "partial-update" && settings.partialUpdateRemoves) ||
      (engine === "aggregation" && settings.aggregationRemoves),
    lookup:
      engine !== "first-row" &&
      (settings.changelogProducer === "lookup" || settings.deletionVectors || settings.forceLookup),
    sequenceGroups,
    fields: Object.fromEntries(fields.map((field) => [field.id, field])),
    functions: Object.fromEntries(folded.map((field) => [field.id, orRefusal(() => functionOf(field))])),
  };
}

function namedFields(names: readonly string[], fields: readonly Field[], option: string): Field[] {
  const find = (name: string): Field | undefined => fields.find((field) => field.name === name);
  return names.map((name) => {
    const field = find(name) ?? find(name.trim());
    if (field) return field;
    const message = `Option ${option} names the field ${JSON.stringify(name)}, which does not exist.`;
    throw new PaimonScanError("INVALID_OPTION", message, { option });
  });
}

function sequenceGroupsOf(
  { fields, primaryKeys }: TableShape,
  options: Options,
  settings: TableSettings,
): SequenceGroup[] {
  const removing = namedFields(settings.removingGroups, fields, MERGING.removingGroups.names[0]);
  const taken = new Set(primaryKeys);
  const groups = Object.keys(options).flatMap((option) => {
    const declared = columnOptionOf(option);
    if (declared?.row !== COLUMN.sequenceGroup) return [];
    const ordering = namedFields(declared.column.split(","), fields, option);
    const listed = namedFields(columnSettings(options, declared.column).sequenceGroup, fields, option);
    const members = listed.filter((field) => !ordering.includes(field));
    const clash =
      members.find(({ name }) => taken.has(name)) ?? ordering.find(({ name }) => primaryKeys.includes(name));
    if (clash) {
      throw unsupported(`Option ${option} names "${clash.name}", which is in the key or in another group.`, { option });
    }
    for (const { name } of [...ordering, ...members]) taken.add(name);
    return { ordering, members, lead: ordering[0], removesRow: ordering.some((field) => removing.includes(field)) };
  });
  const named = groups.flatMap(({ ordering, members }) => [...ordering, ...members]);
  return new Set(named).size === named.length ? groups : fieldByField(groups, fields);
}

/**
 * Where groups share a field, Java's result depends on its going through the columns in order, each under the last
 * group that names it: a comparison sees the ordering fields that earlier columns have already moved.
 */
function fieldByField(groups: readonly SequenceGroup[], fields: readonly Field[]): SequenceGroup[] {
  return fields.flatMap((field) => {
    const group = groups.findLast(({ ordering, members }) => ordering.includes(field) || members.includes(field));
    if (!group) return [];
    if (group.ordering.includes(field)) return { ...group, members: [], lead: field };
    return { ...group, members: [field], lead: undefined, removesRow: false };
  });
}

function fieldFunction(name: string, field: Field, own: ColumnSettings): FieldFunction {
  const aggregate = aggregateOf(name, field, own);
  if (aggregate) return { ...aggregate, ignoresRetractions: own.ignoreRetract };
  const isOwn = own.aggregateFunction !== undefined;
  const option = isOwn ? columnOptionName(field.name, COLUMN.aggregateFunction) : MERGING.defaultFunction.names[0];
  const column = `column "${field.name}" of type ${typeName(field.type)}`;
  throw unsupported(`Option ${option} is ${JSON.stringify(name)}, which is not supported for ${column}.`, { option });
}

/** Undefined if there is no such function for the field's type. */
function aggregateOf(name: string, { name: column, type }: Field, own: ColumnSettings): Aggregate | undefined {
  const positionsIn = (row: readonly Field[], names: string[], option: Option): number[] =>
    namedFields(names, row, columnOptionName(column, option)).map((field) => row.indexOf(field));
  switch (name) {
    case "last_value":
    case "last_non_null_value":
    case "first_value":
    case "first_non_null_value":
    case "first_not_null_value":
      return { name };
    case "min":
    case "max":
      return isNested(type) ? undefined : { name };
    case "bool_and":
    case "bool_or":
      return type.kind === "boolean" ? { name } : undefined;
    case "sum":
    case "product": {
      if (!isInteger(type) && !["decimal", "float32", "float64"].includes(type.kind)) return undefined;
      return { name, failsOnOverflow: orRefusal(() => own[`${name}FailsOnOverflow`]) };
    }
    case "listagg":
      return type.kind === "string" ? { name, delimiter: own.delimiter, distinct: own.distinct } : undefined;
    case "collect":
      return type.kind === "list" ? { name, distinct: own.distinct } : undefined;
    case "rbm32":
      return type.kind === "binary" && !type.fixed && !isBlob(type) ? { name } : undefined;
    case "merge_map":
      return type.kind === "map" ? { name } : undefined;
    case "merge_map_with_keytime": {
      if (type.kind !== "map" || type.value.kind !== "struct") return undefined;
      const row = type.value.fields;
      const [timePosition = row.length - 1] = positionsIn(row, own.timeField, COLUMN.timeField);
      return row[timePosition]?.type.kind === "string" ? { name, timePosition } : undefined;
    }
    case "nested_update":
    case "nested_partial_update": {
      if (type.kind !== "list" || type.element.kind !== "struct") return undefined;
      const row = type.element.fields;
      const keyPositions = positionsIn(row, own.nestedKey, COLUMN.nestedKey);
      const sequencePositions = positionsIn(row, own.nestedSequence, COLUMN.nestedSequence);
      if (sequencePositions.some((position) => isNested(row[position].type))) return undefined;
      if (name === "nested_partial_update" && keyPositions.length === 0) return undefined;
      const { countLimit = Number.MAX_SAFE_INTEGER, onNullKey } = own;
      return { name, keyPositions, sequencePositions, countLimit, onNullKey };
    }
    default:
      return undefined;
  }
}
