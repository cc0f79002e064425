import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BENCH, CACHE, DATABASE, WAREHOUSE } from "../paths.ts";
import { java, python, run } from "./toolchains.ts";

const MADE_FROM: Record<string, string | undefined> = {
  events_10x: "events",
  no_page_index: "wide",
  followed: "upserts",
  followed_10x: "upserts_10x",
};
const KEYS: Record<string, number> = { upserts: 2_000_000, upserts_10x: 20_000_000 };

export function tablePath(table: string): string {
  return join(WAREHOUSE, DATABASE, table);
}

/** Exists once the table is whole, and holds the answers that runners have agreed on for it. */
export function tableRecord(table: string): string {
  return join(CACHE, "built", table);
}

export function ensureTable(table: string): void {
  if (existsSync(tableRecord(table)) && existsSync(tablePath(table))) return;
  const source = MADE_FROM[table];
  if (source) ensureTable(source);
  console.error(`Writing the table ${table}`);
  rmSync(tableRecord(table), { force: true });
  rmSync(digestFile(table), { force: true });
  rmSync(tablePath(table), { recursive: true, force: true });
  const [command, ...args] =
    table === "no_page_index" ? [python("pypaimon"), join(BENCH, "python/no_page_index.py")] : java("Tables");
  run(command, [...args, WAREHOUSE, table]);
  if (table === "embeddings") run(python("pypaimon"), [join(BENCH, "python/index_embeddings.py"), WAREHOUSE, table]);
  mkdirSync(join(CACHE, "built"), { recursive: true });
  writeFileSync(tableRecord(table), "");
}

function digestFile(table: string): string {
  return `${tableRecord(table)}.digests`;
}

/** The digest of each key's row, by key, as Java Paimon's batch read gives it. */
export function keyDigests(table: string): Int32Array {
  ensureTable(table);
  const file = digestFile(table);
  if (!existsSync(file)) {
    console.error(`Recording the rows of ${table}`);
    const [command, ...args] = java("Digest");
    run(command, [...args, WAREHOUSE, table, String(KEYS[table]), `${file}.part`]);
    renameSync(`${file}.part`, file);
  }
  return readWords(file);
}

export function readWords(file: string): Int32Array {
  const { buffer, byteOffset, length } = readFileSync(file);
  return new Int32Array(buffer, byteOffset, length / 4);
}

/** Relative to the table. In a table that is raced, nothing is compacted or deleted, so every file on disk is live. */
export function dataFiles(table: string): string[] {
  return readdirSync(tablePath(table), { recursive: true, encoding: "utf8" }).filter(isDataFile).sort();
}

export function isDataFile(path: string): boolean {
  return /\.(parquet|orc)$/.test(path);
}
