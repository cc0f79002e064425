import type { Pause } from "@paimon-scan/base/abort";
import { getBit } from "../column/bitmap.ts";
import type { Column, DictionaryColumn } from "../column/column.ts";
import { indexRange } from "../column/take.ts";
import { flaggedCodes } from "../kernels/calls.ts";
import type { Field } from "../types/data-type.ts";
import { compileKernel, type Kernel, type ValueLeaf } from "./kernels.ts";
import { memoized } from "./meaning.ts";
import { ignoresPadding } from "./padding.ts";
import { isLeaf, type Leaf, type Predicate } from "./predicate.ts";

export { testScalar } from "./meaning.ts";

type ColumnOf = (field: Field) => Column | DictionaryColumn;

const NO_ROWS = new Int32Array(0);
/** Even a pattern gets through this much text in about a millisecond. */
const BLOCK_BYTES = 256 * 1024;
const kernels = new WeakMap<Leaf, Kernel>();
const dictionaryFlags = new WeakMap<Leaf, WeakMap<Column, Uint8Array>>();

// A leaf is tested synchronously and copies its results out, so one of each serves the whole thread.
let ascending: Int32Array = NO_ROWS;
let scratch: Int32Array = NO_ROWS;

/** The ascending positions of the rows that pass, in an array that the caller owns. */
export async function selectRows(
  predicate: Predicate,
  columnOf: ColumnOf,
  rowCount: number,
  pause?: Pause,
): Promise<Int32Array> {
  const kept = await narrow(predicate, columnOf, allRows(rowCount), pause);
  return kept.length === rowCount || kept.length === 0 ? kept.slice() : kept;
}

function allRows(count: number): Int32Array {
  if (ascending.length < count) {
    ascending = indexRange(0, count);
    scratch = new Int32Array(count);
  }
  return ascending.subarray(0, count);
}

/** Those of `rows` that pass; `rows` itself is left as it is. */
async function narrow(
  predicate: Predicate,
  columnOf: ColumnOf,
  rows: Int32Array,
  pause: Pause | undefined,
): Promise<Int32Array> {
  if (rows.length === 0 || predicate.op === "true") return rows;
  if (predicate.op === "false") return NO_ROWS;
  if (isLeaf(predicate)) return narrowInBlocks(predicate, columnOf(predicate.field), rows, pause);
  let open = rows;
  for (const child of predicate.children) {
    if (open.length === 0) break;
    const turn = pause?.();
    if (turn) await turn;
    const passing = await narrow(child, columnOf, open, pause);
    open = predicate.op === "and" ? passing : without(open, passing);
  }
  return predicate.op === "and" ? open : without(rows, open);
}

function without(rows: Int32Array, subset: Int32Array): Int32Array {
  if (subset.length === 0) return rows;
  const rest = new Int32Array(rows.length - subset.length);
  for (let i = 0, skipped = 0; i - skipped < rest.length; i++) {
    if (skipped < subset.length && rows[i] === subset[skipped]) skipped++;
    else rest[i - skipped] = rows[i];
  }
  return rest;
}

/** Pauses within a long column of text. */
async function narrowInBlocks(
  leaf: Leaf,
  column: Column | DictionaryColumn,
  rows: Int32Array,
  pause: Pause | undefined,
): Promise<Int32Array> {
  // Padding is taken off a whole column at once.
  const bytes = column.layout === "bytes" && !ignoresPadding(leaf) ? column.data.length : 0;
  const blockRows = Math.ceil((BLOCK_BYTES * column.length) / bytes);
  if (rows.length <= blockRows) return narrowByLeaf(leaf, column, rows);
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let start = 0; start < rows.length; start += blockRows) {
    const turn = pause?.();
    if (turn) await turn;
    count += keepValues(leaf, column as Column, rows.subarray(start, start + blockRows), kept.subarray(count));
  }
  return kept.slice(0, count);
}

function narrowByLeaf(leaf: Leaf, column: Column | DictionaryColumn, rows: Int32Array): Int32Array {
  const count =
    column.layout === "dictionary"
      ? keepCodes(column.codes, flagsOf(leaf, column.dictionary), rows, scratch)
      : keepValues(leaf, column, rows, scratch);
  return count === rows.length ? rows : scratch.slice(0, count);
}

function keepValues(leaf: Leaf, column: Column, rows: Int32Array, kept: Int32Array): number {
  const { validity } = column;
  if (leaf.op === "isNull") return validity ? keepBits(validity, 0, rows, kept) : 0;
  if (leaf.op === "isNotNull") {
    if (validity) return keepBits(validity, 1, rows, kept);
    kept.set(rows);
    return rows.length;
  }
  const count = memoized(kernels, leaf, () => compileKernel(leaf as ValueLeaf))(column, rows, kept);
  return validity ? keepBits(validity, 1, kept.subarray(0, count), kept) : count;
}

function keepBits(bitmap: Uint8Array, wanted: number, rows: Int32Array, kept: Int32Array): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    kept[count] = row;
    count += getBit(bitmap, row) ^ wanted ^ 1;
  }
  return count;
}

/** Whether each code passes, at the code plus one, so that null comes first. */
function flagsOf(leaf: Leaf, dictionary: Column): Uint8Array {
  const memo = memoized(dictionaryFlags, leaf, () => new WeakMap<Column, Uint8Array>());
  return memoized(memo, dictionary, () => {
    const codes = indexRange(0, dictionary.length);
    const count = keepValues(leaf, dictionary, codes, codes);
    const flags = new Uint8Array(dictionary.length + 1);
    flags[0] = +(leaf.op === "isNull");
    for (let i = 0; i < count; i++) flags[codes[i] + 1] = 1;
    return flags;
  });
}

function keepCodes(codes: Int32Array, flags: Uint8Array, rows: Int32Array, kept: Int32Array): number {
  if (rows.length === codes.length) return flaggedCodes(codes, flags, kept);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    kept[count] = rows[i];
    count += flags[codes[rows[i]] + 1];
  }
  return count;
}
