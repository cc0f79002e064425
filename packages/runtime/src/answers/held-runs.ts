import type { Pause } from "@paimon-scan/base/abort";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { withPauses } from "@paimon-scan/base/steps";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import type { AdmissionQueue } from "../admission/queue.ts";
import { distinctShare, fitsWindow, keysOf, merged, type Run } from "./runs.ts";
import { compareKeys } from "./sort-keys.ts";

/** Runs are shrunk when they have grown to this size, and to twice their last. */
const LEAST_GROWTH_BYTES = 2 * 1024 * 1024;
/** Merging groups takes seconds near the limit, and would only put off a refusal if it kept more of them than this. */
const MOST_KEPT = 0.85;
/** The parts of a run arrive among those of other tasks. */
const OPEN_RUNS = 32;
/** Any answer may hold this share of the budget, so that a page of rows never fails for another's large sort. */
const ASSURED_SHARE = 1 / 128;
/** What the objects of a column take, which matters where runs are short. */
const COLUMN_BYTES = 256;

/** An answer that is left half read is never ended. Its memory is free once it has been collected. */
const abandoned = new FinalizationRegistry<Charge>((charge) => charge.release());

/** What one answer holds of `memory-limit`. */
export class Charge {
  private bytes = 0;
  private isReleased = false;

  constructor(
    private readonly queue: AdmissionQueue,
    private readonly memoryLimit: number,
  ) {}

  get room(): number {
    return Math.max(this.queue.roomToKeep, this.memoryLimit * ASSURED_SHARE - this.bytes);
  }

  /** Releases it when `owner` is collected, if not before. */
  tieTo(owner: object): void {
    abandoned.register(owner, this, this);
  }

  add(bytes: number): void {
    if (this.isReleased) return;
    this.bytes += bytes;
    this.queue.keep(bytes);
    if (bytes < 0) this.queue.settle();
  }

  release(): void {
    this.add(-this.bytes);
    this.isReleased = true;
    abandoned.unregister(this);
  }

  refusal(work: string): PaimonScanError {
    const share = `${Math.floor((this.room + this.bytes) / 2 ** 20)} MiB`;
    const advice =
      "Narrow it with a filter or a limit, raise the option, or use sql() or the command sql, which spill to disk.";
    const message = `The ${work} needs more than the ${share} that memory-limit has left for it. ${advice}`;
    return new PaimonScanError("LIMIT_EXCEEDED", message, { option: "memory-limit" });
  }
}

function weightOf(batch: Batch): number {
  return batchBytes(batch) + batch.columns.length * COLUMN_BYTES;
}

/** The sorted runs that the workers have delivered, until they are read as one. */
export class HeldRuns {
  private runs: Batch[][] = [];
  private bytes = 0;
  private shrunkBytes = 0;

  constructor(
    private readonly holder: { charge: Charge; pause: Pause },
    private readonly work: "sort" | "grouping",
    /** Leaves out the rows of a run that are not needed, or joins them. */
    private readonly shrink?: (run: Run) => Run,
  ) {}

  async add(batch: Batch): Promise<void> {
    const { charge, pause } = this.holder;
    const goesOn = (run: Batch[]): boolean => {
      const last = run.at(-1);
      return !last || compareKeys(keysOf(last), last.rowCount - 1, keysOf(batch), 0) <= 0;
    };
    if (!this.runs.slice(-OPEN_RUNS).findLast(goesOn)?.push(batch)) this.runs.push([batch]);
    this.count(weightOf(batch));
    // Near the limit too, but not again and again for a few rows.
    const due = charge.room < 0 ? 1.25 * this.shrunkBytes : Math.max(LEAST_GROWTH_BYTES, 2 * this.shrunkBytes);
    if (this.shrink && this.bytes > due) {
      const isFutile =
        this.work === "grouping" && (await withPauses(distinctShare(this.runs.flat()), pause)) > MOST_KEPT;
      if (isFutile) this.shrunkBytes = this.bytes;
      else await this.compact();
    }
    if (charge.room < 0) throw charge.refusal(this.work);
  }

  /** Makes one run of them, which stays held. */
  async compact(): Promise<readonly Batch[]> {
    const run: Batch[] = [];
    for await (const batch of this.drain()) {
      run.push(batch);
      this.count(weightOf(batch));
    }
    this.runs = [run];
    this.shrunkBytes = this.bytes;
    return run;
  }

  /** Each batch is let go of as its turn comes. */
  async *drain(): AsyncGenerator<Batch> {
    const runs = this.runs.splice(0);
    const taken = runs.map((run) => this.taken(run));
    const isMerged = runs.length === 1 && runs[0].length === 1 && fitsWindow(runs[0][0]);
    const whole = isMerged ? taken[0] : merged(taken, this.holder.pause);
    try {
      yield* this.shrink?.(whole) ?? whole;
    } finally {
      for (const batch of runs.flat()) this.count(-weightOf(batch));
    }
  }

  private async *taken(run: Batch[]): AsyncGenerator<Batch> {
    while (run.length > 0) {
      yield run[0];
      this.count(-weightOf(run.shift() as Batch));
    }
  }

  private count(bytes: number): void {
    this.bytes += bytes;
    this.holder.charge.add(bytes);
  }
}
