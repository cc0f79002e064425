import { strict as assert } from "node:assert";
import { PaimonScanError } from "../../../base/src/errors.ts";
import { ReadAheadCache } from "../../../cache-actor/src/cache/read-ahead-cache.ts";
import { EXPRESS_SHARE } from "../../src/admission/admission.ts";
import { AdmissionQueue } from "../../src/admission/queue.ts";
import { ScanRun } from "../../src/engine/scan-run.ts";
import { taskBytes } from "../../src/engine/workload.ts";

const RANGE_BYTES = 32;
const SHAPE = { holeBytes: 0, holeShare: undefined, joinBytes: RANGE_BYTES, cutBytes: RANGE_BYTES };
const TUNING = { early: SHAPE, late: SHAPE, windowBytes: 64, followers: 1, blockBytes: 0 };
const STORE_DOWN = { name: "PaimonScanError", code: "UNAVAILABLE", message: "The store is down.", stack: undefined };

export interface ScanShape {
  /** For each share, the size of its files and the rows of each of its pieces. */
  shares: { bytes: number; merges: boolean; pieces: number[] }[];
  ordered: boolean;
  isLookup: boolean;
  limit: number | undefined;
  store: string;
}

export interface Step {
  kind: "Take" | "Abort" | "Deliver" | "Complete" | "Fail" | "Wait";
  pick: number;
}

/** A consumer, with the product's own `ScanRun` behind it. */
export class Consumer {
  readonly rows: string[] = [];
  readonly metrics = {};
  readonly run: ScanRun;
  outcome: "done" | "failed" | "aborted" | undefined;
  isWaiting = false;

  constructor(
    readonly shape: ScanShape,
    world: AdmissionSimulation,
  ) {
    const { ordered, isLookup, limit, store } = shape;
    const shares = shape.shares.map(({ bytes, merges, pieces }, id) => {
      return { id, bytes, pieces, units: [{ split: { kind: merges ? "merge" : "plain" } }] };
    });
    const workload = {
      shares,
      ordered,
      isLookup,
      remotePath: store,
      query: { columns: [], limit, predicate: { op: "isNull" } },
    };
    this.run = new ScanRun({
      queue: world.queue,
      workload: workload as never,
      store,
      workers: 2,
      metrics: this.metrics,
      launch: (part, listener) => world.launch(this, part, taskBytes(part.share, workload as never), listener),
      onChange: () => this.isWaiting && world.mail.push({ port: this, open: () => this.isWaiting && this.take() }),
    });
  }

  take(): void {
    this.isWaiting = false;
    if (this.outcome) return;
    try {
      const next = this.run.take();
      if (next === "done") this.outcome = "done";
      else if (next === "wait") this.isWaiting = true;
      else this.rows.push(...(next.value as string[]));
    } catch (error) {
      if (!(error instanceof PaimonScanError && error.code === "UNAVAILABLE")) throw error;
      this.outcome = "failed";
    }
  }

  abort(): void {
    this.outcome ??= "aborted";
    this.run.close();
  }

  /** Whatever happened, no row may come twice or out of turn; a scan that ended well has them all. */
  checkRows(): void {
    const { shares, ordered, limit = Number.POSITIVE_INFINITY } = this.shape;
    const all = shares.flatMap(({ pieces }, id) => rowNames(id, 0, sum(pieces)));
    assert.equal(new Set(this.rows).size, this.rows.length, "a row comes twice");
    if (ordered) assert.deepEqual(this.rows, all.slice(0, this.rows.length));
    if (this.outcome === "done") assert.equal(this.rows.length, Math.min(limit, all.length));
  }
}

/** A worker's side of a task: it reads a range through the cache for each piece, and keeps the lease while paused. */
class FakeTask {
  hasEnded = false;
  private delivered: number;
  private credit = 1;
  private lease: number | undefined;
  private state: "idle" | "reading" | "claiming" | "closing" = "idle";
  private error: PaimonScanError | undefined;

