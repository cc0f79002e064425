import { errorToWire, type WireError } from "@paimon-scan/base/error-wire";
import { PaimonScanError } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { coalesce } from "./coalesce.ts";
import { countStale, newCounters, toMetrics, toSparseMetrics } from "./counters.ts";
import { Memory } from "./memory.ts";
import type { CacheStats, Command, Outlook, Reply, Request, RequestOf } from "./messages.ts";
import { intersection, overlapping, removeFrom } from "./ranges.ts";
import { registerAnnounced, registerRead } from "./registration.ts";
import { Scheduler } from "./scheduler.ts";
import { type Client, leaveWindow, newWindow, type Read, type Round, type Session } from "./state.ts";

export interface CacheSettings {
  limitBytes: number;
  /** At least the largest request that any tuning allows. */
  arenaBytes: number;
  /** A clock in milliseconds. */
  now(): number;
}

const ROUND_ENDED = errorToWire(new PaimonScanError("CLOSED", "The file was closed before the read finished."));

/**
 * The actor's state machine. Every method is one synchronous step; it knows neither threads nor I/O. Feed it requests
 * and settled fetches, then carry out what `takeCommands` returns.
 */
export class ReadAheadCache {
  private readonly clients = new Map<number, Client>();
  private readonly memory: Memory;
  private readonly scheduler: Scheduler;
  private commands: Command[] = [];

  constructor(private readonly settings: CacheSettings) {
    this.memory = new Memory(settings.limitBytes, settings.arenaBytes);
    this.scheduler = new Scheduler(this.memory, (command) => this.commands.push(command));
  }

  handle(clientId: number, request: Request): void {
    const client = this.clientOf(clientId);
    const session = "session" in request ? client.sessions.get(request.session) : undefined;
    if (session && "round" in request) session.requests++;
    if (request.kind === "Open") this.open(client, request);
    else if (request.kind === "Release") this.release(client.reads.get(request.read));
    else if (request.kind === "Read") this.read(client, request);
    else this.handleInSession(session, request);
  }

  fetchSettled(fetch: number, error?: WireError): void {
    const entry = this.scheduler.settle(fetch);
    if (!entry) return;
    if (entry.state === "removed") {
      this.memory.free(entry);
    } else if (error) {
      // The range stays registered, so a later read tries again.
      leaveWindow(entry);
      this.memory.free(entry);
      entry.state = "registered";
      for (const read of [...entry.reads]) this.fail(read, error);
    } else {
      entry.state = "ready";
      for (const read of entry.reads) if (--read.missing === 0) this.grant(read);
    }
    this.memory.review(entry);
  }

  /**
   * `Reset` from the host, for every round of a task whose worker may be too busy to hear that it is cancelled. The
   * worker may still be reading its leases, so memory is freed only when it closes the session.
   */
  resetTask(task: number): void {
    const sessions = [...this.clients.values()].flatMap((client) => [...client.sessions.values()]);
    const session = sessions.find((candidate) => candidate.task === task);
    if (!session) return;
    session.isReset = true;
    for (const round of session.rounds.values()) {
      this.scheduler.cancel(round);
      for (const read of round.reads) if (read.missing > 0) this.fail(read, ROUND_ENDED);
    }
  }

  /** Reclaims all that a client held. */
  disconnect(clientId: number): void {
    for (const session of this.clients.get(clientId)?.sessions.values() ?? []) this.close(session);
    this.clients.delete(clientId);
  }

  takeCommands(): Command[] {
    this.scheduler.startFetches(this.settings.now());
    const { commands } = this;
    this.commands = [];
    return commands;
  }

  registeredRanges(client: number, session: number, source: number): ByteRange[] {
    const entries = this.clients.get(client)?.sessions.get(session)?.rounds.get(source)?.entries ?? [];
    return entries.map(({ offset, length }) => ({ offset, length }));
  }

  get heldBytes(): number {
    return this.memory.pool.heldBytes;
  }

  stats(): CacheStats {
    const clients = [...this.clients.values()];
    const sessions = clients.flatMap((client) => [...client.sessions.values()]);
    const reads = clients.flatMap((client) => [...client.reads.values()]);
    const leases = reads.filter((read) => read.missing === 0).length;
    const { slabs, heldBytes, pooledBytes } = this.memory.pool;
    return {
      clients: clients.length,
      sessions: sessions.length,
      rounds: sessions.reduce((sum, session) => sum + session.rounds.size, 0),
      leases,
      parkedReads: reads.length - leases,
      fetches: this.scheduler.inFlight,
      slabs,
      heldBytes,
      pooledBytes,
    };
  }

  private handleInSession(session: Session | undefined, request: Request): void {
    if (!session) return;
    session.activeAt = this.settings.now();
    if (request.kind === "Init") this.init(session, request);
    else if (request.kind === "AddRanges") this.addRanges(session, request);
    else if (request.kind === "Warmup") this.warmUp(session, request);
    else if (request.kind === "Reset") this.reset(session, request.source);
    else if (request.kind === "Close") this.close(session, request.isQuiet);
  }

  private open(client: Client, { session: id, task, isShort = false, local, remote }: RequestOf<"Open">): void {
    if (client.sessions.has(id)) return;
    const [counters, activeAt] = [newCounters(), this.settings.now()];
    client.sessions.set(id, {
      id,
      client,
      task,
      isShort,
      isReset: false,
      local,
      remote,
      rounds: new Map(),
      counters,
      requests: 0,
      heldBytes: 0,
      activeAt,
    });
  }

