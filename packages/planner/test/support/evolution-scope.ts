import { tableSettings } from "@paimon-scan/base/settings";
import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { DataFile } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { ROW_ID, SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import type { Store } from "@paimon-scan/storage/store";
import { bindFilter } from "../../../reader/test/support/bind-filter.ts";
import { parseSql } from "../../../reader/test/support/parse-sql.ts";
import { planDataEvolution } from "../../src/evolution/plan-evolution.ts";
import type { IndexManifestEntry, ManifestEntry } from "../../src/manifest/entry.ts";
import type { TableSchema } from "../../src/metadata/table-schema.ts";
import type { ScanScope } from "../../src/scan/scope.ts";

/** The minimum, maximum and null count of an integer column. */
type Stats = [min: number | null, max: number | null, nulls: number];

export interface FileSpec extends Partial<ManifestEntry> {
  fileName: string;
  sequence?: number;
  /** The written columns, and their statistics if they have any. */
  columns: Record<string, Stats | undefined>;
}

export interface TableSpec {
  files: FileSpec[];
  /** The fields of each schema, as `name` or `name:int64`, with `-` where one is absent. A position is a field ID. */
  schemas?: string[];
  partitionKeys?: string[];
  indexes?: { entry: IndexManifestEntry; bytes: Uint8Array }[];
  /** The names of the files that have a deletion vector. */
  vectors?: string[];
}

function binaryRow(values: (number | null)[]) {
  const row = Buffer.alloc(12 + 8 * values.length);
  row.writeUInt32BE(values.length);
  for (const [i, value] of values.entries()) {
    if (value === null) row[5] |= 1 << i;
    else row.writeInt32LE(value, 12 + 8 * i);
  }
  return row;
}

function toEntry({ columns, sequence = 1, ...rest }: FileSpec) {
  const described = Object.entries(columns).flatMap(([name, stats]) => (stats ? { name, stats } : []));
  const slot = (i: number) => described.map(({ stats }) => stats[i]);
  return {
    ...{ partitionKey: "", firstRowId: 0, rowCount: 10, schemaId: 0, source: 0 },
    ...{ minSequence: BigInt(sequence), maxSequence: BigInt(sequence) },
    writtenColumns: Object.keys(columns),
    statsColumns: described.map(({ name }) => name),
    valueStats: { minValues: binaryRow(slot(0)), maxValues: binaryRow(slot(1)), nullCounts: slot(2) },
    ...rest,
  } as ManifestEntry;
}

function toFields(text: string): Field[] {
  return text.split(" ").flatMap((part, id) => {
    const [name, kind = "int32"] = part.split(":");
    return name === "-" ? [] : ({ id, name, type: { kind, nullable: true } } as Field);
  });
}

/** Plans a data-evolution table that exists only as manifest entries. */
export async function planOf(table: TableSpec, where?: string, select?: string[], options = {}) {
  const { partitionKeys = [], indexes = [], vectors = [] } = table;
  const schemas = (table.schemas ?? ["a b c"]).map(
    (text, id) =>
      ({ id, fields: toFields(text), partitionKeys, primaryKeys: [], settings: tableSettings({}) }) as TableSchema,
  );
  const schema = schemas[schemas.length - 1];
  const known = [...schema.fields, ROW_ID, SEQUENCE_NUMBER];
  const store = {
    async readInto(path: string, offset: number, target: Uint8Array) {
      const { bytes } = indexes.filter(({ entry }) => entry.fileName === path)[0];
      target.set(bytes.subarray(offset, offset + target.length));
    },
  } as Store;
  const scope = {
    ...{ context: { store }, snapshot: { indexManifest: "index-manifest" }, schema, settings: tableSettings(options) },
    ...{ pruning: true, metrics: {}, stages: [], indexes: [] },
    query: {
      columns: select ? known.filter(({ name }) => select.includes(name)) : schema.fields,
      predicate: where ? bindFilter(parseSql(where), known) : TRUE,
    },
    liveEntries: async () => table.files.map(toEntry),
    indexEntries: async () => indexes.map(({ entry }) => entry),
    pause: () => undefined,
    schemaOf: (id: number) => schemas[id],
    loadSchema: async (id: number) => schemas[id],
    dataFile: ({ fileName, rowCount }: ManifestEntry) => ({
      path: fileName,
      rowCount,
      ...(vectors.includes(fileName) && { deletionVector: { path: `vector-of-${fileName}` } }),
    }),
    splitBase: () => ({ layout: 0, partition: [], bucket: 0 }),
    indexLocation: (entry: IndexManifestEntry) => ({ path: entry.fileName }),
  } as unknown as ScanScope;
  const splits = await planDataEvolution(scope);
  const describe = ({ path, rows }: DataFile) => (rows ? `${path}[${rows}]` : path);
  return { splits, scope, groups: splits.map((split) => split.files.map(describe).join("+")) };
}
