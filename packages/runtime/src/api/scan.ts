import { channel } from "node:diagnostics_channel";
import { setImmediate } from "node:timers/promises";
import { PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import { addMetric, type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import { suggestNames } from "@paimon-scan/base/near-names";
import type { Steps } from "@paimon-scan/base/steps";
import { newCounters, toMetrics } from "@paimon-scan/cache-actor/cache/counters";
import { paced } from "@paimon-scan/planner/pacing";
import type { Plan } from "@paimon-scan/planner/plan";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import { rowKindsOf, shownFields } from "../changes/row-kinds.ts";
import type { Engine } from "../engine/engine.ts";
import type { Workload } from "../engine/workload.ts";
import { executeOrRecall } from "../lookup/index-rows.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Piece } from "../pool/read-task.ts";
import { rowsOf } from "../results/rows.ts";
import { type Encoding, encode } from "../sinks/encode.ts";
import type { OutputOf, Result, Sink } from "../sinks/sink.ts";
import { checkSettings, invalidArgument } from "./arguments.ts";
import { explanationOf } from "./explain.ts";
import { awaitableRows } from "./rows.ts";
import { traced, tracedStream } from "./tracing.ts";
import type {
  EncodeFormat,
  EncodeSettings,
  Explanation,
  Row,
  Rows,
  Scan,
  ScanPlan,
  ScanSplit,
  TracedOperation,
} from "./types.ts";

const scanEnded = channel("paimon-scan:scan");
const ENCODE_FORMATS: readonly EncodeFormat[] = ["csv", "jsonl", "arrow"];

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
  splits(): Steps<ScanSplit[]>;
  workload(query: Query): Workload;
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
  plan(metrics: Metrics, signal: AbortSignal): Promise<Planned>;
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
  columns?: Field[];
  metrics?: Metrics;
}

export class ScanImpl implements Scan {
  // Private names keep options, and the secrets in them, out of console.log and JSON.stringify.
  readonly #engine: Engine;
  readonly #setup: ScanSetup;
  /** The sum of the plans and reads that have ended, and each that has not. */
  readonly #pastMetrics: Metrics = { ...ALWAYS_REPORTED };
  readonly #liveMetrics = new Set<Metrics>();
  readonly #reads = new Set<AsyncGenerator<Piece>>();
  readonly #disposal = new AbortController();
  #planning: Promise<Measured> | undefined;

  constructor(engine: Engine, setup: ScanSetup) {
    this.#engine = engine;
    this.#setup = setup;
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<RecordBatch> {
    return valuesOf(tracedStream(this.#operation("batches"), this.#arrowPieces()));
  }

  forEach(callback: (batch: RecordBatch) => unknown): Promise<void> {
    return traced(this.#operation("forEach"), async () => {
      if (typeof callback !== "function") throw invalidArgument("forEach() takes a function.");
      const [{ arrowSchema, Loan }, planned] = await Promise.all([loadArrow(), this.#current()]);
      const schema = arrowSchema(fieldsOf(planned));
      for await (const { value, lender } of this.#read(planned, { kind: "loans" })) {
        const loan = new Loan(schema, value);
        try {
          await callback(loan.batch);
        } finally {
          this.#engine.pool.lenders.giveBack(lender, loan.end());
        }
      }
    });
  }

  toArrow(): Promise<ArrowTable> {
    return traced(this.#operation("toArrow"), async () => {
      const [{ arrowBatch, arrowSchema, arrowTable }, planned] = await Promise.all([loadArrow(), this.#current()]);
      const schema = arrowSchema(fieldsOf(planned));
      const batches: RecordBatch[] = [];
      for await (const { value } of this.#read(planned, { kind: "batches" }, { keepsAll: true })) {
        batches.push(arrowBatch(schema, value));
      }
      return arrowTable(schema, batches);
    });
  }

  rows(): Rows {
    return awaitableRows(() => tracedStream(this.#operation("rows"), this.#rowGroups()));
  }

  count(): Promise<number> {
    return traced(this.#operation("count"), async () => {
      const planned = await this.#current();
      const known = planned.exactCount();
      if (known !== undefined) return Math.min(known, planned.plan.query.limit ?? known);
      let count = 0;
      for await (const { value } of this.#read(planned, { kind: "count" }, { columns: [] })) count += value;
      return count;
    });
  }

  encode(name: EncodeFormat, settings: EncodeSettings = {}): AsyncIterable<Uint8Array> {
    checkSettings(settings, ["rawCsv"], "encode()");
    const { rawCsv = false } = settings;
    if (typeof rawCsv !== "boolean") throw invalidArgument("rawCsv must be true or false.");
    if (!ENCODE_FORMATS.includes(name)) {
      const help = suggestNames(String(name), ENCODE_FORMATS);
      throw invalidArgument(`The format of encode() must be one of ${ENCODE_FORMATS.join(", ")}.${help}`);
    }
    const format = { name, guardsFormulas: !rawCsv, onTerminal: false };
    return { [Symbol.asyncIterator]: () => tracedStream(this.#operation("encode"), this.#encoded(format)) };
  }

  schema(): Promise<Schema> {
    return traced(this.#operation("schema"), async () => {
      const [{ arrowSchema }, planned] = await Promise.all([loadArrow(), this.#current()]);
      return arrowSchema(fieldsOf(planned));
    });
  }

  plan(): Promise<ScanPlan> {
    return traced(this.#operation("plan"), async () => {
      const planned = await this.#current();
      return { snapshotId: planned.plan.snapshotId, splits: await this.#splitsOf(planned) };
    });
  }

  explain(settings: { analyze?: boolean | undefined } = {}): Promise<Explanation> {
    return traced(this.#operation("explain"), async () => {
      checkSettings(settings, ["analyze"], "explain()");
      const { location } = this.#setup;
      const planned = await this.#current();
      if (!settings.analyze) return explanationOf(location, planned.plan, await this.#splitsOf(planned));
      const metrics: Metrics = {};
      for await (const _ of this.#read(planned, { kind: "count" }, { metrics }));
      return explanationOf(
        location,
        planned.plan,
        await this.#splitsOf(planned),
        sumOf([ALWAYS_REPORTED, planned.metrics, metrics]),
      );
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
  planned(): Promise<Measured> {
    this.#planning ??= this.#makePlan();
    return this.#planning;
  }

  /** Not public: the rows for any sink, with no need of apache-arrow. */
  async result(): Promise<Result> {
    const planned = await this.#current();
    return { fields: fieldsOf(planned), into: (sink) => valuesOf(this.#read(planned, sink)) };
  }

  async *#read<S extends Sink>(
    { plan, workload, diagnose }: Planned,
    sink: S,
    { keepsAll = false, columns = plan.query.columns, metrics = {} }: ReadMode = {},
  ): AsyncGenerator<Piece<OutputOf<S>>> {
    const { options, signal } = this.#setup;
    const signals = [signal, this.#disposal.signal];
    const execution = {
      sink,
      rowKinds: rowKindsOf(columns, plan.splits),
      settings: options,
      metrics,
      signals,
      keepsAll,
    };
    const read = executeOrRecall(this.#engine, workload({ ...plan.query, columns }), execution);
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

  #current(): Promise<Measured> {
    return this.#setup.mayChange ? this.#makePlan() : this.planned();
  }

  async #makePlan(): Promise<Measured> {
    const metrics: Metrics = {};
    const finish = this.#measure(metrics, "scan.plan-ms");
    const signals = [this.#setup.signal, this.#disposal.signal];
    try {
      const planned = await this.#engine.run(signals, (signal) => this.#setup.plan(metrics, signal)).finally(finish);
      return { ...planned, metrics };
    } catch (error) {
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

  async *#arrowPieces(): AsyncGenerator<{ value: RecordBatch }> {
    const [{ arrowBatch, arrowSchema }, planned] = await Promise.all([loadArrow(), this.#current()]);
    const schema = arrowSchema(fieldsOf(planned));
    const wrap = (piece: Piece<Batch>): { value: RecordBatch } => ({ value: arrowBatch(schema, emptied(piece)) });
    for await (const piece of this.#read(planned, { kind: "batches" })) yield wrap(piece);
  }

  async *#rowGroups(): AsyncGenerator<Row[]> {
    const planned = await this.#current();
    const fields = fieldsOf(planned);
    for await (const { value, lender } of this.#read(planned, { kind: "rows" })) {
      yield* rowsOf(fields, value);
      this.#engine.pool.lenders.giveBack(lender, buffersOf(value));
      // Many pieces may be waiting, and making objects is slow.
      await setImmediate();
    }
  }

  async *#encoded(format: Encoding): AsyncGenerator<Uint8Array> {
    yield* encode(await this.result(), format, (cells) => addMetric(this.#pastMetrics, "encode.guarded-cells", cells));
  }

  #splitsOf(planned: Planned): ScanSplit[] | Promise<ScanSplit[]> {
    return paced(planned.splits(), this.#setup.signal);
  }

  #operation(kind: TracedOperation["kind"]): TracedOperation {
    return { kind, location: this.#setup.location, source: this.#setup.source };
  }

  #publish(snapshotId: number | null, error: PaimonScanError | undefined): void {
    if (!scanEnded.hasSubscribers) return;
    scanEnded.publish({ location: this.#setup.location, snapshotId, metrics: this.metrics(), error });
  }
}

function loadArrow(): Promise<typeof import("../results/arrow.ts")> {
  return import("../results/arrow.ts");
}

function fieldsOf({ plan }: Planned): Field[] {
  return shownFields(plan.query.columns);
}

function sumOf(parts: readonly Metrics[]): Metrics {
  const sum: Metrics = {};
  for (const part of parts) mergeMetrics(sum, part);
  return sum;
}

/** A paused generator keeps what it last yielded. So generators yield boxes, and this takes the values out of them. */
function valuesOf<T>(boxes: AsyncGenerator<{ value: T }>): AsyncIterableIterator<T> {
  const unbox = (step: IteratorResult<{ value: T }>): IteratorResult<T> =>
    step.done ? step : { done: false, value: emptied(step.value) };
  const values: AsyncIterableIterator<T> & AsyncDisposable = {
    next: () => boxes.next().then(unbox),
    return: (value) => boxes.return(value).then(unbox),
    throw: (error) => boxes.throw(error).then(unbox),
    [Symbol.asyncIterator]: () => values,
    [Symbol.asyncDispose]: async () => void (await boxes.return(undefined)),
  };
  return values;
}

function emptied<T>(box: { value: T }): T {
  const { value } = box;
  box.value = undefined as T;
  return value;
}
