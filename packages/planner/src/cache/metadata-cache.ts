import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { type Load, SharedLoads } from "@paimon-scan/storage/shared-loads";
import { LRUCache } from "lru-cache";

export interface Sized<T> {
  value: T;
  /** An estimate of the memory that the value keeps alive. */
  bytes: number;
}

export interface CacheUser {
  metrics: Metrics;
  signal?: AbortSignal | undefined;
}

const MAX_BYTES = 256 * 2 ** 20;

/** Parsed metadata, least recently used first out. Keys must name immutable content, as names with a UUID do. */
export class MetadataCache {
  private readonly held = new LRUCache<string, Sized<unknown>>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ bytes }, key) => Math.ceil(bytes) + key.length,
  });
  private readonly loads = new SharedLoads<string, Sized<unknown>>();

  has(key: string): boolean {
    return this.held.has(key);
  }

  /** Concurrent misses share one load, and a failure is not kept. */
  async get<T>(key: string, { metrics, signal }: CacheUser, load: Load<Sized<T>>): Promise<Sized<T>> {
    const held = this.held.get(key);
    addMetric(metrics, held || this.loads.has(key) ? "plan.cache-hits" : "plan.cache-misses");
    const loadAndHold: Load<Sized<T>> = async (shared) => {
      const loaded = await load(shared);
      this.held.set(key, loaded);
      return loaded;
    };
    return (held ?? this.loads.join(key, signal, loadAndHold)) as Sized<T>;
  }
}
