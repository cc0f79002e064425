import { mayShift } from "@paimon-scan/reader/predicate/altered-times";
import type { Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { typeName } from "@paimon-scan/reader/types/type-name";
import type { ManifestEntry } from "../manifest/entry.ts";
import { sortKeyFields, type TableSchema } from "../metadata/table-schema.ts";
import { POSTPONED_BUCKET } from "../paths/file-locator.ts";
import type { Bucketing } from "./bucket-check.ts";
import { bucketFunction } from "./bucket-functions.ts";
import { wantedKeys } from "./wanted-keys.ts";

export interface BucketFilter extends Bucketing {
  /** Whether the file's bucket can hold a key that the filter wants. */
  mayHoldKey(entry: ManifestEntry): boolean;
}

/** Absent if every bucket can hold a key that the filter wants. */
export function bucketFilter(
  schema: TableSchema,
  fileSchemas: readonly TableSchema[],
  predicate: Predicate,
): BucketFilter | undefined {
  const fields = bucketKeyFields(schema);
  // A key that has changed its type hashes differently in old files.
  if (!fields || !fileSchemas.every((fileSchema) => haveSameTypes(fields, fileSchema))) return undefined;
  const keys = wantedKeys(predicate, fields);
  const types = fields.map((field) => field.type);
  const functionName = schema.settings.bucketFunction;
  const bucketOf = bucketFunction(functionName, types);
  if (!keys || !bucketOf) return undefined;
  // Partitions are rescaled one at a time, so each file says how many buckets its own had.
  const wantedByTotal = new Map<number, Set<number>>();
  const mayHoldKey = ({ bucket, totalBuckets, fileName }: ManifestEntry): boolean => {
    if (bucket < 0 || totalBuckets <= 1 || types.some((type) => mayShift(type, fileName))) return true;
    let wanted = wantedByTotal.get(totalBuckets);
    if (!wanted) {
      wanted = new Set();
      for (let i = 0; i < keys.length && wanted.size < totalBuckets; i++) wanted.add(bucketOf(keys[i], totalBuckets));
      wantedByTotal.set(totalBuckets, wanted);
    }
    return wanted.has(bucket);
  };
  return { fields, functionName, bucketOf, mayHoldKey };
}

/**
 * Whether `bucketFilter` needs every earlier schema. A bucket key outside a primary key can change its type, and a
 * compaction then leaves rows in their old bucket, in files of the new schema.
 */
export function needsSchemaHistory(schema: TableSchema, predicate: Predicate): boolean {
  const fields = schema.id > 0 && schema.primaryKeys.length === 0 ? bucketKeyFields(schema) : undefined;
  return fields !== undefined && wantedKeys(predicate, fields) !== undefined;
}

function bucketKeyFields(schema: TableSchema): Field[] | undefined {
  const { buckets, bucketKey } = schema.settings;
  if (!(buckets > 0 || buckets === POSTPONED_BUCKET)) return undefined;
  const named = (name: string): Field | undefined => schema.fields.find((field) => field.name === name.trim());
  const fields = bucketKey.length > 0 ? bucketKey.map(named) : sortKeyFields(schema);
  return fields.length > 0 && fields.every((field) => field !== undefined) ? fields : undefined;
}

function haveSameTypes(fields: readonly Field[], schema: TableSchema): boolean {
  const spell = ({ type }: Field): string => typeName({ ...type, nullable: true });
  return fields.every((field) => schema.fields.some((other) => other.id === field.id && spell(other) === spell(field)));
}
