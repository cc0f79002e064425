// All that is done to the levels of a Parquet page, in two calls: in JavaScript a small page costs more than its values.

import { DAMAGED, gatherRuns } from "./copy";
import { decodeLevels, isOneLevel } from "./hybrid";
import { countChecked, rowsToSlots, slotsToValues, sumOfRuns } from "./levels";

/** Returns the number of values. If every slot has one, `out` may be left unwritten. */
export function readDefinitions(at: usize, end: usize, validLevel: u32, count: usize, out: usize): i32 {
  if (isOneLevel(at, end, count, validLevel)) return <i32>count;
  if (decodeLevels(at, end, 32 - clz(validLevel), count, out) < 0) return DAMAGED;
  return countChecked(out, out + count, validLevel);
}

/** Writes the part of a row selection's bounds that lies in a page, as runs within it. Returns their end. */
function clipRuns(bounds: usize, boundsEnd: usize, firstRow: f64, endRow: f64, runs: usize): usize {
  for (let high = boundsEnd; bounds < high; ) {
    const middle = bounds + (((high - bounds) >> 5) << 4);
    if (load<f64>(middle, 8) <= firstRow) bounds = middle + 16;
    else high = middle;
  }
  // Adding 2^52 leaves a whole number in the low bits of a double.
  const shift = f64x2.splat(4503599627370496 - firstRow);
  for (; bounds < boundsEnd && load<f64>(bounds) < endRow; bounds += 16) {
    const clipped = f64x2.pmin(f64x2.pmax(v128.load(bounds), f64x2.splat(firstRow)), f64x2.splat(endRow));
    const run = f64x2.add(clipped, shift);
    v128.store64_lane(runs, v128.shuffle<u32>(run, run, 0, 2, 0, 2), 0);
    runs += 8;
  }
  return runs;
}

/**
 * Copies the levels of a page's selected rows, and returns the number of their values. `definitions` is 0 if all slots hold
 * one, and `repetitions` if the leaf is in no list. At `result` it leaves the number of slots, the end of the runs of
 * values, and from there on those runs.
 */
export function selectSlots(
  bounds: usize,
  boundsEnd: usize,
  firstRow: f64,
  endRow: f64,
  slotCount: usize,
  validLevel: u32,
  definitions: usize,
  repetitions: usize,
  outDefinitions: usize,
  outRepetitions: usize,
  result: usize,
): i32 {
  const runs = result + 8;
  const runsEnd = firstRow < endRow ? clipRuns(bounds, boundsEnd, firstRow, endRow, runs) : runs;
  const slots = repetitions === 0 ? sumOfRuns(runs, runsEnd) : rowsToSlots(repetitions, slotCount, runs, runsEnd);
  if (slots < 0) return DAMAGED;
  store<i32>(result, slots);
  store<usize>(result, runsEnd, 4);
  if (repetitions !== 0) gatherRuns(repetitions, 1, runs, runsEnd, outRepetitions);
  if (definitions === 0) {
    if (validLevel > 0) memory.fill(outDefinitions, <u8>validLevel, slots);
    return slots;
  }
  gatherRuns(definitions, 1, runs, runsEnd, outDefinitions);
  return slotsToValues(definitions, validLevel, runs, runsEnd);
}
