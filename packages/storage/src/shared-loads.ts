import { setMaxListeners } from "node:events";
import { untilAborted } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";
import { LRUCache } from "lru-cache";

/** Its signal is the load's own, and aborts when nobody waits any longer. */
export type Load<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Loads that concurrent callers share. A load belongs to none of them, and ends when its last waiter leaves, so a lost
 * reply holds up nobody who comes later. Results are not kept: an eviction from a bounded cache would abort its loads.
 */
export class SharedLoads<Key extends {}, T extends {}> {
  private readonly loads = new LRUCache<Key, T, Load<T>>({
    maxSize: Number.MAX_SAFE_INTEGER,
    sizeCalculation: () => 1,
    fetchMethod(_key, _stale, { signal, context: load }) {
      setMaxListeners(0, signal);
      return load(signal);
    },
  });
  private readonly waiters = new Map<Key, Set<unknown>>();

  has(key: Key): boolean {
    return this.waiters.has(key);
  }

  /** Waits for the key's load, which is `load` unless one is under way. */
  async join(key: Key, signal: AbortSignal | undefined, load: Load<T>): Promise<T> {
    throwIfAborted(signal);
    const waiters = this.waiters.get(key) ?? new Set();
    const leave = (): void => {
      if (!waiters.delete(leave) || waiters.size > 0) return;
      this.waiters.delete(key);
      this.loads.delete(key);
    };
    this.waiters.set(key, waiters.add(leave));
    return untilAborted(this.loads.forceFetch(key, { context: load }), signal, leave).finally(leave);
  }
}
