import { channel } from "node:diagnostics_channel";
import { PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import { addMetric, type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import type { Steps } from "@paimon-scan/base/steps";
import { newCounters, toMetrics } from "@paimon-scan/cache-actor/cache/counters";
import { paced } from "@paimon-scan/planner/pacing";
import type { Plan } from "@paimon-scan/planner/plan";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { TableReference } from "@paimon-scan/storage/backend";
import { readAnswer } from "../answers/read-answer.ts";
import type { Subset } from "../answers/reading.ts";
import { resultFields, rowKindsOf } from "../changes/row-kinds.ts";
import type { Engine } from "../engine/engine.ts";
import type { Execution } from "../engine/execute.ts";
import type { Workload } from "../engine/workload.ts";
import { EarlyRead } from "../lookup/early-read.ts";
import { executeOrRecall } from "../lookup/index-rows.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Piece } from "../pool/read-task.ts";
import type { OutputOf, Sink } from "../sinks/sink.ts";
import { checkSettings, notInParts } from "./arguments.ts";
import { explanationOf } from "./explain.ts";
import { type OpenRows, RowSetImpl } from "./row-set.ts";
import { traced } from "./tracing.ts";
import type { Explanation, Scan, ScanPlan, ScanSplit, SplitFile, TracedOperation } from "./types.ts";

const scanEnded = channel("paimon-scan:scan");

/** Counters that every scan reports, even at zero. */
const ALWAYS_REPORTED: Metrics = {
  "scan.rows": 0,
  "scan.planned-bytes": 0,
  "scan.finished-bytes": 0,
  "scan.plan-ms": 0,
  "scan.read-ms": 0,
  "scan.suspensions": 0,
  ...toMetrics(newCounters()),
};

/** A planned scan of a table, a file or a single split. */
export interface Planned {
  plan: Plan;
  splits(table: TableReference | undefined): Steps<ScanSplit[]>;
  /** By split. */
  files(): (readonly SplitFile[])[];
  workload(query: Query, subset?: Subset): Workload;
  /** The number of rows, if metadata alone gives it. */
  exactCount(): number | undefined;
  /** Throws a failed read's error, or a better one if what was planned has changed since. */
  diagnose(error: unknown, options: ReadSettings, signal: AbortSignal): Promise<never>;
}

export interface ScanSetup {
  location: string;
  source: NonNullable<TracedOperation["source"]>;
  options: ReadSettings;
  signal: AbortSignal | undefined;
  /** `readEarly` may be given a guess at the plan, before the plan is known. */
  plan(metrics: Metrics, signal: AbortSignal, readEarly?: (guess: Planned) => void): Promise<Planned>;
  /** For a file, which no snapshot holds still: each way of reading the scan plans anew. */
  mayChange?: boolean;
}

/** One plan, and what it cost to make. */
interface Measured extends Planned {
  metrics: Metrics;
}

interface ReadMode {
  keepsAll?: boolean;
  /** In place of the plan's. */
  query?: Query;
  metrics?: Metrics;
}

export class ScanImpl extends RowSetImpl implements Scan {
  // Private names keep options, and the secrets in them, out of console.log and JSON.stringify.
  readonly #engine: Engine;
  readonly #setup: ScanSetup;
  /** The sum of the plans and reads that have ended, and each that has not. */
  readonly #pastMetrics: Metrics = { ...ALWAYS_REPORTED };
  readonly #liveMetrics = new Set<Metrics>();
  readonly #reads = new Set<AsyncGenerator<Piece>>();
  readonly #disposal = new AbortController();
  #planning: Promise<Measured> | undefined;
  #earlyRead: EarlyRead | undefined;

  constructor(engine: Engine, setup: ScanSetup) {
    super(engine);
    this.#engine = engine;
    this.#setup = setup;
  }

  count(): Promise<number> {
    return traced(this.operation("count"), async () => {
      const planned = await this.#current();
      const { predicate, answer, limit = answer?.limit } = planned.plan.query;
      // A search leaves out the rows that have no vector.
      const mustRun = answer?.grouping || answer?.search;
      const known = mustRun ? undefined : planned.exactCount();
      if (known !== undefined) return Math.min(known, limit ?? known);
      const query = mustRun ? planned.plan.query : { columns: [], predicate, limit };
      let count = 0;
      for await (const { value } of this.#read(planned, { kind: "count" }, { query })) count += value;
      return count;
    });
  }

  plan(): Promise<ScanPlan> {
    return traced(this.operation("plan"), async () => {
      const planned = await this.#current();
      if (planned.plan.query.answer) throw notInParts("planned as splits");
      const splits = planned.splits(this.#setup.options.backend.catalog?.table);
      return { snapshotId: planned.plan.snapshotId, splits: await paced(splits, this.#setup.signal) };
    });
  }

  explain(settings: { analyze?: boolean | undefined } = {}): Promise<Explanation> {
    return traced(this.operation("explain"), async () => {
      checkSettings(settings, ["analyze"], "explain()");
      const { location } = this.#setup;
      const planned = await this.#current();
      if (!settings.analyze) return explanationOf(location, planned.plan, planned.files());
      const metrics: Metrics = {};
      for await (const _ of this.#read(planned, { kind: "count" }, { metrics }));
      return explanationOf(location, planned.plan, planned.files(), sumOf([ALWAYS_REPORTED, planned.metrics, metrics]));
    });
  }

  metrics(): Record<string, number> {
    return sumOf([this.#pastMetrics, ...this.#liveMetrics]);
  }

  /** Ends the reads in progress. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort(new PaimonScanError("CLOSED", "The scan is closed."));
    await Promise.all([...this.#reads].map((read) => read.return(undefined)));
  }

  /** Not public. The plan is made once, so that every way of reading the scan sees one snapshot. */
  planned(sink?: Sink): Promise<Measured> {
    this.#planning ??= this.#makePlan(sink);
    return this.#planning;
  }

  protected async open(likelySink?: Sink): Promise<OpenRows> {
    const planned = await this.#current(likelySink);
    return {
      fields: resultFields(planned.plan.query),
      origin: { plan: planned.plan, options: this.#setup.options, signal: this.#setup.signal },
      read: (sink, keepsAll) => this.#read(planned, sink, { keepsAll }),
      count: (metric, amount) => addMetric(this.#pastMetrics, metric, amount),
    };
  }

  protected operation(kind: TracedOperation["kind"]): TracedOperation {
    return { kind, location: this.#setup.location, source: this.#setup.source };
  }

  async *#read<S extends Sink>(
    planned: Planned,
    sink: S,
    { keepsAll = false, query = planned.plan.query, metrics = {} }: ReadMode = {},
  ): AsyncGenerator<Piece<OutputOf<S>>> {
    const { plan, workload, diagnose } = planned;
    const execution = { ...this.#execution(plan, query, sink, metrics), keepsAll };
    const { settings: options, signals } = execution;
    const read = query.answer
      ? readAnswer(this.#engine, planned, query.answer, execution)
      : (this.#takeEarlyRead(execution) ?? executeOrRecall(this.#engine, workload(query), execution));
    const finish = this.#measure(metrics, "scan.read-ms");
    let failure: PaimonScanError | undefined;
    this.#reads.add(read);
    try {
      yield* read as AsyncGenerator<Piece<OutputOf<S>>>;
      // A read that was ended from outside must not pass for a complete one.
      this.#disposal.signal.throwIfAborted();
    } catch (error) {
      const diagnosis = (signal: AbortSignal): Promise<never> => diagnose(error, options, signal);
      failure = await this.#engine.run(signals, diagnosis).catch(toPaimonScanError);
      throw failure;
    } finally {
      this.#reads.delete(read);
      finish();
      this.#publish(plan.snapshotId, failure);
    }
  }

  #execution({ splits }: Plan, { columns }: Query, sink: Sink, metrics: Metrics): Execution {
    const { options: settings, signal } = this.#setup;
    const signals = [signal, this.#disposal.signal];
    return { sink, rowKinds: rowKindsOf(columns, splits), settings, metrics, signals, keepsAll: false };
  }

  #takeEarlyRead(execution: Execution): AsyncGenerator<Piece> | undefined {
    const early = this.#earlyRead;
    if (!early?.serves(execution)) return undefined;
    this.#earlyRead = undefined;
    return early.take(execution);
  }

  #current(sink?: Sink): Promise<Measured> {
    return this.#setup.mayChange ? this.#makePlan() : this.planned(sink);
  }

  async #makePlan(sink?: Sink): Promise<Measured> {
    const metrics: Metrics = {};
    const finish = this.#measure(metrics, "scan.plan-ms");
    const signals = [this.#setup.signal, this.#disposal.signal];
    let early: EarlyRead | undefined;
    const readEarly =
      sink &&
      (({ plan, workload }: Planned): void => {
        early = EarlyRead.start(this.#engine, plan, workload(plan.query), this.#execution(plan, plan.query, sink, {}));
      });
    try {
      const planning = this.#engine.run(signals, (signal) => this.#setup.plan(metrics, signal, readEarly));
      const planned = await planning.finally(finish);
      if (early?.isOf(planned.plan)) this.#earlyRead = early;
      else early?.drop();
      return { ...planned, metrics };
    } catch (error) {
      early?.drop();
      this.#planning = undefined;
      this.#publish(null, toPaimonScanError(error));
      throw error;
    }
  }

  /** Counts the metrics of one plan or read among the scan's, and times it until the result is called. */
  #measure(metrics: Metrics, timeName: string): () => void {
    const start = performance.now();
    this.#liveMetrics.add(metrics);
    return () => {
      addMetric(metrics, timeName, performance.now() - start);
      this.#liveMetrics.delete(metrics);
      mergeMetrics(this.#pastMetrics, metrics);
    };
  }

  #publish(snapshotId: number | null, error: PaimonScanError | undefined): void {
    if (!scanEnded.hasSubscribers) return;
    scanEnded.publish({ location: this.#setup.location, snapshotId, metrics: this.metrics(), error });
  }
}

function sumOf(parts: readonly Metrics[]): Metrics {
  const sum: Metrics = {};
  for (const part of parts) mergeMetrics(sum, part);
  return sum;
}
