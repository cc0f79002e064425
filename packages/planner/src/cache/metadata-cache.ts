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

/** Parsed metadata, least recently used first out. Keys must name immutable content, as names with a UUID do. */
export class MetadataCache {
  private readonly held: LRUCache<string, Sized<unknown>> | undefined;
  private readonly loads = new SharedLoads<string, Sized<unknown>>();

  constructor(maxBytes: number) {
    const sizeCalculation = ({ bytes }: Sized<unknown>, key: string): number => Math.ceil(bytes) + key.length;
    this.held = maxBytes > 0 ? new LRUCache({ maxSize: maxBytes, sizeCalculation }) : undefined;
  }

  get heldBytes(): number {
    return this.held?.calculatedSize ?? 0;
  }

  has(key: string): boolean {
    return this.held?.has(key) ?? false;
  }

  /** Concurrent misses share one load, and a failure is not kept. */
  async get<T>(key: string, { metrics, signal }: CacheUser, load: Load<Sized<T>>): Promise<Sized<T>> {
    const held = this.held?.get(key);
    addMetric(metrics, held || this.loads.has(key) ? "plan.cache-hits" : "plan.cache-misses");
    const loadAndHold: Load<Sized<T>> = async (shared) => {
      const loaded = await load(shared);
      this.held?.set(key, loaded);
      return loaded;
    };
    return (held ?? this.loads.join(key, signal, loadAndHold)) as Sized<T>;
  }
}
