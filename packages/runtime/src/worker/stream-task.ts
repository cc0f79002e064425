import { Readable } from "node:stream";
import { ballast } from "@paimon-scan/base/ballast";
import { errorToWire, type WireError } from "@paimon-scan/base/error-wire";
import { Slots } from "@paimon-scan/base/slots";
import { spares } from "@paimon-scan/base/spares";
import { withPauses } from "@paimon-scan/base/steps";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import { sliceBatch } from "@paimon-scan/reader/column/take";
import { evaluateAll } from "@paimon-scan/reader/expression/answer";
import { readSplit } from "@paimon-scan/reader/read-split";
import type { ReadContext, ReadQuery } from "@paimon-scan/reader/scan/read-context";
import { readFile } from "@paimon-scan/reader/scan/single-file";
import { type DataFile, isMerged, isSmallAndWhole, RUN_FILES } from "@paimon-scan/reader/scan/split";
import { readInKeyOrder, reduced } from "../answers/reduce.ts";
import { inParts } from "../answers/runs.ts";
import { resultFields, shownFields, storedFields, withKindNames } from "../changes/row-kinds.ts";
import { unitsWithinCharge } from "../engine/workload.ts";
import type { Place, ReadTask, ReadUnit, TaskControl, TaskMessage } from "../pool/read-task.ts";
import { batchBytesFor, isLent, pour } from "../sinks/sink.ts";
import type { Connections, ReadSession } from "./connections.ts";
import { interleave } from "./interleave.ts";
import { joinSmall, type Portion, portionsOf } from "./portions.ts";
import { TaskLine } from "./task-line.ts";
import { type Turn, Turns } from "./turns.ts";

/** Bundles are fetched ahead anyway, and the more footers are held at once, the more of them the collector must move. */
const UNITS_IN_FLIGHT = { bundled: 1, local: 16, remote: 32 };
/** A task paused this long gives up its place in the pool, so that a forgotten scan cannot keep the process alive. */
const IDLE_MILLIS = 1000;

/** Sorting or grouping copies a batch several times, and a count reads several files. That must fit a task's charge. */
const REDUCED_BATCH_BYTES = 4 * 1024 * 1024;

/** Of a task's units, so many fetch blobs at once. Under a limit it is one, as its rows may be all that is wanted. */
const UNITS_FETCHING_BLOBS = 2;
/** A row may have this much of blobs, however small the memory limit. */
const MIN_ROW_BLOB_BYTES = 64 * 1024 * 1024;

const turns = new Turns();

/** Reads a task's units into its sink and posts the pieces, as fast as the consumer gives credit. */
export function streamTask(task: ReadTask, connections: Connections): Promise<TaskMessage[]> {
  return new Promise((leavePool, reject) => {
    new TaskSender(task, connections, () => leavePool([])).run().then(leavePool, reject);
  });
}

class TaskSender {
  private readonly turn: Turn;
  private readonly line: TaskLine;
  private readonly blobTurns: Slots;
  private credit: number;
  private allowedRows = 0;
  private cancelled = false;
  private session: ReadSession | undefined;
  private resume: (() => void) | undefined;
  /** Moved on by each pause, so that the time since is the time at work. */
  private startedAt = performance.now();

  constructor(
    private readonly task: ReadTask,
    private readonly connections: Connections,
    private readonly onIdle: () => void,
  ) {
    this.turn = turns.join(task);
    this.blobTurns = new Slots(task.query.limit === undefined ? UNITS_FETCHING_BLOBS : 1);
    this.credit = task.creditBytes;
    this.line = new TaskLine(task, (control) => this.receive(control), connections.notify);
  }

  async run(): Promise<TaskMessage[]> {
    let error: WireError | undefined;
    try {
      this.session = this.connections.openReadSession(this.task.settings, this.task.remote, this.task);
      this.session.expect(filesSureToBeRead(this.task));
      await this.sendPieces({
        ...this.session.context,
        pause: this.turn.pause,
        workers: this.task.workers,
        batchBytes:
          this.task.reduction || this.task.sink.kind === "count" ? REDUCED_BATCH_BYTES : batchBytesFor(this.task.sink),
      });
    } catch (cause) {
      // The consumer must hear of a cancelled task only that it has ended.
      if (!this.cancelled) error = errorToWire(cause);
    }
    this.turn.end();
    await this.session?.close();
    this.line.post({ kind: "end", metrics: this.session?.context.metrics ?? {}, error });
    return this.line.result();
  }

  private async sendPieces(context: ReadContext): Promise<void> {
    const { query, rowKinds, sink } = this.task;
    const { outputs } = query;
    const [fields, shownAs] = [shownFields(query.columns), resultFields(query)];
    const lender = isLent(sink) ? this.connections.lenderId() : undefined;
    const pourer = { pause: this.turn.pause, cancellation: () => this.cancellation() };
    let wanted = query.limit ?? Number.POSITIVE_INFINITY;
    for await (const { batch: read, places } of this.portions(context, wanted)) {
      const rowCount = query.limit === undefined ? read.rowCount : await this.claim(read.rowCount);
      if (this.cancelled) return;
      const kept = rowCount < read.rowCount ? sliceBatch(read, 0, rowCount) : read;
      const named = rowKinds ? withKindNames(kept, rowKinds) : kept;
      const shown = outputs ? await withPauses(evaluateAll(outputs, fields, named), context.pause) : named;
      const { value, bytes, buffers } = await pour(sink, shownAs, shown, pourer);
      if (this.cancelled) return;
      if (sink.kind === "encoded" || sink.kind === "count") spares.reclaim(buffersOf(kept));
      const workMillis = performance.now() - this.startedAt;
      const piece: TaskMessage = { kind: "piece", value, rowCount, bytes, places, workMillis, lender };
      ballast.standIn(buffers);
      this.line.post(piece, buffers);
      this.credit -= bytes;
      wanted -= rowCount;
      if (wanted === 0 || rowCount < read.rowCount) return;
      await this.until(() => this.credit > 0);
      if (this.cancelled) return;
      await this.turn.pause();
    }
  }

