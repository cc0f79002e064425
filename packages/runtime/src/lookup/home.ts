// What is kept of one bucket or partition, and how it outlives commits. A key's row follows from that key's records alone,
// so a kept row stays right until a file that holds its key comes or goes.

import type { HomeFile } from "@paimon-scan/planner/keys/homes";
import { compareKeys, type Key } from "@paimon-scan/planner/keys/sections";
import type { Row } from "../api/types.ts";
import { Slot } from "./cache.ts";
import type { KeyedRows } from "./keyed-rows.ts";

/** With more, reading the rows again is cheaper than asking each file. */
export const MAX_CHANGED_FILES = 16;
const FILE_BYTES = 1024;
const REGION_BYTES = 256;
/** Rows are guessed to grow so much when they are decoded, until a block shows otherwise. */
const USUAL_EXPANSION = 2.5;

let lastVersion = 0;

/** From `low` up to `high`. An absent end is open. */
export interface KeyRange {
  readonly low: Key | undefined;
  readonly high: Key | undefined;
}

export interface HeldFile extends HomeFile {
  /** Loaded once rows that were kept without this file, or with it, are asked for in a state where that has changed. */
  readonly keys: Slot<KeyedRows>;
}

/** All merged rows of a region. */
export interface Block {
  rows: KeyedRows;
  rowAt(index: number): Row;
  basis: Basis;
}

/** The keys of one block, `high` not among them. */
export class Region extends Slot<Block> implements KeyRange {
  constructor(
    readonly low: Key | undefined,
    readonly high: Key | undefined,
    /** It was cut to the size of a block. */
    public isFitted: boolean,
    public expansion: number,
  ) {
    super();
  }
}

/** A home in one state of its table. */
export class Home {
  readonly version = ++lastVersion;
  readonly files: readonly HeldFile[];
  /** In key order, and together all keys. They are the same array in every state. */
  private readonly regions: Region[];

  constructor(
    readonly stateId: string,
    readonly bucket: number | undefined,
    files: readonly HomeFile[],
    earlier: Home | undefined,
  ) {
    const known = new Map(earlier?.files.map((file) => [file.id, file]));
    this.files = files.map((file) => known.get(file.id) ?? { ...file, keys: new Slot() });
    this.regions = earlier?.regions ?? [new Region(undefined, undefined, false, USUAL_EXPANSION)];
  }

  get bytes(): number {
    return this.files.length * FILE_BYTES + this.regions.length * REGION_BYTES;
  }

  regionOf(key: Key): Region {
    const { regions } = this;
    let low = 0;
    for (let high = regions.length - 1; low < high; ) {
      const middle = (low + high + 1) >>> 1;
      if (compareKeys(regions[middle].low as Key, key) <= 0) low = middle;
      else high = middle - 1;
    }
    return regions[low];
  }

  /** Those that may hold a key of the range, or its `high`. */
  filesIn({ low, high }: KeyRange): HeldFile[] {
    return this.files.filter((file) => overlaps(file, low, high));
  }

  filesAround(key: Key): HeldFile[] {
    return this.filesIn({ low: key, high: key });
  }

  /**
   * Cuts a region at keys that were sampled from one file, its first and last among them. Nothing is known of the parts
   * beyond those two. False if none of the keys lies within the region.
   */
  cut(region: Region, samples: Key[]): boolean {
    const { low, high, expansion } = region;
    const at = this.regions.indexOf(region);
    if (at < 0) return true;
    const sorted = samples.filter((key) => !key.includes(null)).sort(compareKeys);
    const isInside = (key: Key, i: number): boolean =>
      (i === 0 || compareKeys(sorted[i - 1], key) < 0) &&
      (!low || compareKeys(low, key) < 0) &&
      (!high || compareKeys(key, high) < 0);
    const fences = [low, ...sorted.filter(isInside), high];
    if (fences.length === 2) return false;
    const isSampled = (key: Key | undefined): boolean =>
      key !== undefined && compareKeys(sorted[0], key) <= 0 && compareKeys(key, sorted[sorted.length - 1]) <= 0;
    const parts = fences
      .slice(1)
      .map((end, i) => new Region(fences[i], end, isSampled(fences[i]) && isSampled(end), expansion));
    this.regions.splice(at, 1, ...parts);
    return true;
  }
}

export function overlaps({ range }: HomeFile, low: Key | undefined, high: Key | undefined): boolean {
  return !range || ((!low || compareKeys(low, range.max) <= 0) && (!high || compareKeys(range.min, high) <= 0));
}

/** The files that a block was read from. */
export class Basis {
  private readonly files: readonly HeldFile[];
  private checkedVersion: number;
  private changed: readonly HeldFile[] = [];

  constructor(
    home: Home,
    private readonly range: KeyRange,
  ) {
    this.files = home.filesIn(range);
    this.checkedVersion = home.version;
  }

  get bytes(): number {
    return REGION_BYTES + this.files.length * FILE_BYTES;
  }

  /** The files that are in only one of this and the home, up to one more than are worth asking. */
  changedIn(home: Home): readonly HeldFile[] {
    if (home.version === this.checkedVersion) return this.changed;
    const present = home.filesIn(this.range);
    const outside = (files: readonly HeldFile[], others: readonly HeldFile[]): HeldFile[] => {
      const ids = new Set(others.map(({ id }) => id));
      return files.filter(({ id }) => !ids.has(id));
    };
    this.changed = [...outside(present, this.files), ...outside(this.files, present)].slice(0, MAX_CHANGED_FILES + 1);
    this.checkedVersion = home.version;
    return this.changed;
  }
}
