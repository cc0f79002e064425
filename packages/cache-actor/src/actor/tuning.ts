import type { MemorySettings, ReadingSettings } from "@paimon-scan/base/settings";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";
import type { RequestShape } from "../cache/coalesce.ts";
import type { Tuning } from "../cache/messages.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

/** The size of each block of shared memory, and so the largest request. */
export const ARENA_BYTES = 64 * MIB;

type Profile = Omit<Tuning, "early" | "late"> & { shape: RequestShape };

// A short read-ahead: the bytes are still in the CPU's cache when they are decoded.
const LOCAL: Profile = {
  shape: { holeBytes: 4 * KIB, holeShare: undefined, joinBytes: 4 * MIB, cutBytes: 4 * MIB },
  windowBytes: 2 * MIB,
  followers: 1,
  blockBytes: 0,
};

// A connection moves about 2 MB in the time that the first byte takes; larger requests would only lose parallelism.
const REMOTE: Profile = {
  shape: { holeBytes: 512 * KIB, holeShare: 0.125, joinBytes: 2 * MIB, cutBytes: 4 * MIB },
  windowBytes: 32 * MIB,
  followers: 4,
  blockBytes: MIB,
};

/** What the cache needs to know of a read's settings. */
export interface SessionSettings {
  readonly backend: BackendDescriptor;
  readonly memory: Pick<MemorySettings, "cacheBytes">;
  readonly reading: Pick<ReadingSettings, "rangeBytes" | "lateRangeBytes" | "holeBytes">;
}

export type Tunings = Record<"local" | "remote", Tuning>;

export function tuningsOf(settings: SessionSettings): Tunings {
  return { local: tune(LOCAL, settings), remote: tune(REMOTE, settings) };
}

function tune({ shape, ...profile }: Profile, settings: SessionSettings): Tuning {
  const early = shapeOf(shape, settings, settings.reading.rangeBytes);
  const late = shapeOf(shape, settings, settings.reading.lateRangeBytes);
  const windowBytes = Math.max(profile.windowBytes, 2 * early.joinBytes, 2 * late.joinBytes);
  return { ...profile, early, late, windowBytes };
}

/** A small budget needs small requests, or each would evict the last. */
export function largestRequest(cacheBytes: number): number {
  return Math.min(ARENA_BYTES, Math.max(4 * KIB, Math.floor(cacheBytes / 16)));
}

function shapeOf(fitted: RequestShape, { memory, reading }: SessionSettings, size: number | undefined): RequestShape {
  const ceiling = largestRequest(memory.cacheBytes);
  return {
    holeBytes: reading.holeBytes ?? fitted.holeBytes,
    holeShare: reading.holeBytes === undefined ? fitted.holeShare : undefined,
    joinBytes: Math.min(size ?? fitted.joinBytes, ceiling),
    cutBytes: Math.min(size ?? fitted.cutBytes, ceiling),
  };
}
