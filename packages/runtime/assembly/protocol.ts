// The numbers that the kernels and their callers agree on. This file is both AssemblyScript and TypeScript.

/** What a node of a line's plan writes. */
export enum Shape {
  /** Only a label, after the last field of a row or a struct. */
  End,
  Null,
  Boolean,
  Int8,
  Int16,
  Int32,
  Int64,
  Uint8,
  Uint16,
  Uint32,
  Uint64,
  Float16,
  Float32,
  Float64,
  Decimal,
  Date,
  Time,
  Timestamp,
  ZonedTimestamp,
  Binary,
  Text,
  List,
  Map,
  Struct,
  /** Text that is JSON already. */
  Json,
}

export enum LineFlag {
  GuardsFormulas = 1,
  EscapesControls = 2,
}

/** How a fixed-width value becomes the one that Parquet stores. */
export enum Conversion {
  Copy,
  FromInt8,
  FromInt16,
  FromUint8,
  FromUint16,
  /** A decimal's low bytes. */
  Narrow,
  BigEndian,
}

/** How stored values compare. */
export enum Order {
  Int32,
  Int64,
  Uint8,
  Uint32,
  Uint64,
  Float16,
  Float32,
  Float64,
  /** Sixteen bytes, signed, high byte first. */
  Decimal,
  Bytes,
}
