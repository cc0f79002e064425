import { sharedController, UNWANTED, untilAborted } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";

/** Its signal is the load's own, and aborts when nobody waits any longer. */
export type Load<T> = (signal: AbortSignal) => Promise<T>;

interface Flight<T> {
  result: Promise<T>;
  controller: AbortController;
  waiters: Set<unknown>;
}

/**
 * Loads that concurrent callers share. A load belongs to none of them, and ends when its last waiter leaves. Once any has
 * given up, newcomers start another, so a lost reply does not block a busy table for good.
 *
 * lru-cache's `fetch` cannot do this: it counts no waiters, and it aborts a load in the midst of removing it,
 * which breaks the cache if that load is waiting for others.
 */
export class SharedLoads<Key, T> {
  private readonly flights = new Map<Key, Flight<T>>();

  has(key: Key): boolean {
    return this.flights.has(key);
  }

  /** Waits for the key's load, which is `load` unless one is under way. Results are the caller's to keep. */
  async join(key: Key, signal: AbortSignal | undefined, load: Load<T>): Promise<T> {
    throwIfAborted(signal);
    const flight = this.flights.get(key) ?? this.start(key, load);
    const { result, controller, waiters } = flight;
    const leave = (): void => {
      if (this.flights.get(key) === flight) this.flights.delete(key);
      if (waiters.delete(leave) && waiters.size === 0) controller.abort(UNWANTED);
    };
    const giveUp = (): void => {
      // All of them, since the load that is lost may be one that this one waits for.
      this.flights.clear();
      leave();
    };
    waiters.add(leave);
    return untilAborted(result, signal, giveUp).finally(leave);
  }

  private start(key: Key, load: Load<T>): Flight<T> {
    const controller = sharedController();
    const flight = { result: load(controller.signal), controller, waiters: new Set() };
    this.flights.set(key, flight);
    return flight;
  }
}
