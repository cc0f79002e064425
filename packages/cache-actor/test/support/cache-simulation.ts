import { strict as assert } from "node:assert";
import { errorToWire } from "../../../base/src/error-wire.ts";
import { PaimonScanError } from "../../../base/src/errors.ts";
import type { ByteRange, PrefetchPhase } from "../../../storage/src/byte-source.ts";
import { PREFETCH_SHARE, SHORT_SHARE, STALLED_MILLIS } from "../../src/cache/memory.ts";
import type { Command, Outlook, Request, Tuning } from "../../src/cache/messages.ts";
import { ReadAheadCache } from "../../src/cache/read-ahead-cache.ts";
import {
  bytesOf,
  CacheModel,
  checkCounts,
  FILE_BYTES,
  type ModelRead,
  type ModelRound,
  type ModelSession,
} from "./cache-model.ts";

export interface Setup {
  limitBytes: number;
  laneLimit: number;
  tuning: Tuning;
  /** Which of the three sessions is short, if any. */
  shortSession: number | undefined;
}

/** Sessions 0 and 1 are one client's, and 2 is another's. `stale` tags a message with the source's last ended round. */
interface Target {
  session: number;
  source: number;
  stale: boolean;
}

export type Step =
  | (Target & { kind: "Init" | "Read"; ranges: ByteRange[] })
  | (Target & { kind: "AddRanges"; ranges: ByteRange[]; phase: PrefetchPhase })
  | (Target & { kind: "Warmup"; fromOffset: number })
  | (Target & { kind: "Reset" | "Close" | "Disconnect" })
  | { kind: "Complete" | "Fail" | "Release" | "Wait"; pick: number };

export const MAX_REQUEST_BYTES = 64;
const FETCH_FAILED = errorToWire(new PaimonScanError("UNAVAILABLE", "The store is down."));

/** Plays steps to a cache and to the model, and checks every invariant after each. */
export class CacheSimulation {
  /** The sums of the sessions' metrics, to show what a run has covered. */
  readonly totals: Record<string, number> = { "read-ahead-cache.outlooks": 0 };
  private readonly cache: ReadAheadCache;
  private readonly model = new CacheModel(MAX_REQUEST_BYTES);
  private readonly slots: (ModelSession | undefined)[] = [];
  private readonly sessions = new Map<number, ModelSession>();
  private readonly rounds = new Map<string, ModelRound>();
  /** The last of each session. */
  private readonly outlooks = new Map<number, Outlook>();
  private readonly requests = new Map<number, number>();
  private clock = 0;
  private lastId = 0;

  constructor(private readonly setup: Setup) {
    this.cache = new ReadAheadCache({ ...setup, arenaBytes: MAX_REQUEST_BYTES, now: () => this.clock });
  }

  play(step: Step): void {
    const mayFail = "pick" in step ? this.happen(step) : this.send(step);
    this.obey(this.cache.takeCommands(), mayFail);
    this.checkState();
  }

  /** With no more messages, every read must be answered; once the sessions close, nothing may be held. */
  finish(): void {
    while (this.model.fetches.size > 0) this.play({ kind: "Complete", pick: 0 });
    for (const session of [0, 1, 2]) this.play({ kind: "Close", session, source: 0, stale: false });
    while (this.model.fetches.size > 0) this.play({ kind: "Complete", pick: 0 });
    const { clients: _, pooledBytes: __, ...left } = this.cache.stats();
    assert.deepEqual(left, { sessions: 0, rounds: 0, leases: 0, parkedReads: 0, fetches: 0, slabs: 0, heldBytes: 0 });
    assert.equal(this.sessions.size + this.model.reads.size, 0, "a request is never answered");
  }

  private happen({ kind, pick }: Extract<Step, { pick: number }>): ModelRead[] {
    const { fetches, leases } = this.model;
    if (kind === "Wait") {
      this.clock += STALLED_MILLIS;
    } else if (kind === "Release") {
      const lease = leases[pick % leases.length];
      if (lease) this.cache.handle(lease.client, { kind: "Release", read: lease.id });
      this.model.reads.delete(lease?.id);
    } else if (fetches.size > 0) {
      const fetch = [...fetches.values()][pick % fetches.size];
      this.cache.fetchSettled(fetch.fetch, kind === "Fail" ? FETCH_FAILED : undefined);
      return this.model.settleFetch(fetch, kind === "Complete");
    }
    return [];
  }

