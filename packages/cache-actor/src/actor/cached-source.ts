import { mapped } from "@paimon-scan/base/arrays";
import { copyBytes } from "@paimon-scan/base/bytes";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { corrupt, PaimonScanError } from "@paimon-scan/base/errors";
import { type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import { type BackendDescriptor, laneOf } from "@paimon-scan/storage/backend";
import type { ByteRange, ByteSource, FileLocation, Lease, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { isRemote } from "@paimon-scan/storage/paths";
import { coalesce } from "../cache/coalesce.ts";
import { countStale, newCounters, toMetrics } from "../cache/counters.ts";
import type { CachedFile, FilePart, Outlook, Reply, RequestOf } from "../cache/messages.ts";
import type { Connection } from "./connection.ts";
import type { Tunings } from "./tuning.ts";

/** What the sources of one session share. */
export interface SessionState {
  readonly id: number;
  readonly connection: Connection;
  readonly tunings: Tunings;
  readonly metrics: Metrics;
  readonly backend: BackendDescriptor;
  /** The sources with an open round. */
  readonly sources: Set<CachedSource>;
  readonly isLookup: boolean;
  /** Those that an `Outlook` counts. */
  requests: number;
  outlook: Outlook | undefined;
  closed: boolean;
}

/** Enough to keep libuv's thread pool busy. */
const LOCAL_READS_IN_FLIGHT = 16;
/** Every byte of a read is held at once, and the sizes come from the file's own metadata. */
const MAX_RANGE_BYTES = 2 ** 31;

/** A file as the actor serves it. */
export class CachedSource implements ByteSource {
  readonly path: string;
  readonly size: number;
  readonly cacheKey: string | undefined;
  readonly remote: boolean;
  private readonly id: number;
  private readonly pendingReads = new Set<number>();
  /** 0 until the round opens; it stays the tag of this source's messages after the round has ended. */
  private round = 0;
  private closed = false;

  constructor(
    private readonly session: SessionState,
    private readonly location: FileLocation,
    private readonly parts?: readonly FilePart[],
  ) {
    this.path = location.path;
    this.size = location.size;
    this.cacheKey = location.immutable ? `${session.backend.id}:${location.size}:${location.path}` : undefined;
    this.remote = isRemote(location.path);
    this.id = session.connection.nextId();
  }

  prefetch(ranges: readonly ByteRange[], phase: PrefetchPhase): void {
    const checked = this.check(ranges);
    const { id: session } = this.session;
    if (this.session.closed) {
      if (phase === "late") this.countAsStale(checked);
      return;
    }
    const opened = this.openRound(phase === "early" ? checked : []);
    if (checked.length === 0) return;
    const { id: source, round, remote } = this;
    if (!opened || phase === "late") {
      this.send({ kind: "AddRanges", session, source, round, remote, phase, ranges: checked });
    }
    const fromOffset = checked.reduce((lowest, range) => Math.min(lowest, range.offset), this.size);
    this.send({ kind: "Warmup", session, source, round, fromOffset });
  }

  read(ranges: readonly ByteRange[]): Promise<Lease> {
    return new Promise((resolve, reject) => {
      if (this.closed || this.session.closed) throw closedError();
      const checked = this.check(ranges);
      if (checked.some((range) => range.length > MAX_RANGE_BYTES)) {
        throw new PaimonScanError("LIMIT_EXCEEDED", "A single read is limited to 2 GiB.", { file: this.path });
      }
      this.openRound([]);
      const { connection, id: session } = this.session;
      const read = connection.nextId();
      const message = { kind: "Read", session, source: this.id, round: this.round, read, ranges: checked } as const;
      this.pendingReads.add(read);
      const settle = (outcome: Reply | PaimonScanError): void => {
        this.pendingReads.delete(read);
        if (outcome instanceof PaimonScanError) reject(outcome);
        else if (outcome.kind === "Failed") reject(errorFromWire(outcome.error));
        else if (outcome.kind === "Granted") {
          if (this.session.isLookup) this.session.outlook = outcome.outlook;
          resolve(this.lease(read, checked, outcome.parts));
        }
      };
      this.session.requests++;
      connection.request(read, message, settle, this.session.isLookup);
    });
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    const { connection, id: session, sources } = this.session;
    if (!sources.delete(this)) return;
    for (const read of this.pendingReads) connection.settle(read, closedError());
    if (!this.session.closed) connection.sendLater({ kind: "Reset", session, source: this.id });
  }

  private openRound(ranges: readonly ByteRange[]): boolean {
    if (this.round !== 0 || this.closed) return false;
    const { connection, id: session, sources } = this.session;
    this.round = connection.nextId();
    sources.add(this);
    const { id: source, round, remote } = this;
    this.send({ kind: "Init", session, source, round, file: this.describe(), remote, ranges });
    return true;
  }

  private send(message: RequestOf<"Init" | "AddRanges" | "Warmup">): void {
    this.session.requests++;
    this.session.connection.send(message, this.session.isLookup);
  }

  private describe(): CachedFile {
    const { path, fallbackPath, size } = this.location;
    const { backend } = this.session;
    const laneLimit = this.remote ? backend.requests.maxConnections : LOCAL_READS_IN_FLIGHT;
    return { path, fallbackPath, size, parts: this.parts, lane: laneOf(backend, path), laneLimit };
  }

  /** Returns bare copies: a caller's range may be part of a large object, which a message would clone. */
  private check(ranges: readonly ByteRange[]): ByteRange[] {
    return mapped(ranges, (range) => checkRange(range, this));
  }

  /** The actor has forgotten a closed session, so its stragglers are counted here. */
  private countAsStale(ranges: readonly ByteRange[]): void {
    const { tunings, metrics } = this.session;
    const counters = newCounters();
    countStale(counters, coalesce(ranges, (this.remote ? tunings.remote : tunings.local).late));
    mergeMetrics(metrics, toMetrics(counters));
  }

  private lease(read: number, ranges: readonly ByteRange[], parts: readonly number[]): Lease {
    const { connection } = this.session;
    let released = false;
    const release = (): void => {
      if (!released && !this.closed) connection.sendLater({ kind: "Release", read });
      released = true;
    };
    return { views: viewsOf(ranges, parts, connection.arenas), release };
  }
}

export function checkRange({ offset, length }: ByteRange, { path, size }: ByteSource): ByteRange {
  const whole = Number.isSafeInteger(offset) && Number.isSafeInteger(length);
  if (whole && offset >= 0 && length >= 0 && offset + length <= size) return { offset, length };
  throw corrupt(`${length} bytes at offset ${offset} lie outside the file's ${size} bytes.`, path);
}

function viewsOf(
  ranges: readonly ByteRange[],
  parts: readonly number[],
  arenas: readonly SharedArrayBuffer[],
): Uint8Array[] {
  let next = 0;
  const nextPart = (): Uint8Array => new Uint8Array(arenas[parts[next++]], parts[next++], parts[next++]);
  return mapped(ranges, ({ length }) => {
    if (length === 0) return new Uint8Array(0);
    if (parts[next + 2] === length) return nextPart();
    const joined = new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length);
    for (let filled = 0; filled < length; ) {
      const part = nextPart();
      copyBytes(part, joined, filled);
      filled += part.length;
    }
    return joined;
  });
}

export function closedError(): PaimonScanError {
  return new PaimonScanError("CLOSED", "The file was closed before the read finished.");
}
