import { untilAborted } from "@paimon-scan/base/abort";
import type { Key } from "@paimon-scan/planner/keys/sections";
import { identityOf } from "./key-terms.ts";

/** A read of more would keep a lookup waiting far longer than a read of its own. */
const MAX_KEYS = 16;

/** The keys whose answers are on their way to the cache, so that a rush on one key makes one read. */
export class KeysInRead {
  private readonly reads = new Map<string, Promise<void>>();

  async during(misses: readonly { key: Key }[], reading: Promise<void>): Promise<void> {
    const identities = misses.length <= MAX_KEYS ? misses.map(({ key }) => identityOf(key)) : [];
    for (const identity of identities) this.reads.set(identity, reading);
    await reading.finally(() => {
      for (const identity of identities) if (this.reads.get(identity) === reading) this.reads.delete(identity);
    });
  }

  readOf(key: Key): Promise<void> | undefined {
    return this.reads.size === 0 ? undefined : this.reads.get(identityOf(key));
  }

  /** Once a waiter has given up, newcomers read for themselves, as the reply may be lost. */
  waitFor(reading: Promise<void>, signal: AbortSignal): Promise<void> {
    return untilAborted(reading, signal, () => this.reads.clear());
  }
}
