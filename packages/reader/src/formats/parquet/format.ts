// The enumerations of parquet.thrift, and the field numbers of those of its structs that several files read.

export const SCHEMA_ELEMENT = {
  type: 1,
  typeLength: 2,
  repetition: 3,
  name: 4,
  childCount: 5,
  convertedType: 6,
  scale: 7,
  precision: 8,
  fieldId: 9,
  logicalType: 10,
};
export const STATISTICS = {
  legacyMax: 1,
  legacyMin: 2,
  nullCount: 3,
  max: 5,
  min: 6,
  isMaxExact: 7,
  isMinExact: 8,
  nanCount: 9,
};

export enum Physical {
  Boolean,
  Int32,
  Int64,
  Int96,
  Float,
  Double,
  ByteArray,
  FixedLenByteArray,
}

export enum Repetition {
  Required,
  Optional,
  Repeated,
}

export enum Encoding {
  Plain = 0,
  PlainDictionary = 2,
  Rle = 3,
  BitPacked = 4,
  DeltaBinaryPacked = 5,
  DeltaLengthByteArray = 6,
  DeltaByteArray = 7,
  RleDictionary = 8,
  ByteStreamSplit = 9,
  Alp = 10,
}

export enum PageType {
  Data,
  Index,
  Dictionary,
  DataV2,
}

export enum Compression {
  None,
  Snappy,
  Gzip,
  Lzo,
  Brotli,
  HadoopLz4,
  Zstd,
  Lz4,
}

export enum Logical {
  String = 1,
  Map,
  List,
  Enum,
  Decimal,
  Date,
  Time,
  Timestamp,
  Integer = 10,
  Null,
  Json,
  Bson,
  Uuid,
  Float16,
  Variant,
}

/** The annotations that came before `Logical`. */
export enum Converted {
  Utf8,
  Map,
  MapKeyValue,
  List,
  Enum,
  Decimal,
  Date,
  TimeMillis,
  TimeMicros,
  TimestampMillis,
  TimestampMicros,
  Uint8,
  Uint16,
  Uint32,
  Uint64,
  Int8,
  Int16,
  Int32,
  Int64,
  Json,
  Bson,
  Interval,
}

export function usesDictionary(encoding: Encoding | undefined): boolean {
  return encoding === Encoding.RleDictionary || encoding === Encoding.PlainDictionary;
}
