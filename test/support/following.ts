import { copyFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Commit, FollowSettings, Runtime } from "../../packages/runtime/src/index.ts";
import { gather } from "./changes.ts";
import { expectedRead } from "./expected.ts";
import { canonicalRows } from "./expected-arrow.ts";
import { type Row, sortedLines } from "./expected-values.ts";

export function catchingUp(runtime: Runtime): (path: string, settings?: FollowSettings) => Promise<Commit[]> {
  return async (path, settings) => gather((await runtime.openTable(path)).follow({ ...settings, wait: false }));
}

export const idsOf = (commits: Commit[]) => commits.map(({ snapshotId }) => snapshotId);

/** Java's read of a snapshot, as `KeyedCopy.lines` gives it. */
export const javaLines = (name: string, snapshot?: number) => sortedLines(expectedRead(name, { snapshot }).rows);

/** A copy of a table with a primary key, kept by applying commits in order. */
export class KeyedCopy {
  private readonly rows = new Map<string, Row>();

  async apply(...commits: Commit[]): Promise<this> {
    for (const commit of commits) {
      const { columns, primaryKeys } = commit.tableSchema;
      for (const [kind, ...row] of await canonicalRows(commit)) {
        const key = JSON.stringify(row.filter((_, i) => primaryKeys.includes(columns[i].name)));
        if (String(kind).startsWith("-")) this.rows.delete(key);
        else this.rows.set(key, row);
      }
    }
    return this;
  }

  get lines(): string[] {
    return sortedLines([...this.rows.values()]);
  }
}

export const snapshotFile = (table: string, id: number) => join(table, "snapshot", `snapshot-${id}`);
export const commitMillis = (table: string, id: number): number =>
  JSON.parse(readFileSync(snapshotFile(table, id), "utf8")).timeMillis;

export function removeSnapshots(table: string, ...ids: number[]): void {
  for (const id of ids) rmSync(snapshotFile(table, id));
}

export function tagSnapshot(table: string, id: number, name: string): void {
  mkdirSync(join(table, "tag"), { recursive: true });
  copyFileSync(snapshotFile(table, id), join(table, "tag", `tag-${name}`));
}
