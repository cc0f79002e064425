import type { Pause } from "@paimon-scan/base/abort";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import type { AdmissionQueue } from "../admission/queue.ts";
import { merged, type Run } from "./runs.ts";

/** Runs are shrunk when they have grown by this much, and to twice their size. */
const LEAST_GROWTH_BYTES = 2 * 1024 * 1024;
/** What the objects of a column take, which matters where runs are short. */
const COLUMN_BYTES = 256;

/** An answer that is left half read is never ended. Its memory is free once it has been collected. */
const abandoned = new FinalizationRegistry<Charge>((charge) => charge.release());

/** What one answer holds of `memory-limit`. */
export class Charge {
  private bytes = 0;
  private isReleased = false;

  constructor(private readonly queue: AdmissionQueue) {}

  get room(): number {
    return this.queue.roomToKeep;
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
    const { charge } = this.holder;
    this.runs.push([batch]);
    this.count(weightOf(batch));
    // Near the limit too, but not again and again for a few rows.
    const due = charge.room < 0 ? 1.25 * this.shrunkBytes : Math.max(2 * this.shrunkBytes, LEAST_GROWTH_BYTES);
    if (this.shrink && this.bytes > due) await this.compact();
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
    const whole = merged(
      runs.map((run) => this.taken(run)),
      this.holder.pause,
    );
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
