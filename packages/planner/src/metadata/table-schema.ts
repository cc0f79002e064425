import { corrupt } from "@paimon-scan/base/errors";
import type { Options } from "@paimon-scan/base/option-table";
import { type TableSettings, tableSettings } from "@paimon-scan/base/settings";
import { type DataType, type Field, holdsType, isBlob } from "@paimon-scan/reader/types/data-type";
import { inJavaOrder } from "./java-options.ts";
import { type MetadataRecord, parseJsonObject } from "./record.ts";
import { parseFields } from "./type-json.ts";

/** Some tables store credentials among their options, which travel in plans. `fields.*` keys hold column names. */
const SECRET_OPTION = /^(?!fields\.).*(secret|password|token|credential|access.?key|account.?key|private.?key|jaas)/i;

export interface TableSchema {
  id: number;
  fields: Field[];
  partitionKeys: string[];
  /** As declared, so partition keys may be among them. */
  primaryKeys: string[];
  /** As text, for the options of columns and for restating them on another schema. */
  options: Options;
  settings: TableSettings;
  comment: string | undefined;
  /** What only system tables show. A secret option has its name and no value. */
  stated?: {
    version: number;
    fields: unknown[];
    options: [string, string | undefined][];
    comment: string | undefined;
    timeMillis: unknown;
  };
}

export function parseTableSchema(bytes: Uint8Array): TableSchema {
  const json = parseJsonObject(bytes);
  return tableSchemaOf(json, json.number("id"), json.optionalNumber("version") ?? 1);
}

export function tableSchemaOf(json: MetadataRecord, id: number, version: number): TableSchema {
  const stated = Object.entries(json.optionalObject("options") ?? {}).map(
    ([key, value]): [string, string | undefined] => [
      key,
      SECRET_OPTION.test(key) ? undefined : typeof value === "object" ? JSON.stringify(value) : String(value),
    ],
  );
  const stored = inJavaOrder(stated).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const [fields, comment] = [json.list("fields"), json.optionalString("comment")];
  // The earliest releases had another default, and left it unsaid.
  const implied = version <= 1 && { bucket: "1" };
  const options: Options = { ...implied, ...Object.fromEntries(stored) };
  const schema: TableSchema = {
    id,
    fields: parseFields(fields),
    partitionKeys: json.strings("partitionKeys"),
    primaryKeys: json.strings("primaryKeys"),
    options,
    settings: tableSettings(options),
    comment: comment || undefined,
    stated: { version, fields, options: stated, comment, timeMillis: json.raw("timeMillis") },
  };
  fieldsNamed(schema, [...schema.partitionKeys, ...schema.primaryKeys]);
  return schema;
}

export function fieldsNamed(schema: TableSchema, names: readonly string[]): Field[] {
  return names.map((name) => {
    const field = schema.fields.find((candidate) => candidate.name === name);
    if (!field) throw corrupt(`Schema ${schema.id} has no column ${JSON.stringify(name)}, which it uses as a key.`);
    return field;
  });
}

/**
 * The columns whose statistics have a sure place in a file that lists none. Under data evolution, "all columns" may
 * leave out blobs and vectors, which have files of their own, and the columns after them then move up.
 */
export function impliedStatsColumns({ fields, settings }: TableSchema): string[] {
  const mayBeApart = (type: DataType): boolean =>
    type.kind === "unsupported" || isBlob(type) || (type.kind === "list" && settings.vectorFormat !== undefined);
  const end = fields.findIndex(({ type }) => holdsType(type, mayBeApart));
  return fields.slice(0, end < 0 || !settings.dataEvolution ? fields.length : end).map((field) => field.name);
}

export function keysCrossPartitions({ primaryKeys, partitionKeys }: TableSchema): boolean {
  return primaryKeys.length > 0 && partitionKeys.some((name) => !primaryKeys.includes(name));
}
