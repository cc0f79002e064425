/** The share of the budget that long work can never fill. */
export const EXPRESS_SHARE = 1 / 8;
/** The share of the rest that paused jobs may keep between them, so that a new job seldom has to wait. */
const PAUSED_SHARE = 1 / 2;
/** The share of the budget that sorts and groupings may keep between them. The rest is for the tasks that feed them. */
const KEPT_SHARE = 3 / 4;
/** A consumer that is away for less than this is not paused, only busy. */
export const MIN_PAUSE_MILLIS = 100;
/** A consumer that keeps coming back is paused once it has been away, in all, for this many times the work at stake. */
const SLOW_CONSUMER_FACTOR = 8;
/** A job that has come back from a suspension is no forgotten one, so each makes the next this much harder. */
const BACKOFF = 4;
/** Short jobs may take this share of the main pool ahead of a long job that waits. Then it is that job's turn. */
const OVERTAKING_SHARE = 1 / 2;
/** A short job that has begun goes before those that have not, unless it has had this many tasks. */
const SENIOR_TASKS = 32;

/** What asks for tasks: one read of a scan, or a single call. */
export interface Job {
  /** Its tasks are over quickly, and so go first. */
  readonly isShort: boolean;
  /** It is short, and does not wait for small scans that have not begun. */
  readonly isLookup?: boolean;
  /** Names the server that its tasks wait for. */
  readonly store: string;
}

/** A task's part of the budget. */
export interface Grant {
  readonly pool: Pool;
  bytes: number;
}

export type Command<J extends Job> =
  | { kind: "Start"; job: J; grant: Grant }
  /** The job must end its tasks, or all but the first, and release their grants. It asks again when it needs them. */
  | { kind: "Suspend"; job: J; keepsFirst: boolean };

interface Pool {
  readonly limitBytes: number;
  heldBytes: number;
  /** The part of `heldBytes` that suspended jobs are about to release. */
  leavingBytes: number;
  grants: number;
}

/** Jobs that ask for a task. */
interface Lines<J extends Job> {
  readonly short: Line<Entry<J>>;
  readonly long: Line<Entry<J>>;
}

interface Store<J extends Job> {
  jobs: number;
  grants: number;
  expressBytes: number;
  readonly asking: Lines<J>;
}

interface Entry<J extends Job> {
  readonly job: J;
  readonly store: Store<J>;
  readonly grants: Set<Grant>;
  wantedBytes: number | undefined;
  startedTasks: number;
  /** How long its consumer has been away since the job last gave back memory. */
  awayMillis: number;
  /** How often it has lost its last task. */
  suspensions: number;
  isClosed: boolean;
}

/**
 * Decides which task starts next, for all the jobs of a runtime. Every method is one synchronous step; it knows neither
 * threads nor timers. After any step, carry out what `next` returns until it returns nothing.
 *
 * - The main pool serves long jobs in turn, one task a turn. Jobs with no task go before those that read ahead.
 * - Short jobs overtake them, but not for ever. One that has begun goes first, so that they end in the order asked.
 * - The express pool serves short jobs, until their store holds half of it.
 * - A task starts only if it fits its pool, or is alone in the main one. The exception is a store with no task, which gets one
 *   from the express pool unless that is already overdrawn: a store that has fallen silent must not block the others.
 * - When memory is short, or paused jobs hold more than their share, a paused job is suspended: but not before its
 *   pause has lasted as long as the work that would be lost. It loses the tasks that read ahead first, and its last
 *   one reluctantly, unless a job with no task has no other way in. Scans that are read in step would otherwise take
 *   each other's memory at every piece.
 */
export class Admission<J extends Job> {
  /** When to call `next` again if nothing else happens. */
  wakeAt: number | undefined;
  private readonly main: Pool;
  private readonly express: Pool;
  private readonly entries = new Map<J, Entry<J>>();
  private readonly stores = new Map<string, Store<J>>();
  private readonly asking = newLines<J>();
  /** What short jobs have taken of the main pool while a long one waited, and has not started since. */
  private overtakenBytes = 0;
  private readonly paused = new Map<Entry<J>, { since: number; stakeMillis: number }>();
  private keptRoom: number;
  private readonly leaving = new Set<Grant>();

  constructor(
    limitBytes: number,
    private readonly now: () => number,
  ) {
    const pool = (share: number): Pool => ({
      limitBytes: limitBytes * share,
      heldBytes: 0,
      leavingBytes: 0,
      grants: 0,
    });
    this.main = pool(1 - EXPRESS_SHARE);
    this.express = pool(EXPRESS_SHARE);
    this.keptRoom = limitBytes * KEPT_SHARE;
  }