  private init(session: Session, { source, round: id, file, remote, ranges }: RequestOf<"Init">): void {
    if (id <= session.client.lastRound || session.rounds.has(source)) return;
    session.client.lastRound = id;
    const round: Round = {
      id,
      session,
      file,
      tuning: remote ? session.remote : session.local,
      entries: [],
      reads: new Set(),
      cold: [],
      windows: { early: newWindow(), late: newWindow() },
      followers: new Set(),
      announcements: 0,
    };
    session.rounds.set(source, round);
    registerAnnounced(round, coalesce(ranges, round.tuning.early), "early");
  }

  private addRanges(session: Session, request: RequestOf<"AddRanges">): void {
    const pieces = coalesce(request.ranges, (request.remote ? session.remote : session.local)[request.phase]);
    const round = openRound(session, request);
    if (round) registerAnnounced(round, pieces, request.phase);
    else if (request.phase === "late") countStale(session.counters, pieces);
  }

  private warmUp(session: Session, request: RequestOf<"Warmup">): void {
    const round = openRound(session, request);
    if (round) this.scheduler.warmUp(round, request.fromOffset);
  }

  private read(client: Client, request: RequestOf<"Read">): void {
    const { read: id, ranges } = request;
    const round = openRound(client.sessions.get(request.session), request);
    if (!round) {
      this.reply(client, { kind: "Failed", read: id, error: ROUND_ENDED });
      return;
    }
    const entries = registerRead(round, ranges);
    const read: Read = { id, round, ranges, entries, parkedAt: this.settings.now(), missing: 0, admitted: false };
    round.session.activeAt = read.parkedAt;
    client.reads.set(id, read);
    round.reads.add(read);
    for (const entry of entries) {
      entry.reads.add(read);
      this.memory.pin(entry);
      if (entry.state !== "ready") read.missing++;
    }
    this.scheduler.demand(read);
    if (read.missing === 0) this.grant(read);
  }

  private grant(read: Read): void {
    const { session, entries } = read.round;
    const parts: number[] = [];
    for (const range of read.ranges) {
      const firstPart = parts.length;
      for (const entry of overlapping(entries, range)) {
        if (!entry.slab) throw new Error("A ready range has no slab");
        const served = intersection(entry, range);
        removeFrom(entry.wanted, served);
        entry.servedBytes += served.length;
        appendPart(parts, firstPart, entry.slab.arena, entry.slab.offset + served.offset - entry.offset, served.length);
      }
    }
    session.activeAt = this.settings.now();
    session.counters["read.wait-ms"] += session.activeAt - read.parkedAt;
    this.reply(session.client, { kind: "Granted", read: read.id, parts, outlook: outlookOf(session) });
  }

  private fail(read: Read, error: WireError): void {
    this.reply(read.round.session.client, { kind: "Failed", read: read.id, error });
    this.scheduler.withdraw(read);
    this.drop(read);
  }

  private release(read: Read | undefined): void {
    if (read?.missing === 0) this.drop(read);
  }

  private drop(read: Read): void {
    read.round.session.client.reads.delete(read.id);
    read.round.reads.delete(read);
    for (const entry of read.entries) {
      entry.reads.delete(read);
      this.memory.review(entry);
    }
  }

  private reset(session: Session, source: number): void {
    const round = session.rounds.get(source);
    if (!round) return;
    session.rounds.delete(source);
    this.scheduler.cancel(round);
    for (const entry of round.entries) this.memory.discard(entry);
    for (const read of round.reads) {
      if (read.missing > 0) this.fail(read, ROUND_ENDED);
      else this.drop(read);
    }
  }

  private close(session: Session, isQuiet = false): void {
    for (const source of session.rounds.keys()) this.reset(session, source);
    session.client.sessions.delete(session.id);
    this.reply(session.client, { kind: "Closed", session: session.id, metrics: toMetrics(session.counters), isQuiet });
  }

  private reply(client: Client, reply: Reply): void {
    this.commands.push({ kind: "Reply", client: client.id, reply });
  }

  private clientOf(id: number): Client {
    let client = this.clients.get(id);
    if (!client) {
      client = { id, sessions: new Map(), reads: new Map(), lastRound: 0 };
      this.clients.set(id, client);
    }
    return client;
  }
}

function openRound(session: Session | undefined, tag: { source: number; round: number }): Round | undefined {
  const round = session?.rounds.get(tag.source);
  return round?.id === tag.round && !session?.isReset ? round : undefined;
}

/** There is none while a fetch, a grant or an eviction could still change the counters. */
function outlookOf({ isShort, rounds, counters, requests }: Session): Outlook | undefined {
  if (!isShort) return undefined;
  let unread = counters["io.unread-bytes"];
  for (const { entries, reads } of rounds.values()) {
    for (const read of reads) if (read.missing > 0) return undefined;
    for (const { state, wanted, isBlock, length, servedBytes } of entries) {
      if (state !== "ready" || wanted.length > 0 || isBlock) return undefined;
      unread += Math.max(0, length - servedBytes);
    }
  }
  return { requests, metrics: toSparseMetrics({ ...counters, "io.unread-bytes": unread }) };
}

/** Slabs that lie side by side make one part, which spares the client a copy. */
function appendPart(parts: number[], firstPart: number, arena: number, offset: number, length: number): void {
  const last = parts.length - 3;
  if (last >= firstPart && parts[last] === arena && parts[last + 1] + parts[last + 2] === offset)
    parts[last + 2] += length;
  else parts.push(arena, offset, length);
}
