import type { Steps } from "@paimon-scan/base/steps";
import { getBit } from "../column/bitmap.ts";
import type { Column, DictionaryColumn } from "../column/column.ts";
import { indexRange } from "../column/take.ts";
import { flaggedCodes } from "../kernels/calls.ts";
import { compileKernel, type Kernel, type ValueLeaf } from "./kernels.ts";
import { memoized } from "./meaning.ts";
import { ignoresPadding } from "./padding.ts";
import type { Leaf } from "./predicate.ts";

/** Even a pattern gets through this much text in about a millisecond. */
const BLOCK_BYTES = 256 * 1024;
const kernels = new WeakMap<Leaf, Kernel>();
const dictionaryFlags = new WeakMap<Leaf, WeakMap<Column, Uint8Array>>();

// A leaf is tested synchronously and copies its results out, so one of each serves the whole thread.
let ascending: Int32Array = new Int32Array(0);
let scratch: Int32Array = new Int32Array(0);

/** The positions up to `count`, in an array that nobody may change. Other rows to be tested are among them. */
export function allRows(count: number): Int32Array {
  if (ascending.length < count) {
    ascending = indexRange(0, count);
    scratch = new Int32Array(count);
  }
  return ascending.subarray(0, count);
}

/** Those of `rows` that pass; `rows` itself is left as it is. It yields within a long column of text. */
export function* testRows(leaf: Leaf, column: Column | DictionaryColumn, rows: Int32Array): Steps<Int32Array> {
  // Padding is taken off a whole column at once.
  const bytes = column.layout === "bytes" && !ignoresPadding(leaf) ? column.data.length : 0;
  const blockRows = Math.ceil((BLOCK_BYTES * column.length) / bytes);
  if (rows.length <= blockRows) return narrowByLeaf(leaf, column, rows);
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let start = 0; start < rows.length; start += blockRows) {
    yield;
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