  /** Negative if more is kept than may be. */
  get roomToKeep(): number {
    return this.keptRoom;
  }

  /** Charges memory that belongs to no task, or gives it back. It holds tasks back, but never the only one. */
  keep(bytes: number): void {
    this.keptRoom -= bytes;
    this.main.heldBytes += bytes;
  }

  stats(): { jobs: number; stores: number; waiting: number; tasks: number; heldBytes: number } {
    const { main, express } = this;
    return {
      jobs: this.entries.size,
      stores: this.stores.size,
      waiting: this.asking.short.size + this.asking.long.size,
      tasks: main.grants + express.grants,
      heldBytes: main.heldBytes + express.heldBytes,
    };
  }

  /** Asks for the job's next task, or with no `bytes` for none. A job that asks again keeps its place. */
  ask(job: J, bytes: number | undefined): void {
    const entry = this.entryOf(job);
    entry.wantedBytes = bytes;
    this.requeue(entry);
  }

  /** The job's consumer has gone away. To start its tasks again would take `workMillis`. */
  pause(job: J, workMillis: number): void {
    const entry = this.entryOf(job);
    this.ask(job, undefined);
    if (this.staying(entry).length === 0) return;
    this.paused.set(entry, { since: this.now(), stakeMillis: Math.max(MIN_PAUSE_MILLIS, workMillis) });
  }

  resume(job: J): void {
    const entry = this.entryOf(job);
    const pause = this.paused.get(entry);
    if (pause) entry.awayMillis += this.now() - pause.since;
    this.paused.delete(entry);
  }

  /** A task has turned out to hold more than was asked for, or has less left. */
  resize(job: J, grant: Grant, bytes: number): void {
    const change = bytes - grant.bytes;
    grant.bytes = bytes;
    grant.pool.heldBytes += change;
    if (this.leaving.has(grant)) grant.pool.leavingBytes += change;
    if (grant.pool === this.express) this.entryOf(job).store.expressBytes += change;
  }

  release(job: J, grant: Grant): void {
    const entry = this.entryOf(job);
    this.resize(job, grant, 0);
    this.leaving.delete(grant);
    entry.grants.delete(grant);
    entry.store.grants--;
    grant.pool.grants--;
    this.requeue(entry);
    if (this.staying(entry).length > 0) return;
    entry.awayMillis = 0;
    this.paused.delete(entry);
    if (entry.isClosed) this.close(job);
  }

  /** The job asks for nothing more, and is forgotten once it has released its grants. */
  close(job: J): void {
    const entry = this.entryOf(job);
    entry.isClosed = true;
    this.ask(job, undefined);
    this.paused.delete(entry);
    this.dismiss(this.staying(entry));
    if (entry.grants.size > 0) return;
    this.entries.delete(job);
    if (--entry.store.jobs === 0) this.stores.delete(job.store);
  }

  next(): Command<J> | undefined {
    this.wakeAt = undefined;
    const head = this.nextMain();
    const express = this.nextExpress();
    if (express?.job.isShort && hasRoom(this.express, express)) return this.start(express, this.express);
    if (head && fits(this.main, head)) return this.start(head, this.main);
    if (express) return this.start(express, this.express);
    if (this.isShortFor(head)) return this.suspendOne(head?.grants.size === 0);
    return this.pausedHoldTooMuch() ? this.suspendOne(false) : undefined;
  }

  private isShortFor(entry: Entry<J> | undefined): boolean {
    const { heldBytes, leavingBytes, limitBytes } = this.main;
    return entry?.wantedBytes !== undefined && heldBytes - leavingBytes + entry.wantedBytes > limitBytes;
  }

  private pausedHoldTooMuch(): boolean {
    if (this.paused.size < 2) return false;
    const grants = [...this.paused.keys()].flatMap((entry) => this.staying(entry));
    return grants.reduce((total, { bytes }) => total + bytes, 0) > this.main.limitBytes * PAUSED_SHARE;
  }

  private nextMain(): Entry<J> | undefined {
    const [short, long] = [this.asking.short.first, this.asking.long.first];
    return this.overtakenBytes < this.main.limitBytes * OVERTAKING_SHARE ? (short ?? long) : (long ?? short);
  }

  private nextExpress(): Entry<J> | undefined {
    const { express } = this;
    for (const { asking, grants, expressBytes } of this.stores.values()) {
      const entry = asking.short.first ?? (grants > 0 ? undefined : asking.long.first);
      if (!entry) continue;
      if (grants === 0 && express.heldBytes <= express.limitBytes) return entry;
      if (expressBytes < express.limitBytes / 2 && hasRoom(express, entry)) return entry;
    }
    return undefined;
  }