  constructor(
    private readonly world: AdmissionSimulation,
    readonly id: number,
    readonly consumer: Consumer,
    private readonly part,
    readonly bytes: number,
    private readonly listener,
  ) {
    this.delivered = part.places[0]?.rows ?? 0;
    const { store } = consumer.shape;
    const file = { path: store, fallbackPath: undefined, size: 4096, lane: store, laneLimit: 3 };
    const ranges = part.share.pieces.map((_, i) => ({ offset: i * RANGE_BYTES, length: RANGE_BYTES }));
    this.tell({ kind: "Open", task: id, local: TUNING, remote: TUNING });
    this.tell({ kind: "Init", file, remote: true, ranges });
    this.tell({ kind: "Warmup", fromOffset: 0 });
    this.readOn();
  }

  control(control): void {
    if (this.state === "closing") return;
    if (control.kind === "cancel") this.close();
    else if (control.kind === "allow") this.produce(control.rowCount);
    else if (++this.credit > 0 && this.state === "idle") this.readOn();
  }

  hear(reply): void {
    if (reply.kind === "Closed") {
      this.post(() => {
        this.hasEnded = true;
        this.listener.end(this.error, {});
      });
    } else if (this.state !== "reading") {
      assert.equal(this.state, "closing");
    } else if (reply.kind === "Failed") {
      this.error = new PaimonScanError("UNAVAILABLE", reply.error.message);
      this.close();
    } else if (this.consumer.shape.limit === undefined) {
      this.produce(this.next.rowCount);
    } else {
      const { rowCount } = this.next;
      this.state = "claiming";
      this.post(() => this.listener.receive({ kind: "claim", rowCount }));
    }
  }

  private get next(): { index: number; rowCount: number } {
    const { pieces } = this.part.share;
    const index = pieces.findIndex((_, i) => sum(pieces.slice(0, i + 1)) > this.delivered);
    return { index, rowCount: sum(pieces.slice(0, index + 1)) - this.delivered };
  }

  private readOn(): void {
    const { index } = this.next;
    if (index < 0) {
      this.close();
      return;
    }
    if (this.lease) this.tell({ kind: "Release", read: this.lease });
    this.state = "reading";
    this.lease = ++this.world.lastId;
    this.tell({ kind: "Read", read: this.lease, ranges: [{ offset: index * RANGE_BYTES, length: RANGE_BYTES }] });
  }

  private produce(rowCount: number): void {
    const value = rowNames(this.part.share.id, this.delivered, rowCount);
    const isCut = rowCount < this.next.rowCount;
    this.delivered += this.next.rowCount;
    const places = [{ unit: 0, rows: this.delivered, trail: 0 }];
    const piece = { kind: "piece", value, rowCount, places, bytes: this.bytes / 2, workMillis: 10 * this.delivered };
    this.post(() => this.listener.receive(piece));
    this.credit--;
    this.state = "idle";
    if (isCut || this.next.index < 0) this.close();
  }

  private close(): void {
    this.state = "closing";
    this.tell({ kind: "Close" });
  }

  private post(open: () => void): void {
    this.world.mail.push({ port: this.listener, open });
  }

  private tell(request): void {
    this.world.cache.handle(this.id, { session: 1, source: 1, round: 1, ...request });
  }
}

/** Drives admission, the scans' runs and the read-ahead cache together, and checks the budget after every step. */
export class AdmissionSimulation {
  readonly queue: AdmissionQueue;
  readonly cache: ReadAheadCache;
  readonly consumers: Consumer[] = [];
  /** Messages on their way. Those of one port arrive in order. */
  readonly mail: { port: unknown; open(): void }[] = [];
  lastId = 0;
  private readonly tasks = new Map<number, FakeTask>();
  private readonly fetches = new Map<number, { store: string; isCancelled: boolean }>();
  private now = 0;
  private alarm: { at: number; ring(): void } | undefined;
  private largestTask = 0;

  constructor(
    private readonly limitBytes: number,
    cacheBytes: number,
  ) {
    const now = () => this.now;
    const setAlarm = (at, ring) => {
      this.alarm = at === undefined ? undefined : { at, ring };
    };
    this.queue = new AdmissionQueue(limitBytes, { now, setAlarm });
    this.cache = new ReadAheadCache({ limitBytes: cacheBytes, arenaBytes: 2 * RANGE_BYTES, now });
  }

  open(shape: ScanShape): Consumer {
    const consumer = new Consumer(shape, this);
    this.consumers.push(consumer);
    return consumer;
  }