  private portions(context: ReadContext, limit: number): AsyncGenerator<Portion> {
    const { units, from, rowKinds, reduction, portionSize: size, remote } = this.task;
    const query = { ...this.task.query, columns: storedFields(this.task.query.columns, rowKinds) };
    const width = UNITS_IN_FLIGHT[remote ? "remote" : hasRunsOfSmallFiles(units) ? "bundled" : "local"];
    if (reduction) {
      const atOnce = remote ? width : Math.min(width, unitsWithinCharge(units));
      const withOrigins = (hints: Partial<ReadQuery>): AsyncGenerator<{ batch: Batch; origin: number }> => {
        const read = this.reader({ ...query, ...hints }, context);
        return interleave(units, (unit) => originated(read(unit), unit), atOnce);
      };
      const runs = reduced(reduction, query.columns, withOrigins, context);
      // Only runs with a limit, and groups, are merged before the end.
      return unplaced(reduction.kind === "rank" && reduction.limit === undefined ? runs : inParts(runs));
    }
    const read = this.reader(query, context);
    const portionsAt = (unit: ReadUnit, i: number): AsyncGenerator<Portion> =>
      portionsOf(
        read(unit, from[i]),
        { unit: i, from: from[i], isMerged: "split" in unit && isMerged(unit.split) },
        size,
      );
    return joinSmall(interleave(units, portionsAt, width), size, limit);
  }

  /** A task may have hundreds of units, so what they share is made once. */
  private reader(query: ReadQuery, context: ReadContext): (unit: ReadUnit, from?: Place) => AsyncIterable<Batch> {
    const { layouts, settings } = this.task;
    const rowBytes = Math.max(MIN_ROW_BLOB_BYTES, settings.memory.workBytes);
    const blobs = { rowBytes, turns: this.blobTurns };
    // Not a spread: one that adds keys has a new shape each time, and the readers' optimized code is thrown away.
    const contexts = layouts.map(({ switches }) => Object.assign({}, context, { switches, blobs }));
    return (unit, from) => {
      if ("batch" in unit) return Readable.from([unit.batch]);
      if ("file" in unit) return readFile(unit.file, unit.slice, query, context);
      if ("chains" in unit) return readInKeyOrder(unit, layouts, query, { ...context, blobs: { rowBytes } });
      const { split, mergeBytes, slice } = unit;
      let own: ReadContext = contexts[split.layout];
      if (mergeBytes !== undefined) own = { ...own, mergeBytes };
      // A bag takes the batches of its parts in order, so one that held a turn would keep the others waiting for ever.
      if (split.kind === "bag") own = { ...own, blobs: { rowBytes } };
      return readSplit(split, layouts[split.layout], from ? { ...query, droppedRows: from.rows } : query, own, slice);
    };
  }

  /** How many of these rows are within the scan's limit. If none is, the answer waits until the scan ends. */
  private async claim(rowCount: number): Promise<number> {
    this.allowedRows = 0;
    this.line.post({ kind: "claim", rowCount });
    await this.until(() => this.allowedRows > 0);
    return this.allowedRows;
  }

  private cancellation(): Promise<void> {
    return new Promise((resolve) => {
      this.resume = () => this.cancelled && resolve();
      this.resume();
    });
  }

  private async until(isReady: () => boolean): Promise<void> {
    while (!isReady() && !this.cancelled) {
      this.line.open();
      const [idle, pausedAt] = [setTimeout(this.onIdle, IDLE_MILLIS), performance.now()];
      this.turn.setIdle(true);
      await new Promise<void>((resolve) => {
        this.resume = resolve;
      });
      this.turn.setIdle(false);
      clearTimeout(idle);
      this.startedAt += performance.now() - pausedAt;
    }
  }

  private receive(control: TaskControl): void {
    if (control.kind === "credit") {
      this.credit += control.bytes;
    } else if (control.kind === "allow") {
      this.allowedRows = control.rowCount;
    } else {
      this.cancelled = true;
      // First, so that no paused decoder goes back to bytes that the session has given up.
      this.turn.end();
      void this.session?.close();
    }
    this.resume?.();
  }
}

/** If the task reads any of them. A limit, an index or a newer run may spare any other file. */
function filesSureToBeRead({ units, query, isLookup }: ReadTask): DataFile[] {
  if (isLookup || query.limit !== undefined) return [];
  const files = units.flatMap((unit) => ("split" in unit && unit.split.kind === "plain" ? unit.split.files : []));
  return query.predicate.op === "true" ? files : files.filter((file) => !file.embeddedIndex && !file.indexFileName);
}

function hasRunsOfSmallFiles(units: readonly ReadUnit[]): boolean {
  let files = 0;
  for (const unit of units) {
    if (!("split" in unit) || unit.split.kind !== "plain" || !unit.split.files.every(isSmallAndWhole)) return false;
    files += unit.split.files.length;
  }
  return files >= RUN_FILES.least * units.length;
}

async function* originated(
  batches: AsyncIterable<Batch>,
  unit: ReadUnit,
): AsyncGenerator<{ batch: Batch; origin: number }> {
  for await (const batch of batches) yield { batch, origin: ("origin" in unit && unit.origin) || 0 };
}

/** A task that reduces its rows is never suspended. */
async function* unplaced(batches: AsyncIterable<Batch>): AsyncGenerator<Portion> {
  for await (const batch of batches) yield { batch, places: [] };
}
