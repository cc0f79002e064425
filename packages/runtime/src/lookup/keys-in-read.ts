import type { Key } from "@paimon-scan/planner/keys/sections";
import { MAX_STILL_MILLIS } from "./gate.ts";
import { identityOf } from "./key-terms.ts";

/** A read of more would keep a lookup waiting far longer than a read of its own. */
const MAX_KEYS = 16;

/** The keys whose answers are on their way to the cache, so that a rush on one key makes one read. */
export class KeysInRead {
  private readonly reads = new Map<string, Promise<void>>();

  add(keys: readonly Key[], reading: Promise<void>): void {
    const identities = new Set<string>();
    for (const key of keys) if (identities.add(identityOf(key)).size > MAX_KEYS) return;
    if (identities.size === 0) return;
    const ended = new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        for (const identity of identities) if (this.reads.get(identity) === ended) this.reads.delete(identity);
        resolve();
      };
      const timer = setTimeout(end, MAX_STILL_MILLIS);
      reading.then(end, end);
    });
    for (const identity of identities) this.reads.set(identity, ended);
  }

  /** It resolves however the read ends, and when its reply may be lost. */
  readOf(key: Key): Promise<void> | undefined {
    return this.reads.size === 0 ? undefined : this.reads.get(identityOf(key));
  }
}
