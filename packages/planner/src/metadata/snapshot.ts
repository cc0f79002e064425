import { type MetadataRecord, parseJsonObject, textOf } from "./record.ts";

export interface ManifestListRef {
  name: string;
  /** Early releases do not record it. */
  size: number | undefined;
}

export interface Snapshot {
  id: number;
  schemaId: number;
  baseList: ManifestListRef;
  deltaList: ManifestListRef;
  changelogList: ManifestListRef | undefined;
  indexManifest: string | undefined;
  /** APPEND, COMPACT, OVERWRITE or ANALYZE. */
  commitKind: string;
  commitUser: string | undefined;
  /** Such as `java-2.1.0-` and a commit hash. Early releases do not record it. */
  writerVersion: string | undefined;
  commitIdentifier: bigint | undefined;
  timeMillis: number;
  /** Stored rows, not live ones. */
  totalRecordCount: number | undefined;
  deltaRecordCount: number | undefined;
  changelogRecordCount: number | undefined;
  watermark: bigint | undefined;
  nextRowId: number | undefined;
  /** What only system tables show, and check. */
  stated?: { watermark: bigint | undefined; operation: unknown; tagCreateTime: unknown; tagTimeRetained: unknown };
}

const NO_WATERMARK = -(2n ** 63n);

/** Reads a snapshot file, or a tag, which is a snapshot with more fields. */
export function parseSnapshot(bytes: Uint8Array): Snapshot {
  return snapshotOf(parseJsonObject(bytes), textOf(bytes));
}

/** `text` is JSON that holds the snapshot, and no other. */
export function snapshotOf(json: MetadataRecord, text: string): Snapshot {
  const watermark = exactLong(text, "watermark");
  return {
    id: json.number("id"),
    schemaId: json.number("schemaId"),
    baseList: listRef(json, "baseManifestList"),
    deltaList: listRef(json, "deltaManifestList"),
    changelogList: json.raw("changelogManifestList") === undefined ? undefined : listRef(json, "changelogManifestList"),
    indexManifest: json.optionalString("indexManifest"),
    commitKind: json.string("commitKind"),
    writerVersion: json.optionalString("writerVersion"),
    commitUser: json.optionalString("commitUser"),
    commitIdentifier: exactLong(text, "commitIdentifier"),
    timeMillis: json.number("timeMillis"),
    totalRecordCount: json.optionalNumber("totalRecordCount"),
    deltaRecordCount: json.optionalNumber("deltaRecordCount"),
    changelogRecordCount: json.optionalNumber("changelogRecordCount"),
    watermark: watermark === NO_WATERMARK ? undefined : watermark,
    nextRowId: json.optionalNumber("nextRowId"),
    stated: {
      watermark,
      operation: json.raw("operation"),
      tagCreateTime: json.raw("tagCreateTime"),
      tagTimeRetained: json.raw("tagTimeRetained"),
    },
  };
}

/** Tells apart two snapshots that got the same ID after a rollback or a re-creation: list names hold a UUID. */
export function snapshotIdentity(snapshot: Snapshot): string {
  return `${snapshot.id}/${snapshot.baseList.name}/${snapshot.deltaList.name}`;
}

function listRef(json: MetadataRecord, key: string): ManifestListRef {
  return { name: json.string(key), size: json.optionalNumber(`${key}Size`) };
}

/** `JSON.parse` would round it. Inside a JSON string the quotes would be escaped, so only a key matches. */
function exactLong(text: string, key: string): bigint | undefined {
  const digits = new RegExp(`[{,]\\s*"${key}"\\s*:\\s*(-?\\d{1,19})`).exec(text)?.[1];
  return digits === undefined ? undefined : BigInt(digits);
}
