/** CSV with a header, JSON lines, or an Arrow IPC stream. */
export type EncodeFormat = "csv" | "jsonl" | "arrow";

export interface EncodeSettings {
  /** Leaves CSV cells that start like a formula as they are. By default they get a leading `'`. */
  rawCsv?: boolean | undefined;
}
