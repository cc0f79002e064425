import type { Memory } from "./memory.ts";
import type { Command } from "./messages.ts";
import { firstEndingAfter, totalLength } from "./ranges.ts";
import { type Entry, leaveWindow, type Read, type Round, unqueue } from "./state.ts";

/** The requests to one server. A slow server fills only its own lane. */
interface Lane {
  inFlight: number;
  readonly short: Queue;
  readonly long: Queue;
  /** How many fetches of short sessions have started since the oldest long read came first. */
  overtakes: number;
}

interface Queue {
  /** Reads with entries to fetch, oldest first. */
  readonly reads: Set<Read>;
  /** Rounds that may have something to prefetch. */
  readonly rounds: Set<Round>;
}

/** Prefetch leaves this share of a lane to reads. */
const READ_SHARE = 1 / 8;
/** Long sessions leave this share of a lane to short ones. */
const SHORT_LANE_SHARE = 1 / 16;
/** A long read that this many fetches have overtaken joins the short ones. */
export const MAX_OVERTAKES = 8;

/** Decides which fetches start, and when: for short sessions before long ones, and reads before prefetch. */
export class Scheduler {
  private readonly lanes = new Map<string, Lane>();
  private readonly fetches = new Map<number, Entry>();
  private lastFetch = 0;

  constructor(
    private readonly memory: Memory,
    private readonly emit: (command: Command) => void,
  ) {}

  get inFlight(): number {
    return this.fetches.size;
  }

  warmUp(round: Round, fromOffset: number): void {
    const cold = round.cold.filter((entry) => entry.state === "registered");
    round.cold = cold.filter((entry) => entry.offset + entry.length <= fromOffset);
    for (const entry of cold) if (entry.offset + entry.length > fromOffset) entry.window?.queue.add(entry);
    this.queueOf(round).rounds.add(round);
  }

  /** Queues what a read lacks, and moves its round's read-ahead on. */
  demand(read: Read): void {
    const queue = this.queueOf(read.round);
    for (const entry of read.entries) {
      if (entry.state === "registered") {
        queue.reads.add(read);
        forgetSkipped(entry);
      }
      leaveWindow(entry);
      if (entry.servedBytes === 0) queueFollowers(entry);
    }
    queue.rounds.add(read.round);
  }

  withdraw(read: Read): void {
    const lane = this.lanes.get(read.round.file.lane);
    lane?.short.reads.delete(read);
    lane?.long.reads.delete(read);
  }

  cancel(round: Round): void {
    this.lanes.get(round.file.lane)?.[round.session.isShort ? "short" : "long"].rounds.delete(round);
    if (!round.entries.some((entry) => entry.state === "fetching")) return;
    for (const [fetch, entry] of this.fetches) if (entry.round === round) this.emit({ kind: "Cancel", fetch });
  }

  settle(fetch: number): Entry | undefined {
    const entry = this.fetches.get(fetch);
    if (!entry) return undefined;
    this.fetches.delete(fetch);
    this.laneOf(entry.round).inFlight--;
    return entry;
  }

  startFetches(now: number): void {
    for (const kind of ["short", "long"] as const) {
      for (const lane of this.lanes.values()) {
        if (kind === "short" || lane.short.reads.size === 0) this.startReads(lane, lane[kind]);
      }
      for (const lane of this.lanes.values()) {
        const { reads, rounds } = lane[kind];
        if (lane.short.reads.size + reads.size > 0) continue;
        for (const round of rounds) if (this.prefetch(lane, round, now)) rounds.delete(round);
        // A prefetch may have moved a long read up.
        this.startReads(lane, lane.short);
      }
    }
    for (const [name, { inFlight, short, long }] of this.lanes) {
      if (inFlight === 0 && short.rounds.size + long.rounds.size === 0) this.lanes.delete(name);
    }
  }

