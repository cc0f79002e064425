import type { PaimonScanError } from "@paimon-scan/base/errors";
import { addMetric, type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import type { Grant } from "../admission/admission.ts";
import type { AdmissionQueue, Applicant } from "../admission/queue.ts";
import { parked, unparked } from "../pool/intake.ts";
import type { Claim, Piece, Place } from "../pool/read-task.ts";
import type { TaskListener, TaskRemote } from "../pool/task-channel.ts";
import { isShort, type Share, taskBytes, type Workload } from "./workload.ts";

const MIB = 1024 * 1024;
/** One task decodes while the other waits for bytes. */
const LOCAL_TASKS_PER_WORKER = 2;
/** Remote tasks mostly wait, so their number follows from the bytes that they may want, not from the workers. */
const REMOTE_TASKS = 32;
const REMOTE_BYTES = { unfiltered: 192 * MIB, filtered: 1024 * MIB };

/** A share, and how far it has been delivered. */
export interface Part {
  readonly share: Share;
  /** By unit. */
  readonly places: (Place | undefined)[];
}

export interface RunSetup {
  queue: AdmissionQueue;
  workload: Workload;
  store: string;
  workers: number;
  metrics: Metrics;
  /** Its pieces are partial results, which a task cannot make again. Their consumer is never away for long. */
  isReduced?: boolean;
  launch(part: Part, listener: TaskListener): TaskRemote;
  /** Something has happened that `take` or `isBusy` may tell of. */
  onChange(): void;
}

interface Task {
  readonly part: Part;
  readonly grant: Grant;
  readonly send: TaskRemote;
  readonly pieces: Piece[];
  /** Rows that it has asked to be allowed, and rows that it was allowed and that nobody has taken yet. */
  claimed: number;
  allowed: number;
  workMillis: number;
  hasEnded: boolean;
}

/** The tasks of one read of a scan. Like admission it is synchronous, and knows no threads. */
export class ScanRun implements Applicant {
  readonly isShort: boolean;
  readonly isLookup: boolean;
  readonly store: string;
  /** The next to start is the last. */
  private readonly pending: Part[];
  /** In the order of their shares. A task stays until its pieces are taken. */
  private readonly tasks = new Set<Task>();
  /** Tasks that were told to stop, and still hold memory. */
  private readonly stopping = new Set<Task>();
  private finishedShares = 0;
  private untakenRows: number;
  private unclaimedRows: number;
  private state: "waiting" | "away" | "closed" = "away";
  private error: PaimonScanError | undefined;

  constructor(private readonly setup: RunSetup) {
    const { shares, query } = setup.workload;
    this.isShort = isShort(setup.workload);
    this.isLookup = setup.workload.isLookup;
    this.store = setup.store;
    this.pending = shares.map((share) => ({ share, places: [] })).reverse();
    this.untakenRows = query.limit ?? Number.POSITIVE_INFINITY;
    this.unclaimedRows = this.untakenRows;
  }

  /** False once no worker holds anything for it. */
  get isBusy(): boolean {
    return this.tasks.size + this.stopping.size > 0;
  }

  get isAwaited(): boolean {
    return this.state === "waiting";
  }

  /** The consumer asks for a piece. After "wait" it must ask again at the next change. */
  take(): Piece | "wait" | "done" {
    const { queue, workload } = this.setup;
    if (this.error) throw this.error;
    if (this.untakenRows === 0 || this.tasks.size + this.pending.length === 0) this.close();
    if (this.state === "closed") return "done";
    this.state = "waiting";
    queue.resume(this);
    this.advance();
    for (const task of this.tasks) {
      if (task.pieces.length > 0) return this.handOver(task);
      if (workload.ordered) break;
    }
    return "wait";
  }

  start(grant: Grant): void {
    const part = this.pending.pop() as Part;
    const send = this.setup.launch(part, {
      receive: (message) => this.receive(task, message),
      end: (error, metrics) => this.end(task, error, metrics),
    });
    const task: Task = { part, grant, send, pieces: [], claimed: 0, allowed: 0, workMillis: 0, hasEnded: false };
    this.tasks.add(task);
    this.advance();
  }

  suspend(keepsFirst: boolean): void {
    addMetric(this.setup.metrics, "scan.suspensions");
    for (const task of [...this.tasks].slice(keepsFirst ? 1 : 0).reverse()) {
      this.pending.push(task.part);
      this.unclaimedRows += task.allowed;
      this.stop(task);
    }
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    for (const task of this.tasks) this.stop(task);
    this.setup.queue.close(this);
    this.setup.queue.settle();
    this.setup.onChange();
  }

  private handOver(task: Task): Piece {
    const { queue } = this.setup;
    const piece = unparked(task.pieces.shift() as Piece);
    for (const place of piece.places) task.part.places[place.unit] = place;
    if (this.setup.workload.query.limit !== undefined) task.allowed -= piece.rowCount;
    this.untakenRows -= piece.rowCount;
    if (!task.hasEnded) task.send({ kind: "credit", bytes: piece.bytes });
    this.account(task);
    if (this.untakenRows === 0) {
      this.close();
      return piece;
    }
    // A task that has just left makes room for the next, which works while the consumer does.
    this.advance();
    this.state = "away";
    if (this.setup.isReduced) queue.ask(this, undefined);
    else queue.pause(this, Math.max(0, ...[...this.tasks].map(({ workMillis }) => workMillis)));
    queue.settle();
    return piece;
  }

  private receive(task: Task, message: Piece | Claim): void {
    if (!this.tasks.has(task)) return;
    if (message.kind === "claim") {
      task.claimed = message.rowCount;
    } else {
      const isNext = this.isAwaited && !this.setup.workload.ordered;
      task.pieces.push(isNext ? message : parked(message));
      task.workMillis = message.workMillis;
      this.account(task);
    }
    this.advance();
    this.setup.onChange();
  }

  private end(task: Task, error: PaimonScanError | undefined, metrics: Metrics): void {
    mergeMetrics(this.setup.metrics, metrics);
    task.hasEnded = true;
    if (this.stopping.delete(task)) {
      this.setup.queue.release(this, task.grant);
    } else if (error) {
      this.error = error;
      this.close();
    } else {
      this.account(task);
    }
    this.advance();
    this.setup.onChange();
  }

  /** A running task is charged what it asked for, or its waiting pieces if they are more; an ended one, its pieces. */
  private account(task: Task): void {
    const { queue, metrics } = this.setup;
    const { pieces, grant, part, hasEnded } = task;
    const waitingBytes = pieces.reduce((total, piece) => total + piece.bytes, 0);
    queue.resize(this, grant, Math.max(waitingBytes, hasEnded ? 0 : grant.bytes));
    if (!hasEnded || pieces.length > 0) return;
    this.tasks.delete(task);
    this.finishedShares++;
    queue.release(this, grant);
    addMetric(metrics, "scan.finished-bytes", Math.round(part.share.bytes));
  }

  /** Workers are asked, not terminated: ending one inside native code can abort the process. */
  private stop(task: Task): void {
    this.tasks.delete(task);
    for (const piece of task.pieces.splice(0)) piece.parked?.close();
    if (task.hasEnded) {
      this.setup.queue.release(this, task.grant);
    } else {
      this.stopping.add(task);
      task.send({ kind: "cancel" });
    }
  }

  private advance(): void {
    const { queue, workload } = this.setup;
    for (const task of this.tasks) {
      const rowCount = Math.min(task.claimed, this.unclaimedRows);
      if (rowCount > 0) {
        task.claimed = 0;
        task.allowed += rowCount;
        this.unclaimedRows -= rowCount;
        task.send({ kind: "allow", rowCount });
      }
      if (workload.ordered && !task.hasEnded) break;
    }
    if (this.state === "waiting") queue.ask(this, this.hasRoom() ? taskBytes(this.nextShare, workload) : undefined);
    queue.settle();
  }

  private get nextShare(): Share {
    return this.pending[this.pending.length - 1].share;
  }

  /** Whether one more task would help this scan. Whether it may have one is for admission to say. */
  private hasRoom(): boolean {
    const { workload, workers } = this.setup;
    const { query, remotePath } = workload;
    const running = this.tasks.size;
    const filtered = query.predicate.op !== "true";
    if (this.pending.length === 0 || this.unclaimedRows === 0) return false;
    // The first task is likely to meet a plain limit; each that does not makes room for one more.
    if (query.limit !== undefined && !filtered && running > this.finishedShares) return false;
    if (running < workers * LOCAL_TASKS_PER_WORKER) return true;
    if (!remotePath || running >= REMOTE_TASKS) return false;
    const bytes = [...this.tasks].reduce((total, { part }) => total + part.share.bytes, this.nextShare.bytes);
    return bytes <= (filtered ? REMOTE_BYTES.filtered : REMOTE_BYTES.unfiltered);
  }
}
