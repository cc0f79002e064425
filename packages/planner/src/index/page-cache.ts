import { onAbort } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { TableSettings } from "@paimon-scan/base/settings";
import { type Load, SharedLoads } from "@paimon-scan/storage/shared-loads";
import { LRUCache } from "lru-cache";
import { inBackground } from "../pacing.ts";

const MAX_CONFIGURATIONS = 4;
/** A rough cost of the key and the objects around a page, so that tiny pages are bounded too. */
const OVERHEAD_BYTES = 512;

/** Something parsed from an immutable index file. */
export interface Page {
  readonly weight: number;
}

/** `high` is for the pages that every lookup in a file needs, which data pages must not push out. */
export type Priority = "high" | "low";

export interface PageUser {
  metrics: Metrics;
  signal?: AbortSignal | undefined;
}

type PageLoader<R, P> = (missing: R[], signal: AbortSignal) => Promise<P[]>;

/** One load of several pages, which gives them by key. */
type Flight = Load<Map<string, Page>>;

/** Of all the caches that the process has had. */
const counts = { hits: 0, misses: 0 };

export class PageCache {
  private readonly pools: Record<Priority, LRUCache<string, Page> | undefined>;
  private readonly flights = new Map<string, Flight>();
  private readonly loads = new SharedLoads<Flight, Map<string, Page>>();
  private bytesAhead = 0;

  constructor(
    readonly capacityBytes: number,
    highPriorityRatio: number,
  ) {
    const highBytes = Math.floor(capacityBytes * highPriorityRatio);
    const low = createPool(capacityBytes - highBytes);
    this.pools = { low, high: createPool(highBytes) ?? low };
  }

  get heldBytes(): number {
    const { high, low } = this.pools;
    return (low?.calculatedSize ?? 0) + (high && high !== low ? high.calculatedSize : 0);
  }

  /** The pages in the order asked for. `load` is called at most once, with those that nobody holds or is loading. */
  async getAll<R extends { key: string }, P extends Page>(
    requests: readonly R[],
    priority: Priority,
    load: PageLoader<R, P>,
    user: PageUser,
  ): Promise<P[]> {
    throwIfAborted(user.signal);
    const held = requests.map(({ key }) => this.pools[priority]?.get(key));
    const absent = requests.filter((_, i) => held[i] === undefined);
    const missing = absent.filter(({ key }) => !this.flights.has(key));
    addMetric(user.metrics, "index.page-hits", requests.length - missing.length);
    addMetric(user.metrics, "index.page-misses", missing.length);
    counts.hits += requests.length - missing.length;
    counts.misses += missing.length;
    if (absent.length === 0) return held as P[];
    if (missing.length > 0) this.addFlight(missing, priority, load);
    const flights = new Set(absent.flatMap(({ key }) => this.flights.get(key) ?? []));
    const loaded = await Promise.all([...flights].map((flight) => this.loads.join(flight, user.signal, flight)));
    return requests.map(({ key }, i) => held[i] ?? loaded.find((pages) => pages.has(key))?.get(key)) as P[];
  }

  /** A page that `loadAhead` has loaded, if it is still held. */
  loadedAhead<P extends Page>(key: string): P | undefined {
    return this.pools.low?.get(key) as P | undefined;
  }

  /** Loads a page that nobody waits for, if the cache stays half empty. So it pushes nothing out, and cannot thrash. */
  loadAhead(key: string, weight: number, load: () => Promise<Page>): void {
    const { low } = this.pools;
    if (!low || low.calculatedSize + this.bytesAhead + weight > low.maxSize / 2) return;
    this.bytesAhead += weight;
    const loading = load().then((page) => low.set(key, page));
    inBackground(loading.finally(() => (this.bytesAhead -= weight)));
  }

  private addFlight<R extends { key: string }>(missing: R[], priority: Priority, load: PageLoader<R, Page>): void {
    const forget = (): void => {
      for (const { key } of missing) if (this.flights.get(key) === flight) this.flights.delete(key);
    };
    const flight: Flight = async (signal) => {
      using _ = onAbort(signal, forget);
      try {
        const loaded = await load(missing, signal);
        for (const [i, { key }] of missing.entries()) this.pools[priority]?.set(key, loaded[i]);
        return new Map(missing.map(({ key }, i) => [key, loaded[i]]));
      } finally {
        forget();
      }
    };
    for (const { key } of missing) this.flights.set(key, flight);
  }
}

function createPool(maxSize: number): LRUCache<string, Page> | undefined {
  if (maxSize <= 0) return undefined;
  return new LRUCache({ maxSize, sizeCalculation: (page) => page.weight + OVERHEAD_BYTES });
}

const cachesByConfiguration = new LRUCache<string, PageCache>({ max: MAX_CONFIGURATIONS });

/** The process's cache for these settings. One that other settings have displaced lives on for those who hold it. */
export function pageCacheFor({ indexCacheBytes: capacityBytes, indexCacheHighShare: ratio }: TableSettings): PageCache {
  const configuration = `${capacityBytes}/${ratio}`;
  const cache = cachesByConfiguration.get(configuration) ?? new PageCache(capacityBytes, ratio);
  cachesByConfiguration.set(configuration, cache);
  return cache;
}

export function indexPageStats(): { heldBytes: number; limitBytes: number; hits: number; misses: number } {
  const stats = { heldBytes: 0, limitBytes: 0, ...counts };
  for (const cache of cachesByConfiguration.values()) {
    stats.heldBytes += cache.heldBytes;
    stats.limitBytes += cache.capacityBytes;
  }
  return stats;
}