  /**
   * A read that does not fit waits for the fetches in flight, which end by themselves. It never waits for a lease,
   * whose holder may be waiting too: once the lane is quiet it goes over the budget.
   */
  private startReads(lane: Lane, queue: Queue): void {
    for (const read of queue.reads) {
      const { file, session } = read.round;
      const slots = file.laneLimit * (queue === lane.short ? 1 : 1 - SHORT_LANE_SHARE);
      const entries = read.entries.filter((entry) => entry.state === "registered");
      if (entries.length > 0) {
        if (lane.inFlight >= slots) return;
        const fits = this.memory.makeRoomForRead(totalLength(entries), session);
        if (!fits && !read.admitted && lane.inFlight > 0) return;
        read.admitted = true;
      }
      for (const entry of entries) {
        if (lane.inFlight >= slots) return;
        this.start(lane, entry);
      }
      queue.reads.delete(read);
      if (queue === lane.long) lane.overtakes = 0;
    }
  }

  /** True if the round has nothing more to prefetch until it reads or announces again. */
  private prefetch(lane: Lane, round: Round, now: number): boolean {
    for (let entry = nextToPrefetch(round); entry; entry = nextToPrefetch(round)) {
      if (lane.inFlight >= round.file.laneLimit * (round.session.isShort ? 1 : 1 - READ_SHARE)) return false;
      if (!this.memory.makeRoomForPrefetch(entry.length, round.session, now)) return false;
      if (entry.window && !round.followers.has(entry)) {
        entry.window.ahead.add(entry);
        entry.window.aheadBytes += entry.length;
      }
      this.start(lane, entry);
    }
    return true;
  }

  private start(lane: Lane, entry: Entry): void {
    const { session, file } = entry.round;
    const fetch = ++this.lastFetch;
    const slab = this.memory.allocate(entry);
    unqueue(entry);
    entry.state = "fetching";
    lane.inFlight++;
    if (session.isShort) countOvertake(lane);
    this.fetches.set(fetch, entry);
    session.counters["io.count"]++;
    session.counters["io.bytes"] += entry.length;
    if (entry.isBlock) {
      session.counters["block.fetches"]++;
      session.counters["block.fetch-bytes"] += entry.length;
    }
    this.emit({
      kind: "Fetch",
      fetch,
      client: session.client.id,
      session: session.id,
      file,
      offset: entry.offset,
      slab,
    });
  }

  private queueOf(round: Round): Queue {
    return this.laneOf(round)[round.session.isShort ? "short" : "long"];
  }

  private laneOf({ file }: Round): Lane {
    let lane = this.lanes.get(file.lane);
    if (!lane) {
      lane = { inFlight: 0, short: newQueue(), long: newQueue(), overtakes: 0 };
      this.lanes.set(file.lane, lane);
    }
    return lane;
  }
}

function newQueue(): Queue {
  return { reads: new Set(), rounds: new Set() };
}

function countOvertake(lane: Lane): void {
  const [oldest] = lane.long.reads;
  if (!oldest || ++lane.overtakes < MAX_OVERTAKES) return;
  lane.overtakes = 0;
  lane.long.reads.delete(oldest);
  lane.short.reads.add(oldest);
}

function nextToPrefetch({ followers, windows, tuning }: Round): Entry | undefined {
  for (const entry of followers) return entry;
  for (const window of [windows.late, windows.early]) {
    if (window.aheadBytes < tuning.windowBytes) for (const entry of window.queue) return entry;
  }
  return undefined;
}

/** Each column is read front to back, so what follows an entry in the file is needed soon, whenever it was announced. */
function queueFollowers(entry: Entry): void {
  const { entries, followers, tuning } = entry.round;
  const next = firstEndingAfter(entries, entry.offset) + 1;
  for (const follower of entries.slice(next, next + tuning.followers)) {
    if (follower.window?.queue.has(follower)) followers.add(follower);
  }
}

/** The reader has got past the window. What it left behind from earlier announcements must not hold the window shut. */
function forgetSkipped(demanded: Entry): void {
  for (const entry of demanded.window?.ahead ?? []) if (entry.announcement < demanded.announcement) leaveWindow(entry);
}
