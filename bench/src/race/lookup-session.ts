import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WAREHOUSE } from "../paths.ts";
import type { Job, LookupTarget, Pace } from "../protocol.ts";
import type { Measurement } from "../results.ts";
import { keyDigests, readWords } from "../setup/tables.ts";
import { RunnerProcess } from "./runner-process.ts";

/** Counts the answers in a runner's log that are not what Java Paimon's batch read gives for their keys. */
export class AnswerCheck {
  private readonly folder = mkdtempSync(join(tmpdir(), "paimon-bench-"));
  private readonly log = join(this.folder, "answers");
  private readonly digests: Int32Array;
  wrong = 0;

  constructor(table: string) {
    this.digests = keyDigests(table);
  }

  target(): LookupTarget {
    return { keys: this.digests.length, log: this.log };
  }

  /** Checks and empties the log, which must hold every answer that the runner claims. */
  settle(claimed: number): void {
    const words = readWords(this.log);
    rmSync(this.log);
    if (words.length !== 2 * claimed) throw new Error(`it logged ${words.length / 2} of ${claimed} answers`);
    for (let at = 0; at < words.length; at += 2) if (this.digests[words[at]] !== words[at + 1]) this.wrong++;
  }

  close(): void {
    rmSync(this.folder, { recursive: true });
  }
}

export interface Asker {
  command: string[];
  table: string;
  options?: Record<string, string>;
  hot?: LookupTarget["hot"];
}

/** A runner that keeps one table open, and whose every answer is checked. */
export class LookupSession {
  private peakRssMb = 0;

  private constructor(
    private readonly asker: Asker,
    private readonly check: AnswerCheck,
    private readonly process: RunnerProcess,
  ) {}

  static async start(asker: Asker): Promise<LookupSession> {
    return new LookupSession(asker, new AnswerCheck(asker.table), await RunnerProcess.start(asker.command));
  }

  /** The peak RSS and the count of wrong answers cover the whole session so far. */
  async lookUp(pace: Pace): Promise<Measurement> {
    const { table, hot } = this.asker;
    const reply = await this.run({ kind: "get", table, lookups: { ...pace, ...this.check.target(), hot } });
    this.check.settle(reply.rows);
    return { ...reply, extras: { ...reply.extras, wrong: this.check.wrong } };
  }

  async run(job: Pick<Job, "kind" | "table" | "lookups">): Promise<Measurement> {
    const { options } = this.asker;
    const reply = await this.process.run({ ...job, warehouse: WAREHOUSE, files: [], workers: 2, options });
    this.peakRssMb = Math.max(this.peakRssMb, reply.peakRssMb);
    return { extras: {}, ...reply, peakRssMb: this.peakRssMb, samples: 1 };
  }

  async stop(): Promise<void> {
    await this.process.stop();
    this.check.close();
  }
}
