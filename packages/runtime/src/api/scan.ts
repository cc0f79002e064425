import { channel } from "node:diagnostics_channel";
import { PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { newCounters, toMetrics } from "@paimon-scan/cache-actor/cache/counters";
import type { Plan } from "@paimon-scan/planner/plan";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import type { Engine } from "../engine/engine.ts";
import { execute } from "../engine/execute.ts";
import type { Workload } from "../engine/workload.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import { rowsOf } from "../results/rows.ts";
import { checkSettings } from "./arguments.ts";
import { explanationOf } from "./explain.ts";
import { awaitableRows } from "./rows.ts";
import type { Explanation, Row, Rows, Scan, ScanPlan, ScanSplit } from "./types.ts";

const scanEnded = channel("paimon-scan:scan");

/** Counters that every scan reports, even at zero. */
const ALWAYS_REPORTED: Metrics = {
  "scan.rows": 0,
  "scan.planned-bytes": 0,
  "scan.finished-bytes": 0,
  "scan.plan-ms": 0,
  "scan.read-ms": 0,
  ...toMetrics(newCounters()),
};

/** A planned scan of a table, a file or a single split. */
export interface Planned {
  plan: Plan;
  splits(): ScanSplit[];
  workload(query: Query): Workload;
  /** The number of rows, if metadata alone gives it. */
  exactCount(): number | undefined;
  /** Throws a failed read's error, or a better one if what was planned has changed since. */
  diagnose(error: unknown, options: ReadSettings, signal: AbortSignal): Promise<never>;
}

export interface ScanSetup {
  location: string;
  options: ReadSettings;
  signal: AbortSignal | undefined;
  plan(metrics: Metrics, signal: AbortSignal): Promise<Planned>;
  /** For a file, which no snapshot holds still: each way of reading the scan plans anew. */
  mayChange?: boolean;
}

export interface BatchSettings {
  keepsAll?: boolean;
  columns?: Field[];
  planned?: Planned;
}

export class ScanImpl implements Scan {
  // Private names keep options, and the secrets in them, out of console.log and JSON.stringify.
  readonly #engine: Engine;
  readonly #setup: ScanSetup;
  readonly #metrics: Metrics = { ...ALWAYS_REPORTED };
  readonly #reads = new Set<AsyncGenerator<Batch>>();
  readonly #disposal = new AbortController();
  #planning: Promise<Planned> | undefined;

  constructor(engine: Engine, setup: ScanSetup) {
    this.#engine = engine;
    this.#setup = setup;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<RecordBatch> {
    const [{ arrowBatch, arrowSchema }, planned] = await Promise.all([loadArrow(), this.#current()]);
    const schema = arrowSchema(await this.fields(planned));
    for await (const batch of this.batches({ planned })) yield arrowBatch(schema, batch);
  }

  async toArrow(): Promise<ArrowTable> {
    const [{ arrowBatch, arrowSchema, arrowTable }, planned] = await Promise.all([loadArrow(), this.#current()]);
    const schema = arrowSchema(await this.fields(planned));
    const batches: RecordBatch[] = [];
    for await (const batch of this.batches({ planned, keepsAll: true })) batches.push(arrowBatch(schema, batch));
    return arrowTable(schema, batches);
  }

  rows(): Rows {
    return awaitableRows(() => this.#rowGroups());
  }

  async count(): Promise<number> {
    const planned = await this.#current();
    const known = planned.exactCount();
    if (known !== undefined) return Math.min(known, planned.plan.query.limit ?? known);
    let count = 0;
    for await (const batch of this.batches({ planned, columns: [] })) count += batch.rowCount;
    return count;
  }

  async schema(): Promise<Schema> {
    const [{ arrowSchema }, planned] = await Promise.all([loadArrow(), this.#current()]);
    return arrowSchema(await this.fields(planned));
  }

  async plan(): Promise<ScanPlan> {
    const planned = await this.#current();
    return { snapshotId: planned.plan.snapshotId, splits: planned.splits() };
  }

  async explain(settings: { analyze?: boolean | undefined } = {}): Promise<Explanation> {
    checkSettings(settings, ["analyze"], "explain()");
    const planned = await this.#current();
    if (!settings.analyze) return explanationOf(this.#setup.location, planned);
    for await (const _ of this.batches({ planned }));
    return explanationOf(this.#setup.location, planned, this.metrics());
  }

  metrics(): Record<string, number> {
    return { ...this.#metrics };
  }

  /** Ends the reads in progress. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort(new PaimonScanError("CLOSED", "The scan is closed."));
    await Promise.all([...this.#reads].map((read) => read.return(undefined)));
  }

  /** Not public. The plan is made once, so that every way of reading the scan sees one snapshot. */
  planned(): Promise<Planned> {
    this.#planning ??= this.#makePlan();
    return this.#planning;
  }

  /** Not public. */
  async fields(planned?: Planned): Promise<Field[]> {
    return (planned ?? (await this.planned())).plan.query.columns;
  }

  /** Not public: the rows as plain columns, which need no apache-arrow. */
  async *batches({ keepsAll = false, columns, planned }: BatchSettings = {}): AsyncGenerator<Batch> {
    const { plan, workload, diagnose } = planned ?? (await this.planned());
    const { options, signal } = this.#setup;
    const query = { ...plan.query, columns: columns ?? plan.query.columns };
    const settings = { options, metrics: this.#metrics, signals: [signal, this.#disposal.signal], keepsAll };
    const read = execute(this.#engine, workload(query), settings);
    const start = performance.now();
    let failure: PaimonScanError | undefined;
    this.#reads.add(read);
    try {
      yield* read;
      // A read that was ended from outside must not pass for a complete one.
      this.#disposal.signal.throwIfAborted();
    } catch (error) {
      const diagnosis = (signal: AbortSignal): Promise<never> => diagnose(error, options, signal);
      failure = await this.#engine.run(settings.signals, diagnosis).catch(toPaimonScanError);
      throw failure;
    } finally {
      this.#reads.delete(read);
      addMetric(this.#metrics, "scan.read-ms", performance.now() - start);
      this.#publish(plan.snapshotId, failure);
    }
  }

  #current(): Promise<Planned> {
    return this.#setup.mayChange ? this.#makePlan() : this.planned();
  }

  async #makePlan(): Promise<Planned> {
    const start = performance.now();
    const signals = [this.#setup.signal, this.#disposal.signal];
    try {
      return await this.#engine.run(signals, (signal) => this.#setup.plan(this.#metrics, signal));
    } catch (error) {
      this.#planning = undefined;
      this.#publish(null, toPaimonScanError(error));
      throw error;
    } finally {
      addMetric(this.#metrics, "scan.plan-ms", performance.now() - start);
    }
  }

  async *#rowGroups(): AsyncGenerator<Row[]> {
    const planned = await this.#current();
    const fields = await this.fields(planned);
    for await (const batch of this.batches({ planned })) yield* rowsOf(fields, batch);
  }

  #publish(snapshotId: number | null, error: PaimonScanError | undefined): void {
    if (!scanEnded.hasSubscribers) return;
    scanEnded.publish({ location: this.#setup.location, snapshotId, metrics: this.metrics(), error });
  }
}

export function loadArrow(): Promise<typeof import("../results/arrow.ts")> {
  return import("../results/arrow.ts");
}
