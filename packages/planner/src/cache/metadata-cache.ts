import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { type Load, SharedLoads } from "@paimon-scan/storage/shared-loads";

export interface Sized<T> {
  value: T;
  /** An estimate of the memory that the value keeps alive, less that of its parts. */
  bytes: number;
  /** Other entries that the value refers to. */
  parts?: readonly Entry<unknown>[];
  /** Its place in a line of values, each of which replaces those of lower rank. */
  version?: { line: string; rank: number };
}

export interface Entry<T> extends Sized<T> {
  readonly key: string;
}

export interface CacheUser {
  metrics: Metrics;
  signal?: AbortSignal | undefined;
}

export interface MetadataCacheStats {
  heldBytes: number;
  limitBytes: number;
  hits: number;
  misses: number;
}

/** The objects and map slots of an entry, however small its value. */
const ENTRY_BYTES = 300;

/**
 * Parsed metadata, least recently used first out. Keys must name immutable content, as names with a UUID do. An entry
 * is charged once, however many others have it as a part, and stays for as long as any of them does.
 */
export class MetadataCache {
  /** Least recently used first. */
  private readonly entries = new Map<string, Entry<unknown>>();
  /** For all that is charged: 1 if it is in `entries`, and 1 for each entry that has it as a part. */
  private readonly holds = new Map<Entry<unknown>, number>();
  private readonly newest = new Map<string, Entry<unknown>>();
  private readonly loads = new SharedLoads<string, Entry<unknown>>();
  private readonly counts = { heldBytes: 0, hits: 0, misses: 0 };

  constructor(private readonly limitBytes: number) {}

  stats(): MetadataCacheStats {
    return { ...this.counts, limitBytes: this.limitBytes };
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  /** The value of the highest rank in a line, if it is held. */
  newestIn<T>(line: string): T | undefined {
    return this.newest.get(line)?.value as T | undefined;
  }

  /** Concurrent misses share one load, and a failure is not kept. */
  async get<T>(key: string, { metrics, signal }: CacheUser, load: Load<Sized<T>>): Promise<Entry<T>> {
    const held = this.entries.get(key);
    const isHit = held !== undefined || this.loads.has(key);
    this.counts[isHit ? "hits" : "misses"]++;
    addMetric(metrics, isHit ? "plan.cache-hits" : "plan.cache-misses");
    if (held) {
      this.entries.delete(key);
      this.entries.set(key, held);
      return held as Entry<T>;
    }
    const loadAndAdd: Load<Entry<T>> = async (shared) => {
      const entry = { ...(await load(shared)), key };
      if (weightWithParts(entry) <= this.limitBytes) this.add(entry);
      this.trim();
      return entry;
    };
    return this.loads.join(key, signal, loadAndAdd) as Promise<Entry<T>>;
  }

  private add(entry: Entry<unknown>): void {
    const { key, parts = [], version } = entry;
    if (this.entries.has(key)) return;
    // A part may have been dropped while the others were loaded.
    for (const part of parts) this.add(part);
    this.entries.set(key, entry);
    this.changeHolds(entry, 1);
    if (!version) return;
    const rival = this.newest.get(version.line);
    if (rival?.version && rival.version.rank > version.rank) return;
    if (rival?.version && rival.version.rank < version.rank) this.remove(rival);
    this.newest.set(version.line, entry);
  }

  private remove(entry: Entry<unknown>): void {
    const { key, version } = entry;
    this.entries.delete(key);
    if (version && this.newest.get(version.line) === entry) this.newest.delete(version.line);
    this.changeHolds(entry, -1);
  }

  private changeHolds(entry: Entry<unknown>, change: 1 | -1): void {
    const before = this.holds.get(entry) ?? 0;
    const after = before + change;
    if (after === 0) this.holds.delete(entry);
    else this.holds.set(entry, after);
    if (before > 0 && after > 0) return;
    this.counts.heldBytes += change * weight(entry);
    for (const part of entry.parts ?? []) this.changeHolds(part, change);
  }

  /** To drop a part of a held entry would free nothing. */
  private trim(): void {
    while (this.counts.heldBytes > this.limitBytes) {
      for (const entry of this.entries.values()) {
        if (this.holds.get(entry) !== 1) continue;
        this.remove(entry);
        // Its parts are older than what follows it.
        if (entry.parts || this.counts.heldBytes <= this.limitBytes) break;
      }
    }
  }
}

function weight({ key, bytes }: Entry<unknown>): number {
  return ENTRY_BYTES + key.length + Math.ceil(bytes);
}

function weightWithParts(entry: Entry<unknown>): number {
  return (entry.parts ?? []).reduce((sum, part) => sum + weightWithParts(part), weight(entry));
}
