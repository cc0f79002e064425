import { setImmediate } from "node:timers/promises";
import type { Plan } from "@paimon-scan/planner/plan";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import type { Engine } from "../engine/engine.ts";
import type { MapCall } from "../map/map-batch.ts";
import { mapCallsOf } from "../map/map-call.ts";
import { unpack } from "../map/plain-data.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Piece } from "../pool/read-task.ts";
import { hasHandles, rowsOf } from "../results/rows.ts";
import { type Encoding, encode, encodingOf } from "../sinks/encode.ts";
import { buffersOfParts, type OutputOf, type Result, type Sink } from "../sinks/sink.ts";
import { invalidArgument } from "./arguments.ts";
import { awaitableRows } from "./rows.ts";
import { traced, tracedStream } from "./tracing.ts";
import type { EncodeFormat, EncodeSettings, MapSettings, Row, RowSet, Rows, TracedOperation } from "./types.ts";

/** Rows whose columns are known. */
export interface OpenRows {
  fields: readonly Field[];
  /** With `keepsAll` the consumer keeps every piece, so holding the workers back would save no memory. */
  read<S extends Sink>(sink: S, keepsAll?: boolean): AsyncGenerator<Piece<OutputOf<S>>>;
  count?(metric: string, amount: number): void;
  /** Where they are read from, if that is a table. Handles to blobs go back there. */
  origin?: { plan: Plan; options: ReadSettings; signal?: AbortSignal | undefined };
}

/** The ways of reading rows, wherever they come from. */
export abstract class RowSetImpl implements RowSet {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** With `sink`, the rows are about to be read into that very object. */
  protected abstract open(sink?: Sink): Promise<OpenRows>;
  protected abstract operation(kind: TracedOperation["kind"]): TracedOperation;
  abstract [Symbol.asyncDispose](): Promise<void>;

  [Symbol.asyncIterator](): AsyncIterableIterator<RecordBatch> {
    return valuesOf(tracedStream(this.operation("batches"), this.#arrowPieces()));
  }

  forEach(callback: (batch: RecordBatch) => unknown): Promise<void> {
    return traced(this.operation("forEach"), async () => {
      if (typeof callback !== "function") throw invalidArgument("forEach() takes a function.");
      const sink = { kind: "loans", isForArrow: true } as const;
      const [{ arrowSchema, Loan }, { fields, read }] = await Promise.all([loadArrow(), this.open(sink)]);
      const schema = arrowSchema(fields);
      for await (const { value, lender } of read(sink)) {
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
    return traced(this.operation("toArrow"), async () => {
      const sink = { kind: "batches", isForArrow: true } as const;
      const [{ arrowBatch, arrowSchema, arrowTable }, { fields, read }] = await Promise.all([
        loadArrow(),
        this.open(sink),
      ]);
      const schema = arrowSchema(fields);
      const batches: RecordBatch[] = [];
      for await (const { value } of read(sink, true)) batches.push(arrowBatch(schema, value));
      return arrowTable(schema, batches);
    });
  }

  rows(): Rows {
    return awaitableRows(() => tracedStream(this.operation("rows"), this.#rowGroups()));
  }

  encode(name: EncodeFormat, settings: EncodeSettings = {}): AsyncIterable<Uint8Array> {
    const format = encodingOf(name, settings);
    return { [Symbol.asyncIterator]: () => tracedStream(this.operation("encode"), this.#encoded(format)) };
  }

  map<T>(settings: MapSettings): AsyncIterable<T> {
    const newCall = mapCallsOf(settings);
    return { [Symbol.asyncIterator]: () => valuesOf(tracedStream(this.operation("map"), this.#mapped<T>(newCall))) };
  }

  schema(): Promise<Schema> {
    return traced(this.operation("schema"), async () => {
      const [{ arrowSchema }, { fields }] = await Promise.all([loadArrow(), this.open()]);
      return arrowSchema(fields);
    });
  }

  /** Not public: the rows for any sink, with no need of apache-arrow. */
  async result(): Promise<Result> {
    return this.#resultOf(await this.open());
  }

  #resultOf({ fields, read }: OpenRows): Result {
    const { lenders } = this.#engine.pool;
    async function* lent(sink: Sink & { kind: "encoded" }): AsyncGenerator<Piece<OutputOf<typeof sink>>> {
      for await (const piece of read(sink)) {
        const buffers = buffersOfParts(piece.value);
        piece.value.giveBack = () => lenders.giveBack(piece.lender, buffers);
        yield piece;
      }
    }
    const into = <S extends Sink>(sink: S): AsyncIterable<OutputOf<S>> =>
      valuesOf((sink.kind === "encoded" && sink.lends ? lent(sink) : read(sink)) as AsyncGenerator<Piece<OutputOf<S>>>);
    return { fields, into };
  }

  async *#arrowPieces(): AsyncGenerator<{ value: RecordBatch }> {
    const sink = { kind: "batches", isForArrow: true } as const;
    const [{ arrowBatch, arrowSchema }, { fields, read }] = await Promise.all([loadArrow(), this.open(sink)]);
    const schema = arrowSchema(fields);
    const wrap = (piece: Piece<Batch>): { value: RecordBatch } => ({ value: arrowBatch(schema, emptied(piece)) });
    for await (const piece of read(sink)) yield wrap(piece);
  }

  async *#rowGroups(): AsyncGenerator<Row[]> {
    const sink = { kind: "rows" } as const;
    const { fields, read, origin } = await this.open(sink);
    const handles =
      origin && hasHandles(fields) ? (await loadHandles()).BlobHandles.ofPlan(this.#engine, origin) : undefined;
    for await (const { value, lender } of read(sink)) {
      const owned = new Set(buffersOf(value));
      for await (const rows of rowsOf(fields, value, handles?.handleOf, owned)) {
        await handles?.findSizes(origin?.signal);
        yield rows;
      }
      this.#engine.pool.lenders.giveBack(lender, [...owned]);
      // Many pieces may be waiting, and making objects is slow.
      await setImmediate();
    }
  }

  async *#mapped<T>(newCall: () => MapCall): AsyncGenerator<{ value: T }> {
    const call = newCall();
    const { read } = await this.open();
    for await (const piece of read({ kind: "map", call })) yield { value: unpack(emptied(piece) as Uint8Array) as T };
  }

  async *#encoded(format: Encoding): AsyncGenerator<Uint8Array> {
    const rows = await this.open();
    yield* encode(this.#resultOf(rows), format, (cells) => rows.count?.("encode.guarded-cells", cells));
  }
}

function loadArrow(): Promise<typeof import("../results/arrow.ts")> {
  return import("../results/arrow.ts");
}

function loadHandles(): Promise<typeof import("../results/blob-handles.ts")> {
  return import("../results/blob-handles.ts");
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
