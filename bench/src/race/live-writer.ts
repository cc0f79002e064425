import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { WAREHOUSE } from "../paths.ts";
import type { LiveTable, Reading } from "../protocol.ts";
import { tablePath } from "../setup/tables.ts";
import { java } from "../setup/toolchains.ts";

const KEYS = 10_000;

/** Its times are on the clock of `Reading`. It became the latest at some moment between the two. */
interface Commit {
  began: number;
  ended: number;
  compacted: boolean;
  /** Every key's digest once the commit is in. */
  state: Int32Array;
}

/** Java Paimon committing to a new table, and the model of that table: what it says that it wrote. */
export class LiveWriter {
  private readonly folder = mkdtempSync(join(tmpdir(), "paimon-bench-"));
  readonly table: LiveTable = {
    warehouse: WAREHOUSE,
    name: `live_${process.pid}`,
    keys: KEYS,
    log: join(this.folder, "readings"),
  };
  private readonly commits: Commit[] = [];
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly closed: Promise<unknown>;
  private readonly firstCommit: Promise<unknown>;

  constructor() {
    const [command, ...args] = java("LiveWriter");
    // The optimising compiler would take a core from the soak, and the writer has little to do.
    this.child = spawn(command, ["-XX:TieredStopAtLevel=1", ...args, WAREHOUSE, this.table.name, String(KEYS)], {
      env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true" },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.closed = once(this.child, "close");
    const lines = createInterface({ input: this.child.stdout }).on("line", (line) => this.record(line));
    this.firstCommit = once(lines, "line");
  }

  async ready(): Promise<void> {
    await Promise.race([this.firstCommit, this.closed]);
    if (this.commits.length === 0) throw new Error("the writer made no commit");
  }

  /** Stops the writer, and holds each logged reading against the states that may have been the latest during it. */
  async judge(): Promise<Record<string, number>> {
    await this.stop();
    if (this.child.exitCode !== 0) throw new Error("the writer failed");
    const { commits } = this;
    const counts = { liveLookups: 0, liveScans: 0, liveWrong: 0, liveTelling: 0, slowestLookupMs: 0 };
    for (const line of readFileSync(this.table.log, "utf8").split("\n").filter(Boolean)) {
      const reading: Reading = JSON.parse(line);
      const earliest = commits.findLastIndex(({ ended }) => ended < reading.began);
      const latest = commits.findLastIndex(({ began }) => began <= reading.ended);
      counts[reading.keys ? "liveLookups" : "liveScans"]++;
      if (reading.keys) counts.slowestLookupMs = Math.max(counts.slowestLookupMs, reading.ended - reading.began);
      if (!commits.slice(earliest, latest + 1).some(({ state }) => agrees(reading, state))) counts.liveWrong++;
      else if (reading.keys && earliest > 0 && !agrees(reading, commits[earliest - 1].state)) counts.liveTelling++;
    }
    return { ...counts, commits: commits.length, compactions: commits.filter(({ compacted }) => compacted).length };
  }

  async close(): Promise<void> {
    await this.stop();
    rmSync(tablePath(this.table.name), { recursive: true, force: true });
    rmSync(this.folder, { recursive: true });
  }

  private async stop(): Promise<void> {
    this.child.stdin.end();
    await this.closed;
  }

  private record(line: string): void {
    const { digests, ...commit } = JSON.parse(line);
    const state = this.commits.at(-1)?.state.slice() ?? new Int32Array(KEYS);
    for (const [key, digest] of Object.entries<number>(digests)) state[Number(key)] = digest;
    this.commits.push({ ...commit, state });
  }
}

function agrees({ keys, digests }: Reading, state: Int32Array): boolean {
  const expected = keys?.map((key) => state[key]) ?? state;
  return digests.length === expected.length && digests.every((digest, i) => digest === expected[i]);
}
