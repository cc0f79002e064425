import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fixturePath } from "./expected.ts";

const absent = (path: string) => Object.assign(new Error(`no ${path}`), { code: "ENOENT" });

/**
 * A custom store that shows a fixture with another history: each of its snapshots holds the files of one of the fixture's.
 * So a test can commit, compact and roll back with what a real writer wrote.
 */
export class ReplayedTable {
  /** The fixture's snapshot IDs. */
  readonly sources: number[];
  /** For each snapshot from 1 on, its source. */
  history: number[] = [];
  /** As in Paimon, a rollback leaves the schemas. */
  schemaId = 0;
  /** Paths within the table. */
  readonly reads: string[] = [];
  /** Called before each request is answered. */
  intercept: (path: string, signal?: AbortSignal) => unknown = () => {};
  private readonly root: string;

  constructor(name: string) {
    this.root = fixturePath(name);
    const ids = readdirSync(join(this.root, "snapshot")).flatMap((file) => /^snapshot-(\d+)$/.exec(file)?.[1] ?? []);
    this.sources = ids.map(Number).sort((a, b) => a - b);
  }

  commit(source: number): void {
    this.schemaId = Math.max(this.schemaId, this.snapshot(source).schemaId);
    this.history.push(source);
  }

  /** The reads of data files since the last call. */
  takeDataReads(): string[] {
    return this.reads.splice(0).filter((path) => /(^|\/)data-/.test(path));
  }

  async read(location: string, signal?: AbortSignal): Promise<Uint8Array> {
    const path = await this.ask(location, signal);
    if (path === "snapshot/LATEST") return Buffer.from(String(this.history.length));
    if (!this.shows(path)) throw absent(path);
    const id = Number(/^snapshot\/snapshot-(\d+)$/.exec(path)?.[1]);
    if (!id) return readFileSync(join(this.root, path));
    return Buffer.from(JSON.stringify({ ...this.snapshot(this.history[id - 1]), id }));
  }

  async readInto(location: string, offset: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    target.set((await this.read(location, signal)).subarray(offset, offset + target.length));
  }

  async size(location: string, signal?: AbortSignal): Promise<number> {
    return (await this.read(location, signal)).length;
  }

  async list(location: string, signal?: AbortSignal) {
    const path = await this.ask(location, signal);
    if (path === "snapshot") return this.history.map((_, i) => ({ name: `snapshot-${i + 1}`, isDirectory: false }));
    if (!statSync(join(this.root, path), { throwIfNoEntry: false })) return [];
    const entries = readdirSync(join(this.root, path), { withFileTypes: true });
    const shown = entries.filter(({ name }) => this.shows(`${path}/${name}`));
    return shown.map((entry) => ({ name: entry.name, isDirectory: entry.isDirectory() }));
  }

  private async ask(location: string, signal?: AbortSignal): Promise<string> {
    const path = location.replace(/^[^/]*\/\/[^/]*\/?/, "");
    this.reads.push(path);
    await this.intercept(path, signal);
    return path;
  }

  private shows(path: string): boolean {
    const [, kind, id] = /^(snapshot|schema)\/\1-(\d+)$/.exec(path) ?? [];
    return !kind || Number(id) <= (kind === "schema" ? this.schemaId : this.history.length);
  }

  private snapshot(source: number) {
    return JSON.parse(readFileSync(join(this.root, "snapshot", `snapshot-${source}`), "utf8"));
  }
}

/** Tables by name, as the store for `replay://NAME`. */
export function replayStore(tables: Map<string, ReplayedTable>) {
  const of = (location: string) => tables.get(new URL(location).host) as ReplayedTable;
  return {
    read: (location: string, signal?: AbortSignal) => of(location).read(location, signal),
    readInto: (location: string, offset: number, target: Uint8Array, signal?: AbortSignal) =>
      of(location).readInto(location, offset, target, signal),
    size: (location: string, signal?: AbortSignal) => of(location).size(location, signal),
    list: (location: string, signal?: AbortSignal) => of(location).list(location, signal),
  };
}