  private start(entry: Entry<J>, pool: Pool): Command<J> {
    const { job, wantedBytes = 0 } = entry;
    const grant = { pool, bytes: 0 };
    const overtakes = job.isShort && this.asking.long.size > 0;
    if (pool === this.main) this.overtakenBytes = overtakes ? this.overtakenBytes + wantedBytes : 0;
    entry.startedTasks++;
    entry.grants.add(grant);
    entry.store.grants++;
    pool.grants++;
    this.resize(job, grant, wantedBytes);
    this.ask(job, undefined);
    return { kind: "Start", job, grant };
  }

  private suspendOne(isUrgent: boolean): Command<J> | undefined {
    const now = this.now();
    const hasOnlyLastTasks = [...this.paused.keys()].every((entry) => this.staying(entry).length <= 1);
    for (const [entry, { since, stakeMillis }] of this.paused) {
      const grants = this.staying(entry);
      const keepsFirst = grants.length > 1;
      const stake = stakeMillis * (keepsFirst || (isUrgent && hasOnlyLastTasks) ? 1 : BACKOFF ** entry.suspensions);
      const dueAt = since + Math.min(stake, SLOW_CONSUMER_FACTOR * stake - entry.awayMillis);
      if (dueAt > now) {
        this.wakeAt = Math.min(dueAt, this.wakeAt ?? dueAt);
        continue;
      }
      this.wakeAt = undefined;
      this.dismiss(grants.slice(keepsFirst ? 1 : 0));
      entry.awayMillis = 0;
      if (!keepsFirst) {
        entry.suspensions++;
        this.paused.delete(entry);
      }
      return { kind: "Suspend", job: entry.job, keepsFirst };
    }
    return undefined;
  }

  private staying({ grants }: Entry<J>): Grant[] {
    return [...grants].filter((grant) => !this.leaving.has(grant));
  }

  /** Counts on their memory coming free, so that no other job is suspended for the same need. */
  private dismiss(grants: readonly Grant[]): void {
    for (const grant of grants) {
      grant.pool.leavingBytes += grant.bytes;
      this.leaving.add(grant);
    }
  }

  private requeue(entry: Entry<J>): void {
    const { job, startedTasks, grants, wantedBytes } = entry;
    const goesFirst = job.isShort ? startedTasks > 0 && startedTasks < SENIOR_TASKS : grants.size === 0;
    const rank = goesFirst ? 0 : job.isLookup && startedTasks === 0 ? 1 : 2;
    for (const lines of [this.asking, entry.store.asking]) {
      const line = job.isShort ? lines.short : lines.long;
      if (wantedBytes === undefined) line.remove(entry);
      else line.place(entry, rank);
    }
  }

  private entryOf(job: J): Entry<J> {
    let entry = this.entries.get(job);
    if (entry) return entry;
    const store = this.stores.get(job.store) ?? {
      jobs: 0,
      grants: 0,
      expressBytes: 0,
      asking: newLines<J>(),
    };
    store.jobs++;
    entry = {
      job,
      store,
      grants: new Set(),
      wantedBytes: undefined,
      startedTasks: 0,
      awayMillis: 0,
      suspensions: 0,
      isClosed: false,
    };
    this.stores.set(job.store, store);
    this.entries.set(job, entry);
    return entry;
  }
}

function fits(pool: Pool, entry: Entry<Job>): boolean {
  return pool.grants === 0 || hasRoom(pool, entry);
}

function hasRoom(pool: Pool, { wantedBytes = 0 }: Entry<Job>): boolean {
  return pool.heldBytes + wantedBytes <= pool.limitBytes;
}

function newLines<J extends Job>(): Lines<J> {
  return { short: new Line(), long: new Line() };
}

/** A queue of three ranks, lowest first, and each oldest first. */
class Line<T> {
  private readonly ranks = [new Set<T>(), new Set<T>(), new Set<T>()];

  get size(): number {
    return this.ranks.reduce((total, { size }) => total + size, 0);
  }

  get first(): T | undefined {
    const [first] = this.ranks.find(({ size }) => size > 0) ?? [];
    return first;
  }

  /** An item that keeps its rank keeps its place. */
  place(item: T, rank: 0 | 1 | 2): void {
    if (!this.ranks[rank].has(item)) this.remove(item);
    this.ranks[rank].add(item);
  }

  remove(item: T): void {
    for (const items of this.ranks) items.delete(item);
  }
}
