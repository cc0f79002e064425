import { errorFromWire, type WireError } from "@paimon-scan/base/error-wire";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";
import { schemeOf } from "@paimon-scan/storage/paths";

const KIB = 1024;
const MIB = 1024 * KIB;

/** Signing, sending and parsing a request takes as long as receiving this much over TLS. */
const REQUEST_BYTES = 256 * KIB;
/** Traffic is the bytes of recent fetches, each of which fades with this time constant. */
const FADE_MILLIS = 250;
/** About 270 MB a second, which keeps a thread half busy. The first thread starts at half of it. */
const TRAFFIC_PER_THREAD = 64 * MIB;
/** Less is not worth a hop. */
const LIGHT_TRAFFIC = MIB;
/** A thread gets this many fetches before the next gets any: its connections are warm, and the last threads can stop. */
const FIRST_FETCHES = 8;

export interface RangeToFetch {
  backend: BackendDescriptor;
  path: string;
  offset: number;
}

export type FetchOrder =
  | (RangeToFetch & { kind: "Fetch"; id: number; arena: SharedArrayBuffer; start: number; length: number })
  | { kind: "Cancel"; id: number };

/** The thread no longer writes for this fetch. Every fetch has a report, even a cancelled one. */
export interface FetchReport {
  id: number;
  error?: WireError;
}

export interface FetchThread {
  send(order: FetchOrder): void;
  stop(): void;
}

export interface FetchThreadListener {
  /** The first call, with no reports, says that the thread is ready. */
  hear(reports: readonly FetchReport[]): void;
  /** The thread has run its last instruction. */
  end(): void;
}

export interface CrewSettings {
  maxThreads: number;
  /** Those of the user's own stores, which run on the calling thread. */
  customSchemes: readonly string[];
  start(listener: FetchThreadListener): FetchThread;
  /** A clock in milliseconds. */
  now(): number;
}

interface Member {
  readonly thread: FetchThread;
  /** Each is settled with its report, or with none if the thread ends first. */
  readonly fetches: Map<number, (report: FetchReport | undefined) => void>;
  isReady: boolean;
  /** Since the last `stopIdle`. */
  wasUsed: boolean;
}

/**
 * The threads that receive heavy remote traffic for the actor, straight into its slabs. They start as the traffic grows,
 * and no fetch waits for one to start.
 *
 * A slab is reused once its fetch has settled. So a fetch settles only on its thread's report or end: never on a
 * cancellation, an error event or a timeout, after any of which the thread might still write.
 */
export class FetchCrew {
  private members: Member[] = [];
  private maxThreads: number;
  private traffic = 0;
  private trafficAt = 0;

  constructor(private readonly settings: CrewSettings) {
    this.maxThreads = settings.maxThreads;
  }

  get threads(): number {
    return this.members.filter((member) => member.isReady).length;
  }

  get fetches(): number {
    return this.members.reduce((sum, member) => sum + member.fetches.size, 0);
  }

  /** Fills `target` on one of the threads. False if none took it or that one died: the caller then fetches it itself. */
  tryFetch(
    id: number,
    { backend, path, offset }: RangeToFetch,
    target: Uint8Array<SharedArrayBuffer>,
  ): Promise<boolean> | false {
    if (this.settings.customSchemes.includes(schemeOf(path))) return false;
    const { buffer: arena, byteOffset: start, length } = target;
    this.countTraffic(length);
    const member = this.traffic > LIGHT_TRAFFIC ? this.choose() : undefined;
    if (!member) return false;
    member.wasUsed = true;
    member.thread.send({ kind: "Fetch", id, backend, path, offset, arena, start, length });
    return new Promise((resolve, reject) => {
      member.fetches.set(id, (report) => (report?.error ? reject(errorFromWire(report.error)) : resolve(!!report)));
    });
  }

  cancel(id: number): void {
    this.members.find((member) => member.fetches.has(id))?.thread.send({ kind: "Cancel", id });
  }

  /** Stops the threads that have had nothing to do since the last call. */
  stopIdle(): void {
    for (const member of this.members) {
      if (member.isReady && !member.wasUsed && member.fetches.size === 0) {
        this.dismiss(member);
        member.thread.stop();
      }
      member.wasUsed = member.fetches.size > 0;
    }
  }

  private countTraffic(bytes: number): void {
    const now = this.settings.now();
    this.traffic = this.traffic * Math.exp((this.trafficAt - now) / FADE_MILLIS) + bytes + REQUEST_BYTES;
    this.trafficAt = now;
    if (this.members.length < Math.min(this.maxThreads, Math.round(this.traffic / TRAFFIC_PER_THREAD))) this.hire();
  }

  private choose(): Member | undefined {
    let best: Member | undefined;
    for (const member of this.members) {
      if (!member.isReady) continue;
      if (member.fetches.size < FIRST_FETCHES) return member;
      if (!best || member.fetches.size < best.fetches.size) best = member;
    }
    return best;
  }

  private hire(): void {
    let member: Member;
    const hear = (reports: readonly FetchReport[]): void => {
      member.isReady = true;
      for (const report of reports) {
        member.fetches.get(report.id)?.(report);
        member.fetches.delete(report.id);
      }
    };
    const end = (): void => {
      this.dismiss(member);
      if (!member.isReady) this.stopGrowing();
      for (const settle of member.fetches.values()) settle(undefined);
    };
    try {
      member = { thread: this.settings.start({ hear, end }), fetches: new Map(), isReady: false, wasUsed: true };
      this.members.push(member);
    } catch {
      this.stopGrowing();
    }
  }

  /** Another thread would not start either, and reads work without it. */
  private stopGrowing(): void {
    this.maxThreads = this.members.length;
  }

  private dismiss(member: Member): void {
    this.members = this.members.filter((other) => other !== member);
  }
}
