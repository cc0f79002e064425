import { unsupported } from "@paimon-scan/base/errors";
import type { Store } from "@paimon-scan/storage/store";
import { MetadataRecord } from "../metadata/record.ts";
import { type DeletionVectorRange, type GlobalIndexMeta, type IndexManifestEntry, partitionKeyOf } from "./entry.ts";
import { forEachRecord } from "./records.ts";

export async function readIndexManifest(store: Store, path: string): Promise<IndexManifestEntry[]> {
  const entries: IndexManifestEntry[] = [];
  await forEachRecord(store, { path, size: undefined }, (record): undefined => {
    const version = record.number("_VERSION");
    if (version !== 1) throw unsupported(`Index manifest version ${version} is not supported.`);
    if (record.number("_KIND") !== 0) return;
    const partition = record.bytes("_PARTITION").slice();
    entries.push({
      partition,
      partitionKey: partitionKeyOf(partition),
      bucket: record.number("_BUCKET"),
      indexType: record.string("_INDEX_TYPE"),
      fileName: record.string("_FILE_NAME"),
      fileSize: record.number("_FILE_SIZE"),
      rowCount: record.number("_ROW_COUNT"),
      externalPath: record.optionalString("_EXTERNAL_PATH"),
      deletionVectors: record.list("_DELETIONS_VECTORS_RANGES").map(deletionVectorOf),
      globalIndex:
        record.raw("_GLOBAL_INDEX") === undefined ? undefined : globalIndexOf(record.record("_GLOBAL_INDEX")),
    });
  });
  return entries;
}

function deletionVectorOf(item: unknown): DeletionVectorRange {
  const range = new MetadataRecord(item);
  return {
    dataFileName: range.string("f0"),
    offset: range.number("f1"),
    length: range.number("f2"),
    cardinality: range.optionalNumber("_CARDINALITY"),
  };
}

function globalIndexOf(index: MetadataRecord): GlobalIndexMeta {
  return {
    rowRangeStart: index.number("_ROW_RANGE_START"),
    rowRangeEnd: index.number("_ROW_RANGE_END"),
    fieldId: index.number("_INDEX_FIELD_ID"),
    extraFieldIds: index.numbers("_EXTRA_FIELD_IDS"),
    indexMeta: index.optionalBytes("_INDEX_META")?.slice(),
    sourceMeta: index.optionalBytes("_SOURCE_META")?.slice(),
  };
}