  launch(consumer: Consumer, part, bytes: number, listener) {
    const task = new FakeTask(this, ++this.lastId, consumer, part, bytes, listener);
    this.tasks.set(task.id, task);
    this.largestTask = Math.max(this.largestTask, bytes);
    return (control) => {
      if (control.kind === "cancel") this.mail.push({ port: this.cache, open: () => this.cache.resetTask(task.id) });
      this.mail.push({ port: task, open: () => task.control(control) });
    };
  }

  play({ kind, pick }: Step): void {
    const consumer = this.consumers[pick % this.consumers.length];
    if (kind === "Take" && !consumer.isWaiting) consumer.take();
    else if (kind === "Abort") consumer.abort();
    else if (kind === "Deliver") this.deliver(pick);
    else if (kind === "Wait") this.wait(pick * 20);
    else if (kind !== "Take") this.settle([...this.fetches.keys()][pick % this.fetches.size], kind === "Fail");
    this.check();
  }

  /** Lets all that is under way happen once. A silent store answers nothing, but its requests can be cancelled. */
  turn(silentStore?: string): void {
    for (let left = this.mail.length; left > 0; left--) this.play({ kind: "Deliver", pick: 0 });
    for (const [fetch, { store, isCancelled }] of [...this.fetches]) {
      if (store !== silentStore || isCancelled) this.settle(fetch, false);
    }
    this.play({ kind: "Wait", pick: 1 });
  }

  /** Aborts whatever is left. Then nothing may be held, by admission or by the cache. */
  finish(): void {
    for (const consumer of this.consumers) consumer.abort();
    while (this.mail.length + this.fetches.size > 0) this.turn();
    for (const consumer of this.consumers) consumer.checkRows();
    assert(!this.consumers.some(({ run }) => run.isBusy), "a scan never ends");
    assert.deepEqual(this.queue.stats(), { jobs: 0, stores: 0, waiting: 0, tasks: 0, heldBytes: 0 });
    assert.equal(this.alarm, undefined);
    const { clients: _, pooledBytes: __, ...left } = this.cache.stats();
    assert.deepEqual(left, { sessions: 0, rounds: 0, leases: 0, parkedReads: 0, fetches: 0, slabs: 0, heldBytes: 0 });
  }

  private deliver(pick: number): void {
    const port = this.mail[pick % this.mail.length]?.port;
    const first = this.mail.findIndex((letter) => letter.port === port);
    if (first >= 0) this.mail.splice(first, 1)[0].open();
  }

  private wait(millis: number): void {
    this.now += millis;
    if (this.alarm && this.alarm.at <= this.now) this.alarm.ring();
  }

  private settle(fetch: number, fails: boolean): void {
    if (this.fetches.delete(fetch)) this.cache.fetchSettled(fetch, fails ? STORE_DOWN : undefined);
  }

  private check(): void {
    for (const command of this.cache.takeCommands()) {
      if (command.kind === "Fetch") this.fetches.set(command.fetch, { store: command.file.lane, isCancelled: false });
      else if (command.kind === "Cancel") Object.assign(this.fetches.get(command.fetch) ?? {}, { isCancelled: true });
      else this.post(this.tasks.get(command.client) as FakeTask, command.reply);
    }
    for (const task of this.tasks.values()) if (task.hasEnded) this.tasks.delete(task.id);
    const running = sum([...this.tasks.values()].map(({ bytes }) => bytes));
    const { heldBytes } = this.queue.stats();
    assert(running <= heldBytes, "a task runs that the budget does not count");
    const { limitBytes, largestTask } = this;
    const hasOneStore = new Set(this.consumers.map(({ shape }) => shape.store)).size === 1;
    const express = limitBytes * EXPRESS_SHARE;
    const most =
      Math.max(limitBytes - express, largestTask) +
      (hasOneStore ? Math.max(express, largestTask) : express + largestTask);
    assert(heldBytes <= most, "over the budget");
  }

  private post(task: FakeTask, reply): void {
    this.mail.push({ port: task.id, open: () => task.hear(reply) });
  }
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

function rowNames(share: number, first: number, count: number): string[] {
  return Array.from({ length: count }, (_, i) => `${share}/${first + i}`);
}
