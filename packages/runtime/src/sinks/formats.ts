/** `json` is one array, `arrow` an Arrow IPC stream, and `arrow-file` Arrow's file format (Feather). */
export type EncodeFormat = "csv" | "tsv" | "jsonl" | "json" | "arrow" | "arrow-file" | "parquet";

export interface EncodeSettings {
  /** Leaves CSV and TSV cells that start like a formula as they are. By default they get a leading `'`. */
  rawCsv?: boolean | undefined;
  /** Starts CSV or TSV with a byte order mark, by which Excel knows UTF-8. */
  bom?: boolean | undefined;
  /** Compresses the document with gzip. Not for Parquet, which is compressed within. */
  gzip?: boolean | undefined;
}