  private send(step: Extract<Step, Target>): ModelRead[] {
    const session = this.sessionAt(step.session);
    const { source, stale } = step;
    if (step.kind === "Init" && !stale) this.reset(session, source);
    if (!stale && !session.rounds.has(source)) this.init(session, source, step.kind === "Init" ? step.ranges : []);
    const round = stale ? undefined : session.rounds.get(source);
    const tag = { session: session.id, source, round: round?.id ?? session.ended.get(source) ?? 0 };
    const before = this.allRegistered();
    if (step.kind === "Init" && stale) {
      const file = this.fileOf(tag.round, source);
      this.handle(session.client, { ...tag, kind: "Init", file, remote: true, ranges: step.ranges });
    } else if (step.kind === "AddRanges") {
      const { phase, ranges } = step;
      const registered = this.announce(session, source, round, ranges, () =>
        this.handle(session.client, { ...tag, kind: "AddRanges", remote: true, phase, ranges }),
      );
      if (phase === "late") {
        session.counts.registered += registered;
        session.counts.announced += new Set(bytesOf(ranges)).size;
        if (stale) session.counts.stale += new Set(bytesOf(ranges)).size;
      }
    } else if (step.kind === "Warmup") {
      this.handle(session.client, { ...tag, kind: "Warmup", fromOffset: step.fromOffset });
    } else if (step.kind === "Read") {
      const read = { id: ++this.lastId, client: session.client, round, bytes: bytesOf(step.ranges), views: undefined };
      this.model.reads.set(read.id, read);
      if (round) session.counts.read += read.bytes.length;
      this.handle(session.client, { ...tag, kind: "Read", read: read.id, ranges: step.ranges });
    } else if (step.kind !== "Init") {
      this.end(step.kind, session, source);
      return [];
    }
    if (stale) assert.deepEqual(this.allRegistered(), before, "a stale round registers something");
    return [];
  }

  private sessionAt(slot: number): ModelSession {
    if (this.slots[slot]) return this.slots[slot];
    const counts = { announced: 0, registered: 0, stale: 0, fetched: 0, refetched: 0, read: 0 };
    const session = { client: slot >> 1, id: ++this.lastId, rounds: new Map(), ended: new Map(), counts };
    const { tuning, shortSession } = this.setup;
    const isShort = slot === shortSession;
    this.handle(session.client, { kind: "Open", session: session.id, isShort, local: tuning, remote: tuning });
    this.sessions.set(session.id, session);
    this.slots[slot] = session;
    return session;
  }

  private fileOf(round: number, source: number) {
    const { laneLimit } = this.setup;
    return { path: `${round}`, fallbackPath: undefined, size: FILE_BYTES, lane: `${source}`, laneLimit };
  }

  private init(session: ModelSession, source: number, ranges: ByteRange[]): void {
    const id = ++this.lastId;
    const file = this.fileOf(id, source);
    const known = { promised: new Set<number>(), kept: new Set<number>(), broughtBy: new Map() };
    const round = { id, session, lane: file.lane, open: true, ...known };
    session.rounds.set(source, round);
    this.rounds.set(file.path, round);
    const request = { kind: "Init", session: session.id, source, round: id, file, remote: true, ranges } as const;
    this.announce(session, source, round, ranges, () => this.handle(session.client, request));
  }

  /** Checks that `send` keeps what was registered and covers `ranges`. Returns how many bytes it added. */
  private announce(
    { client, id }: ModelSession,
    source: number,
    round: ModelRound | undefined,
    ranges: ByteRange[],
    send: () => void,
  ): number {
    const before = this.cache.registeredRanges(client, id, source);
    send();
    const after = this.cache.registeredRanges(client, id, source);
    const covered = bytesOf(after);
    for (const { offset, length } of before) {
      assert(
        after.some((range) => range.offset === offset && range.length === length),
        "a registered range changes",
      );
    }
    for (const byte of round ? bytesOf(ranges) : []) {
      assert(covered.includes(byte), "an announced byte is not registered");
      round?.promised.add(byte);
    }
    return covered.length - bytesOf(before).length;
  }

  private end(kind: "Reset" | "Close" | "Disconnect", session: ModelSession, source: number): void {
    if (kind === "Reset") {
      this.reset(session, source);
      return;
    }
    this.slots.forEach((other, slot) => {
      if (!other || (kind === "Close" ? other !== session : other.client !== session.client)) return;
      for (const source of other.rounds.keys()) this.forgetRound(other, source);
      this.slots[slot] = undefined;
    });
    if (kind === "Close") this.handle(session.client, { kind, session: session.id });
    else this.cache.disconnect(session.client);
  }

