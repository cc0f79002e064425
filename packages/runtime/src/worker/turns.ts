import { type Pause, UNWANTED } from "@paimon-scan/base/abort";

/** The thread hears no message within a slice. */
export const SLICE_MILLIS = 2;
/** Long tasks get a slice once they have stood back this long, however much short work there is. */
export const MAX_STANDING_BACK_MILLIS = 20;
/** A short task that uses up this many slices was taken for shorter than it is, and goes on as a long one. */
export const MAX_SHORT_SLICES = 25;
/** Long work that is interrupted goes on first, while its data is in the CPU's cache, but only so often in a row. */
export const MAX_SLICES_IN_A_ROW = 25;

/** A lookup goes before the small scans among this many tasks that came before it. */
export const LOOKUP_HEAD_START = 256;

export interface EventLoop {
  now(): number;
  /** Calls back once the messages that wait have been delivered. */
  afterMessages(callback: () => void): void;
  after(millis: number, callback: () => void): void;
}

/** One task's claim on its worker's time. */
export interface Turn {
  readonly pause: Pause;
  /** Long tasks need not stand back for one that waits for its consumer. */
  setIdle(isIdle: boolean): void;
  /** From now on `pause` throws, and the pauses in progress reject. */
  end(): void;
}

interface Joiner {
  isShort: boolean;
  isLookup?: boolean;
  remote: boolean;
  sink?: { kind: string };
}

interface Task {
  readonly arrival: number;
  /** How many more slices it may use up as a short task. */
  shortSlices: number;
  hasEnded: boolean;
}

interface Waiter {
  readonly task: Task;
  resolve(): void;
  reject(reason: unknown): void;
}

const NODE_LOOP: EventLoop = {
  now: () => performance.now(),
  afterMessages: (callback) => void setImmediate(callback),
  after: (millis, callback) => void setTimeout(callback, millis),
};

/** Shares a worker's time among its tasks, a slice for each turn of the event loop: short tasks first, oldest first. */
export class Turns {
  private short: Waiter[] = [];
  private long: Waiter[] = [];
  /** Short tasks whose waits are briefer than a slice, so that the thread is better kept free for them. */
  private readonly awaited = new Set<Task>();
  private arrivals = 0;
  /** Undefined once the event loop has turned since the last slice. */
  private slice: { end: number; isLong: boolean; atWork: Task | undefined } | undefined;
  private slicesInARow = 0;
  private standingBackSince = 0;
  private isTurnDue = false;
  private isAlarmSet = false;

  constructor(private readonly loop: EventLoop = NODE_LOOP) {}

  join({ isShort, isLookup, remote, sink }: Joiner): Turn {
    const waitsLong = remote || sink?.kind === "map";
    const arrival = ++this.arrivals - (isLookup ? LOOKUP_HEAD_START : 0);
    const task: Task = { arrival, shortSlices: isShort ? MAX_SHORT_SLICES : 0, hasEnded: false };
    const setIdle = (isIdle: boolean): void => {
      if (isIdle || waitsLong || task.shortSlices === 0 || task.hasEnded) this.stopAwaiting(task);
      else this.awaited.add(task);
    };
    setIdle(false);
    return { pause: () => this.pause(task), setIdle, end: () => this.end(task) };
  }

  private pause(task: Task): Promise<void> | undefined {
    if (task.hasEnded) throw UNWANTED;
    const now = this.loop.now();
    const isShort = task.shortSlices > 0;
    const isNext = isShort ? task.arrival <= (this.short[0]?.task.arrival ?? Infinity) : !this.hasShortWork;
    const mayBegin = isNext && (this.long.length === 0 || (isShort && !this.isLongOverdue(now)));
    const slice = this.slice ?? (mayBegin ? this.begin(task, now) : undefined);
    if (slice && now < slice.end && (isNext || (slice.isLong && slice.atWork === task))) {
      slice.atWork = task;
      return undefined;
    }
    const isInterrupted = slice?.atWork === task && now >= slice.end;
    if (isInterrupted) slice.atWork = undefined;
    if (isInterrupted && isShort && --task.shortSlices === 0) this.stopAwaiting(task);
    return new Promise((resolve, reject) => {
      this.enqueue({ task, resolve, reject }, isInterrupted, now);
      this.expectTurn();
    });
  }

  private enqueue(waiter: Waiter, isInterrupted: boolean, now: number): void {
    const { task } = waiter;
    if (task.shortSlices > 0) {
      const older = this.short.findLastIndex((other) => other.task.arrival < task.arrival + +!isInterrupted);
      this.short.splice(older + 1, 0, waiter);
      return;
    }
    if (this.long.length === 0) this.standingBackSince = now;
    if (isInterrupted) this.slicesInARow = (this.slicesInARow + 1) % MAX_SLICES_IN_A_ROW;
    if (isInterrupted && this.slicesInARow > 0) this.long.unshift(waiter);
    else this.long.push(waiter);
  }

  private end(task: Task): void {
    task.hasEnded = true;
    for (const waiter of [...this.short, ...this.long]) if (waiter.task === task) waiter.reject(UNWANTED);
    this.short = this.short.filter((waiter) => waiter.task !== task);
    this.long = this.long.filter((waiter) => waiter.task !== task);
    this.stopAwaiting(task);
  }

  private stopAwaiting(task: Task): void {
    if (this.awaited.delete(task) && this.long.length > 0) this.expectTurn();
  }

  private get hasShortWork(): boolean {
    return this.short.length + this.awaited.size > 0;
  }

  private isLongOverdue(now: number): boolean {
    return now >= this.standingBackSince + MAX_STANDING_BACK_MILLIS;
  }

  private begin(task: Task, now: number): Turns["slice"] {
    this.slice = { end: now + SLICE_MILLIS, isLong: task.shortSlices === 0, atWork: task };
    this.expectTurn();
    return this.slice;
  }

  private expectTurn(): void {
    if (this.isTurnDue) return;
    this.isTurnDue = true;
    this.loop.afterMessages(() => this.turn());
  }

  private turn(): void {
    this.isTurnDue = false;
    const now = this.loop.now();
    if (this.slice?.isLong) this.standingBackSince = now;
    this.slice = undefined;
    const isLongNext = this.long.length > 0 && (!this.hasShortWork || this.isLongOverdue(now));
    const next = (isLongNext ? this.long : this.short).shift();
    if (next) {
      this.begin(next.task, now);
      next.resolve();
    } else if (this.long.length > 0 && !this.isAlarmSet) {
      this.isAlarmSet = true;
      this.loop.after(this.standingBackSince + MAX_STANDING_BACK_MILLIS - now, () => {
        this.isAlarmSet = false;
        this.expectTurn();
      });
    }
  }
}
