import { forEachInSteps, type Steps } from "@paimon-scan/base/steps";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import type { ManifestEntry } from "../manifest/entry.ts";

export type Key = readonly (Scalar | null)[];

/** A data file with its first and last key decoded. */
export interface KeyedFile {
  entry: ManifestEntry;
  min: Key;
  max: Key;
}

/** Nulls come first. */
export function compareKeys(a: Key, b: Key): number {
  for (let i = 0; i < a.length; i++) {
    const left = a[i];
    const right = b[i];
    const order =
      left === null || right === null ? Number(right === null) - Number(left === null) : compareScalars(left, right);
    if (order !== 0) return order;
  }
  return 0;
}

export function byKeyRange(a: KeyedFile, b: KeyedFile): number {
  return compareKeys(a.min, b.min) || compareKeys(a.max, b.max);
}

/** Cuts files, sorted `byKeyRange`, into sections such that no key is in two of them. */
export function sectionsOf<F extends KeyedFile>(files: readonly F[]): F[][] {
  const sections: F[][] = [];
  let end: Key | undefined;
  for (const file of files) {
    if (!end || compareKeys(file.min, end) > 0) sections.push([]);
    sections[sections.length - 1].push(file);
    if (!end || compareKeys(file.max, end) > 0) end = file.max;
  }
  return sections;
}

/**
 * Deals a section's files into the fewest runs of files that do not overlap; a run lists positions in the section.
 * Each file joins the first run that ends before it.
 */
export function* sortedRunsOf(section: readonly KeyedFile[]): Steps<number[][]> {
  const runs: number[][] = [];
  // A binary tree: leaf `width + i` holds the last key of run i, and every other node the least key below it.
  const width = 2 ** Math.ceil(Math.log2(section.length));
  const ends = new Array<Key | undefined>(2 * width).fill(undefined);
  const isBefore = (a: Key | undefined, b: Key | undefined): boolean => !!a && (!b || compareKeys(a, b) < 0);
  yield* forEachInSteps(section, ({ min, max }, position) => {
    let node = isBefore(ends[1], min) ? 1 : width + runs.length;
    while (node < width) node = isBefore(ends[2 * node], min) ? 2 * node : 2 * node + 1;
    if (node - width < runs.length) runs[node - width].push(position);
    else runs.push([position]);
    for (let least: Key | undefined = max; node > 0 && ends[node] !== least; node >>>= 1) {
      ends[node] = least;
      if (isBefore(ends[node ^ 1], least)) least = ends[node ^ 1];
    }
  });
  return runs;
}
