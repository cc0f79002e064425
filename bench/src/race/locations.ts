import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BUCKET, DATABASE, WAREHOUSE } from "../paths.ts";
import type { Job } from "../protocol.ts";
import { dataFiles, tablePath } from "../setup/tables.ts";
import { Store, type Traffic } from "./store.ts";

export type Location = Pick<Job, "warehouse" | "files" | "s3" | "scratch">;

/** Hands out new paths to the same tables, so that no cache keyed by path holds an answer. */
export interface Locations {
  next(table: string): Location;
  /** What the store served since the last call; nothing for local tables. */
  takeTraffic(): Traffic | undefined;
  close(): void;
}

export function locate(warehouse: string, table: string): Location {
  return { warehouse, files: dataFiles(table).map((file) => `${warehouse}/${DATABASE}/${table}/${file}`) };
}

export function localLocations(): Locations {
  const folder = mkdtempSync(join(tmpdir(), "paimon-bench-"));
  let count = 0;
  return {
    next(table) {
      const link = join(folder, `turn-${count++}`);
      symlinkSync(WAREHOUSE, link);
      return { ...locate(link, table), scratch: folder };
    },
    takeTraffic: () => undefined,
    close: () => rmSync(folder, { recursive: true }),
  };
}

export async function remoteLocations(failureRate = 0): Promise<Locations> {
  const store = new Store(WAREHOUSE);
  store.failureRate = failureRate;
  const s3 = { endpoint: await store.listen(), region: "us-east-1", accessKey: "bench", secretKey: "bench-secret" };
  let count = 0;
  return {
    next(table) {
      store.preload(tablePath(table));
      return { ...locate(`s3://${BUCKET}/turn-${count++}`, table), s3 };
    },
    takeTraffic: () => store.takeTraffic(),
    close: () => store.close(),
  };
}
