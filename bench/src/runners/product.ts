import type { Table as ArrowTable, RecordBatch } from "apache-arrow";
import type { Job, Query } from "../protocol.ts";
import { toSql } from "./serve.ts";

/** The part of the public API that the benchmark uses. It loads a build, so it can compare one with another. */
export interface Product {
  createRuntime(settings: { workers?: number; options: Record<string, string> }): Promise<Runtime>;
}

export interface Runtime {
  openTable(path: string): Promise<Table>;
  close(): Promise<void>;
}

export type Row = Record<string, unknown>;

export interface Table {
  scan(request: ScanRequest): Scan;
  get(key: number | Row, options?: { signal?: AbortSignal }): Promise<Row | null | undefined>;
  follow(request: { mode: "diff"; from?: number; where?: string; wait: boolean }): AsyncIterable<Scan>;
  getMany(keys: number[]): Promise<(Row | undefined)[]>;
}

export interface ScanRequest {
  columns?: string[];
  where?: string;
  limit?: number;
  signal?: AbortSignal;
}

export interface Scan extends AsyncIterable<RecordBatch> {
  forEach(callback: (batch: RecordBatch) => unknown): Promise<void>;
  rows(): AsyncIterable<Row>;
  toArrow(): Promise<ArrowTable>;
  count(): Promise<number | bigint>;
  plan(): Promise<{ splits: { files: unknown[] }[] }>;
  metrics(): Record<string, number>;
}

export function scanRequest({ columns, filter, limit }: Query): ScanRequest {
  return { columns, where: filter && toSql(filter), limit };
}

/** Data-file reads by the product's own count. On a remote table the store's count replaces it. */
export function io(scan: Scan): Record<string, number> {
  const metrics = scan.metrics();
  return { requests: metrics["read-ahead-cache.io.count"], bytes: metrics["read-ahead-cache.io.bytes"] };
}

export function openTable(runtime: Runtime, { warehouse }: Job, table: string): Promise<Table> {
  return runtime.openTable(`${warehouse}/bench.db/${table}`);
}
