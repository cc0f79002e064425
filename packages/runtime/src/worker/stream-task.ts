import type { MessagePort } from "node:worker_threads";
import { errorToWire, type WireError } from "@paimon-scan/base/error-wire";
import { type Batch, batchBytes, forEachArray } from "@paimon-scan/reader/column/column";
import { readSplit } from "@paimon-scan/reader/read-split";
import type { ReadContext } from "@paimon-scan/reader/scan/read-context";
import { readFile } from "@paimon-scan/reader/scan/single-file";
import type { ReadTask, ReadUnit, StreamControl, StreamMessage } from "../pool/read-task.ts";
import { openReadSession, type ReadSession } from "./connections.ts";
import { interleave } from "./interleave.ts";
import { sizeBatches } from "./size-batches.ts";

const UNITS_IN_FLIGHT = { local: 16, remote: 32 };
/** A task paused this long gives up its place in the pool, so that a forgotten scan cannot keep the process alive. */
const IDLE_MILLIS = 1000;

/** Reads a task's units and posts their batches, as fast as the consumer gives credit. */
export function streamTask(task: ReadTask, port: MessagePort): Promise<void> {
  return new Promise((leavePool) => {
    void new TaskSender(task, port, leavePool).run().finally(leavePool);
  });
}

class TaskSender {
  private credit: number;
  private cancelled = false;
  private session: ReadSession | undefined;
  private resume: (() => void) | undefined;

  constructor(
    private readonly task: ReadTask,
    private readonly port: MessagePort,
    private readonly onIdle: () => void,
  ) {
    this.credit = task.creditBytes;
    port.on("message", (control: StreamControl) => this.receive(control));
    port.on("close", () => this.receive("cancel"));
  }

  async run(): Promise<void> {
    let error: WireError | undefined;
    try {
      this.session = openReadSession(this.task.options, this.task.remote);
      await this.sendBatches(this.session.context);
    } catch (cause) {
      // The consumer must hear of a cancelled task only that it has ended.
      if (!this.cancelled) error = errorToWire(cause);
    }
    await this.session?.close();
    this.port.postMessage({ metrics: this.session?.context.metrics ?? {}, error } satisfies StreamMessage);
  }

  private async sendBatches(context: ReadContext): Promise<void> {
    const { units, query, remote, shelf } = this.task;
    const reads = units.map((unit) => this.read(unit, context));
    const batches = interleave(reads, remote ? UNITS_IN_FLIGHT.remote : UNITS_IN_FLIGHT.local);
    let wanted = query.limit ?? Number.POSITIVE_INFINITY;
    for await (const batch of sizeBatches(batches, wanted)) {
      const bytes = batchBytes(batch);
      if (shelf) shelf.postMessage(batch, buffersOf(batch));
      else this.port.postMessage({ batch, bytes } satisfies StreamMessage, buffersOf(batch));
      this.credit -= bytes;
      wanted -= batch.rowCount;
      if (wanted <= 0) return;
      while (this.credit <= 0 && !this.cancelled) await this.pause();
      if (this.cancelled) return;
    }
  }

  private read(unit: ReadUnit, context: ReadContext): AsyncGenerator<Batch> {
    const { layouts, query } = this.task;
    if ("file" in unit) return readFile(unit.file, unit.slice, query, context);
    return readSplit(unit.split, layouts[unit.split.layout], query, context, unit.slice);
  }

  private async pause(): Promise<void> {
    const idle = setTimeout(this.onIdle, IDLE_MILLIS);
    await new Promise<void>((resolve) => {
      this.resume = resolve;
    });
    clearTimeout(idle);
  }

  private receive(control: StreamControl): void {
    if (control === "cancel") {
      this.cancelled = true;
      void this.session?.close();
    } else {
      this.credit += control;
    }
    this.resume?.();
  }
}

function buffersOf(batch: Batch): ArrayBuffer[] {
  const buffers = new Set<ArrayBuffer>();
  for (const column of batch.columns) {
    forEachArray(column, (array) => {
      if (array.byteLength > 0) buffers.add(array.buffer as ArrayBuffer);
    });
  }
  return [...buffers];
}
