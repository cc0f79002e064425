// Statistics stay bytes until a filter asks for a field's, so that a wide table costs little more than a narrow one.
import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { type AvroHeader, isAvro, readAvroHeader } from "@paimon-scan/reader/formats/avro/container";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import type { Store } from "@paimon-scan/storage/store";
import type { MetadataRecord } from "../metadata/record.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import { PartitionFinder } from "../paths/partition-finder.ts";
import { correctionsOf } from "./corrections.ts";
import { packDirectly } from "./direct-packer.ts";
import type { PackedManifest } from "./packed-manifest.ts";
import { type ColumnInfo, RecordPacker } from "./record-packer.ts";
import { visitRecords, withFileBytes } from "./records.ts";
import { type EncodedStats, statsOfRecord } from "./stats.ts";
import { StatsCutter } from "./stats-cutter.ts";
import { wideFieldReader } from "./wide-fields.ts";
import { type Writer, writerOf, writerOfFile } from "./writers.ts";

/** A manifest, and what its list promises of it. */
export interface ManifestRequest {
  path: string;
  size: number;
  added: number;
  deleted: number;
  /** The only fields whose statistics are wanted; absent means all. */
  statsFieldIds: readonly number[] | undefined;
}

const NO_STATS: EncodedStats = { minValues: new Uint8Array(0), maxValues: new Uint8Array(0), nullCounts: [] };
const NO_COLUMNS: readonly string[] = [];

/** Fewer entries are decoded sooner by the code that has just read their list. */
const MIN_DIRECT_ENTRIES = 256;

export function decodeManifest(
  request: ManifestRequest,
  store: Store,
  schemaOf: (id: number) => Promise<TableSchema>,
): Promise<PackedManifest> {
  return withFileBytes(store, request, async (bytes) => {
    const keepsAll = request.statsFieldIds === undefined;
    if (keepsAll && request.added + request.deleted >= MIN_DIRECT_ENTRIES && isAvro(bytes)) {
      const header = readAvroHeader(bytes);
      const packed = !writerOf(header) && (await packDirectly(bytes, header, request));
      if (packed) return packed;
    }
    return packRecords(bytes, request, store, schemaOf);
  });
}

/** For any writer's manifest. */
export async function packRecords(
  bytes: Uint8Array,
  request: ManifestRequest,
  store: Store,
  schemaOf: (id: number) => Promise<TableSchema>,
): Promise<PackedManifest> {
  const packer = new RecordPacker();
  const lists = new ColumnLists();
  const schemas = new Map<number, TableSchema>();
  const cutters = new Map<number, StatsCutter | undefined>();
  const partitions = new PartitionFinder(store, request.path.slice(0, request.path.lastIndexOf("/manifest/")));
  const writers = new WeakMap<AvroHeader, Writer | null>();

  function add(entry: MetadataRecord, header?: AvroHeader): Promise<void> | undefined {
    checkVersion(entry);
    const file = entry.record("_FILE");
    const writer = header && memoized(writers, header, () => writerOf(header) ?? null);
    let columns: ColumnInfo = {
      valueStats: statsOfRecord(file.record("_VALUE_STATS")),
      statsColumns: lists.read(file, "_VALUE_STATS_COLS"),
      writtenColumns: lists.read(file, "_WRITE_COLS"),
    };
    const wantsNoStats = request.statsFieldIds?.length === 0;
    if (wantsNoStats) columns = { ...columns, valueStats: NO_STATS, statsColumns: NO_COLUMNS };
    if (!writer && (wantsNoStats || !request.statsFieldIds)) return void packer.add(entry, file, columns);

    const schemaId = file.number("_SCHEMA_ID");
    const schema = schemas.get(schemaId);
    if (!schema) {
      return schemaOf(schemaId).then((loaded) => {
        schemas.set(schemaId, loaded);
        cutters.set(schemaId, cutterOf(loaded, request.statsFieldIds, writer));
        return add(entry, header);
      });
    }
    columns = cutters.get(schemaId)?.cut(columns, file.number("_ROW_COUNT")) ?? columns;
    if (!writer) return void packer.add(entry, file, columns);
    const correcting = correctionsOf(entry, writerOfFile(writer, file), schema, partitions);
    return correcting.then((corrections) => packer.add(entry, file, columns, corrections));
  }

  await visitRecords(bytes, request.path, add, wideFieldReader);
  if (packer.added !== request.added || packer.deleted !== request.deleted) {
    const found = `${packer.added} added and ${packer.deleted} deleted files`;
    throw corrupt(
      `The manifest has ${found}, but its list promises ${request.added} and ${request.deleted}.`,
      request.path,
    );
  }
  return packer.finish();
}

/** Keeps the statistics that are wanted and that the writer states rightly. Absent if those are all. */
function cutterOf(
  schema: TableSchema,
  wantedIds: readonly number[] | undefined,
  writer: Writer | null | undefined,
): StatsCutter | undefined {
  const kept = schema.fields.filter(({ id, type }) => (wantedIds?.includes(id) ?? true) && !writer?.misstates(type));
  if (kept.length === schema.fields.length) return undefined;
  return new StatsCutter(
    schema,
    kept.map(({ id }) => id),
  );
}

/** For the records of manifests and of their lists. */
export function checkVersion(record: MetadataRecord): void {
  const version = record.number("_VERSION");
  if (version !== 2) throw unsupported(`Manifest version ${version} is not supported.`);
}

/** Makes equal lists of names one array. */
class ColumnLists {
  private readonly byIdentity = new WeakMap<object, readonly string[]>();
  private readonly byContent = new Map<string, readonly string[]>();

  read(file: MetadataRecord, name: string): readonly string[] | undefined {
    const raw = file.optionalObject(name);
    if (raw === undefined) return undefined;
    let list = this.byIdentity.get(raw);
    if (!list) {
      const content = JSON.stringify(file.strings(name));
      list = this.byContent.get(content) ?? file.strings(name);
      this.byContent.set(content, list);
      this.byIdentity.set(raw, list);
    }
    return list;
  }
}