  private reset(session: ModelSession, source: number): void {
    this.forgetRound(session, source);
    this.handle(session.client, { kind: "Reset", session: session.id, source });
  }

  private forgetRound(session: ModelSession, source: number): void {
    const round = session.rounds.get(source);
    if (!round) return;
    round.open = false;
    session.rounds.delete(source);
    session.ended.set(source, round.id);
    for (const lease of this.model.leases) if (lease.round === round) this.model.reads.delete(lease.id);
  }

  private obey(commands: Command[], mayFail: ModelRead[]): void {
    const { limitBytes, tuning } = this.setup;
    const demanded: boolean[] = [];
    for (const command of commands) {
      if (command.kind === "Fetch") {
        demanded.push(this.model.startFetch(command, this.rounds.get(command.file.path) as ModelRound));
      } else if (command.kind === "Cancel") {
        const fetch = this.model.fetches.get(command.fetch);
        assert(fetch && !fetch.round.open, "a fetch of an open round is cancelled");
        fetch.cancelled = true;
      } else if (command.reply.kind === "Closed") {
        const { session, metrics } = command.reply;
        this.checkOutlook(session, metrics);
        checkCounts(this.sessions.get(session) as ModelSession, metrics, tuning.late.holeBytes > 0);
        for (const [name, value] of Object.entries(metrics)) this.totals[name] = (this.totals[name] ?? 0) + value;
        this.sessions.delete(session);
      } else {
        const { reply } = command;
        const session = this.model.reads.get(reply.read)?.round?.session.id;
        if (reply.kind === "Granted" && reply.outlook && session) this.outlooks.set(session, reply.outlook);
        this.model.answer(command.reply, mayFail);
      }
    }
    const { heldBytes } = this.cache.stats();
    const share = PREFETCH_SHARE + (this.setup.shortSession === undefined ? 0 : SHORT_SHARE);
    // A short session's prefetch comes before the reads of the others, which may then take the rest.
    if (demanded.at(-1) === false) assert(heldBytes <= limitBytes * share, "prefetch takes over its share");
    // Only memory that reads need at once may pass the budget.
    if (demanded.length > 0) assert(heldBytes <= Math.max(limitBytes, this.model.pinnedBytes()), "over the budget");
  }

  private handle(client: number, request: Request): void {
    const { requests } = this;
    if ("round" in request) requests.set(request.session, (requests.get(request.session) ?? 0) + 1);
    this.cache.handle(client, request);
  }

  private checkOutlook(session: number, metrics: Record<string, number>): void {
    const outlook = this.outlooks.get(session);
    if (!outlook || outlook.requests !== this.requests.get(session)) return;
    const counted = Object.fromEntries(Object.entries(metrics).filter(([, value]) => value !== 0));
    assert.deepEqual(outlook.metrics, counted, "an outlook differs from the final metrics");
    this.totals["read-ahead-cache.outlooks"] = 1;
  }

  private checkState(): void {
    const { leases, parked } = this.model;
    const fetches = [...this.model.fetches.values()];
    const { tuning, laneLimit } = this.setup;
    for (const ranges of this.allRegistered()) {
      ranges.forEach(({ offset, length }, i) => {
        assert(offset + length <= (ranges[i + 1]?.offset ?? FILE_BYTES), "registered ranges overlap or are unsorted");
        assert(length > 0 && length <= Math.max(tuning.early.cutBytes, tuning.late.cutBytes), "a range is too long");
      });
    }
    for (const lease of leases) this.model.checkLease(lease);
    const inLane = (lane: string | undefined) => fetches.filter((fetch) => fetch.round.lane === lane).length;
    for (const { round, cancelled } of fetches) {
      assert(round.open || cancelled, "a fetch outlives its round");
      assert(inLane(round.lane) <= laneLimit, "too many requests are in flight");
    }
    for (const { round } of parked) assert(round?.open && inLane(round.lane) > 0, "a read waits for nothing");
    const stats = this.cache.stats();
    assert.deepEqual([stats.leases, stats.parkedReads, stats.fetches], [leases.length, parked.length, fetches.length]);
  }

  private allRegistered(): ByteRange[][] {
    return this.slots.flatMap((session) =>
      session ? [0, 1].map((source) => this.cache.registeredRanges(session.client, session.id, source)) : [],
    );
  }
}
