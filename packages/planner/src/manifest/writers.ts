import type { AvroHeader } from "@paimon-scan/reader/formats/avro/container";
import type { AvroSchema } from "@paimon-scan/reader/formats/avro/schema";
import type { DataType } from "@paimon-scan/reader/types/data-type";
import { MAX_COMPACT_DECIMAL } from "../binary-row/read.ts";
import type { MetadataRecord } from "../metadata/record.ts";
import type { TableSchema } from "../metadata/table-schema.ts";

/** How the files and manifest entries of one release differ from Java Paimon's. */
export interface Writer {
  name: string;
  /** A release whose manifest entries can look the same. */
  lookalike?: Writer;
  /** How it spells partition folders. */
  folders: "python-1.3" | "python" | "python-2.1" | "rust";
  /** Whether keys, partitions and bounds of this type may be other values than the file holds. */
  misstates(type: DataType): boolean;
  /** Whether it may put a key in another bucket than Java does. */
  hashesOtherwise(bucketFunction: string, types: readonly DataType[]): boolean;
  /** Whether one file may hold several records of a key. */
  repeatsKeys(mergeEngine: string): boolean;
  /** Whether a file that is said to have no retractions may have some. */
  hidesRetractions(schema: TableSchema): boolean;
}

const never = (): boolean => false;
const always = (): boolean => true;
const isWideDecimal = (type: DataType): boolean => type.kind === "decimal" && type.precision > MAX_COMPACT_DECIMAL;
/** Python's `datetime` ends at microseconds. */
const hasNanos = (type: DataType): boolean => type.kind === "timestamp" && type.precision > 6;

/** pypaimon 1 stores either in its slot, and a timestamp as milliseconds that it takes to be in its own time zone. */
export function isTimestampOrWideDecimal(type: DataType): boolean {
  return type.kind === "timestamp" || isWideDecimal(type);
}

const PYTHON_1_4: Writer = {
  name: "pypaimon 1.4",
  folders: "python",
  misstates: isTimestampOrWideDecimal,
  hashesOtherwise: (name, types) => name !== "default" || types.some(isTimestampOrWideDecimal),
  repeatsKeys: always,
  hidesRetractions: never,
};

/** It hashes the JSON text of a key. */
const PYTHON_1_3: Writer = {
  ...PYTHON_1_4,
  name: "pypaimon 1.3",
  lookalike: PYTHON_1_4,
  folders: "python-1.3",
  hashesOtherwise: always,
};

const PYTHON_2_1: Writer = {
  name: "pypaimon 2.1",
  folders: "python-2.1",
  misstates: hasNanos,
  // A few negative decimals get a byte more than in Java.
  hashesOtherwise: (_, types) => types.some((type) => hasNanos(type) || isWideDecimal(type)),
  repeatsKeys: never,
  hidesRetractions: ({ settings }) => settings.rowKindField !== undefined,
};

const PYTHON_2_0: Writer = {
  ...PYTHON_2_1,
  name: "pypaimon 2.0",
  folders: "python",
  hashesOtherwise: (name, types) => name !== "default" || PYTHON_2_1.hashesOtherwise(name, types),
  hidesRetractions: never,
};

const RUST_0_3: Writer = {
  name: "pypaimon-rust 0.3",
  folders: "rust",
  misstates: never,
  // It pads a wide decimal to 8 bytes, and Java to 16.
  hashesOtherwise: (_, types) => types.some(isWideDecimal),
  repeatsKeys: (engine) => engine === "partial-update" || engine === "aggregation",
  hidesRetractions: never,
};

const RUST_0_2: Writer = {
  ...RUST_0_3,
  name: "pypaimon-rust 0.2",
  hashesOtherwise: (name, types) => name !== "default" || types.some(isWideDecimal),
  // It retracts only the keys that move to another partition.
  hidesRetractions: ({ primaryKeys, partitionKeys }) => partitionKeys.some((name) => !primaryKeys.includes(name)),
};

/** A packed manifest holds positions in this list. */
export const WRITERS: readonly Writer[] = [PYTHON_1_3, PYTHON_1_4, PYTHON_2_0, PYTHON_2_1, RUST_0_2, RUST_0_3];

/** Java and pypaimon-rust may make a record a union with null. */
function recordOf(schema: AvroSchema | undefined): (AvroSchema & { type: "record" }) | undefined {
  return (schema?.type === "union" ? schema.branches : [schema]).find((one) => one?.type === "record");
}

/** pypaimon names its Avro records after its classes. */
export function isByPython({ schema }: AvroHeader): boolean {
  return ["ManifestEntry", "ManifestFileMeta"].includes(recordOf(schema)?.name ?? "");
}

/**
 * Nothing names a manifest's writer, but each has its own Avro schema, and the oldest compress nothing. A wrong guess
 * at an older release costs only speed. Absent for Java and for pypaimon-rust from 0.4 on.
 */
export function writerOf(header: AvroHeader): Writer | undefined {
  const fields = recordOf(header.schema)?.fields ?? [];
  const isPlain = header.codec === "null";
  if (!isByPython(header)) {
    if (fields.at(-1)?.name !== "_VERSION") return undefined;
    return isPlain ? RUST_0_2 : RUST_0_3;
  }
  const file = recordOf(fields.find(({ name }) => name === "_FILE")?.schema);
  if (file?.fields.some(({ name }) => name === "_WRITE_COLS_SEQUENCES")) return PYTHON_2_1;
  return isPlain ? PYTHON_1_4 : PYTHON_2_0;
}

/** The manifests of pypaimon 1.3 and 1.4 look alike, but only 1.3 records all statistics unasked. */
export function writerOfFile(ofManifest: Writer, file: MetadataRecord): Writer {
  return ofManifest === PYTHON_1_4 && file.raw("_VALUE_STATS_COLS") === undefined ? PYTHON_1_3 : ofManifest;
}
