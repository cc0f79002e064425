import { setImmediate } from "node:timers/promises";
import { type ErrorCode, hasCode, type PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import { groupBy } from "@paimon-scan/planner/group-by";
import type { Key } from "@paimon-scan/planner/keys/sections";
import { forEachPaced } from "@paimon-scan/planner/pacing";
import type { Row } from "../api/types.ts";
import type { LookupCache } from "./cache.ts";
import { type HeldRows, NOT_HELD, type Place } from "./held-rows.ts";
import type { HeldFile, Region } from "./home.ts";
import type { KeyReads } from "./key-reads.ts";
import type { Lookup } from "./lookup.ts";

/** A key may wait for an earlier read of it, for the keys of changed files, for its region to be cut, and for its block. */
const MAX_WAITS = 4;
/** Loads that start together are planned together, in one turn of the event loop. */
const LOADS_PER_TURN = 8;
/** Of one gathering. The keys of further partitions are read, and not kept. */
const MAX_NEW_PARTITIONS = 64;
/** Of one read, so that a sweep over many keys flushes nothing. */
const MAX_KEPT_ANSWERS = 1024;
/** These say nothing of any one key, so reading fewer keys would not help. */
const GENERAL_FAILURES: readonly ErrorCode[] = [
  "ABORTED",
  "CLOSED",
  "INTERNAL",
  "SNAPSHOT_EXPIRED",
  "THROTTLED",
  "TIMED_OUT",
  "UNAVAILABLE",
  "WORKER_FAILED",
];

/** One key of a lookup, which the cache did not have when it was asked. */
export interface Miss {
  lookup: Lookup;
  position: number;
  key: Key;
}

interface RegionMisses {
  place: Place;
  misses: Miss[];
  unknown: Set<HeldFile>;
}

/** Answers misses that were gathered together. A lookup fails only for what a read of its own keys would. */
export class MissReader {
  constructor(
    private readonly cache: LookupCache,
    private readonly reads: KeyReads,
    private readonly held: HeldRows | undefined,
    private readonly signal: AbortSignal,
  ) {}

  async answer(misses: Miss[]): Promise<void> {
    const { held } = this;
    if (!held) {
      this.cache.count(0, misses.length);
      return this.read(misses);
    }
    const homeless = new Map<string, Key[]>();
    await forEachPaced(misses, ({ key }) => {
      if (key.includes(null) || held.placeOf(key)) return;
      const id = held.partitionIdOf(key);
      homeless.get(id)?.push(key) ?? homeless.set(id, [key]);
    });
    const partitions = [...homeless.values()].slice(0, MAX_NEW_PARTITIONS);
    await Promise.all(partitions.map((keys) => held.settle(keys, this.signal).catch(passOverIfOwn)));
    await this.seek(held, misses, MAX_WAITS);
  }

  /** Answers what is held by now, waits for the loads that are worth it, and reads the other keys all at once. */
  private async seek(held: HeldRows, misses: readonly Miss[], waitsLeft: number): Promise<void> {
    const isFirstLook = waitsLeft === MAX_WAITS;
    const unheld: Miss[] = [];
    const byRegion = new Map<Region, RegionMisses>();
    const byRead = new Map<Promise<void>, Miss[]>();
    await forEachPaced(misses, (miss) => {
      if (miss.lookup.isSettled) return;
      const place = held.placeOf(miss.key);
      const group =
        place && (byRegion.get(place.region) ?? { place, misses: [] as Miss[], unknown: new Set<HeldFile>() });
      const row = group ? held.rowAt(place, group.unknown) : NOT_HELD;
      if (isFirstLook) this.cache.count(Number(row !== NOT_HELD), Number(row === NOT_HELD));
      if (row !== NOT_HELD) return miss.lookup.answer(miss.position, row);
      const earlier = group && isFirstLook ? held.keysInRead.readOf(miss.key) : undefined;
      if (earlier) byRead.get(earlier)?.push(miss) ?? byRead.set(earlier, [miss]);
      else if (!group || waitsLeft === 0) unheld.push(miss);
      else {
        byRegion.set(place.region, group);
        group.misses.push(miss);
      }
    });
    const waits: Promise<unknown>[] = [];
    const seekAfter = (wait: Promise<unknown>, own: Miss[]): void => {
      const sought = wait.then(
        () => this.seek(held, own, waitsLeft - 1),
        (error) => passOverIfOwn(error) ?? this.seek(held, own, 0),
      );
      waits.push(sought.catch((error) => fail(own, error)));
    };
    for (const [earlier, own] of byRead) seekAfter(earlier, own);
    const read: Region[] = [];
    for (const { place, misses: own, unknown } of byRegion.values()) {
      // The keys of one lookup are read together, for about what their block would cost.
      const lookups = new Set(own.map(({ lookup }) => lookup)).size;
      const loading = held.miss(place, lookups, unknown, this.signal);
      if (!loading?.isWorthWaiting) {
        if (loading) waits.push(loading.done.catch(() => {}));
        for (const miss of own) unheld.push(miss);
        read.push(place.region);
        place.region.readers++;
        continue;
      }
      seekAfter(loading.done, own);
      if (waits.length % LOADS_PER_TURN === 0) await setImmediate();
    }
    const reading = this.read(unheld).finally(() => {
      for (const region of read) region.readers--;
    });
    const toBeKept = unheld.slice(0, MAX_KEPT_ANSWERS).map(({ key }) => key);
    held.keysInRead.add(toBeKept, reading);
    await Promise.all([...waits, reading]);
  }

  private async read(misses: readonly Miss[]): Promise<void> {
    if (misses.length === 0) return;
    const { reads, held, signal } = this;
    const keys = misses.map(({ key }) => key);
    let rows: (Row | undefined)[];
    try {
      rows = await reads.objectsOf(keys, signal);
    } catch (error) {
      const byLookup = groupBy(misses, ({ lookup }) => lookup);
      if (byLookup.size === 1 || isGeneral(toPaimonScanError(error))) return fail(misses, error);
      await Promise.all([...byLookup].map(([lookup, own]) => lookup.isSettled || this.read(own)));
      return;
    }
    await forEachPaced(misses, ({ lookup, position, key }, i) => {
      if (i < MAX_KEPT_ANSWERS) held?.keep(key, rows[i]);
      lookup.answer(position, rows[i]);
    });
  }
}

function isGeneral({ code }: PaimonScanError): boolean {
  return GENERAL_FAILURES.includes(code);
}

/**
 * For a read of more than was asked, which may be of another state too. If the fault touches a key that was asked for,
 * the read of that key meets it again.
 */
function passOverIfOwn(error: unknown): undefined {
  if (isGeneral(toPaimonScanError(error)) && !hasCode(error, "SNAPSHOT_EXPIRED")) throw error;
  return undefined;
}

function fail(misses: readonly Miss[], error: unknown): void {
  for (const { lookup } of misses) lookup.fail(error);
}
