// The keys of a row as one string of bytes, which sorts as the row does. No such string is the start of another.

import { bytesOf } from "@paimon-scan/base/bytes";
import type { Steps } from "@paimon-scan/base/steps";
import { isValid } from "@paimon-scan/reader/column/bitmap";
import type { BytesColumn, Column, FixedColumn } from "@paimon-scan/reader/column/column";
import { indexRange } from "@paimon-scan/reader/column/take";
import { withOneZero } from "@paimon-scan/reader/expression/operands";
import { unpaddedColumn } from "@paimon-scan/reader/predicate/padding";
import { compareBytes } from "@paimon-scan/reader/predicate/value-set";
import { type DataType, mayLosePadding } from "@paimon-scan/reader/types/data-type";

export interface Direction {
  descending: boolean;
  nullsFirst: boolean;
}

export const ASCENDING: Direction = { descending: false, nullsFirst: true };

/** The column in a form in which values that count as equal have the same bytes. */
export function canonical(column: Column, type: DataType): Column {
  return mayLosePadding(type) ? unpaddedColumn(column as BytesColumn) : withOneZero(column);
}

/** The columns are canonical and flat. */
export function sortKeysOf(columns: readonly Column[], directions: readonly Direction[], length: number): BytesColumn {
  const offsets = new Int32Array(length + 1);
  for (const column of columns) addSizes(column, offsets.subarray(1));
  for (let row = 0; row < length; row++) offsets[row + 1] += offsets[row];
  const data = new Uint8Array(offsets[length]);
  const cursors = offsets.slice(0, length);
  for (const [i, column] of columns.entries()) {
    const { descending, nullsFirst } = directions[i];
    for (let row = 0; row < length; row++)
      data[cursors[row]++] = isValid(column.validity, row) ? 1 : nullsFirst ? 0 : 2;
    if (column.layout === "bytes") writeBytes(column, descending ? 0xff : 0, data, cursors);
    else writeFixed(column as FixedColumn, descending ? 0xff : 0, data, cursors);
  }
  return { layout: "bytes", length, validity: null, offsets, data };
}

function addSizes(column: Column, sizes: Int32Array): void {
  const hasZeros = column.layout === "bytes" && column.data.includes(0);
  for (let row = 0; row < sizes.length; row++) {
    sizes[row]++;
    if (!isValid(column.validity, row)) continue;
    if (column.layout !== "bytes") {
      sizes[row] += (column as FixedColumn).width;
      continue;
    }
    const { offsets, data } = column;
    sizes[row] += offsets[row + 1] - offsets[row] + 2;
    if (hasZeros) for (let at = offsets[row]; at < offsets[row + 1]; at++) sizes[row] += +(data[at] === 0);
  }
}

/** A zero is followed by a one, and the end is two zeros. */
function writeBytes(
  { data, offsets, validity }: BytesColumn,
  flip: number,
  target: Uint8Array,
  cursors: Int32Array,
): void {
  for (let row = 0; row < cursors.length; row++) {
    if (!isValid(validity, row)) continue;
    let to = cursors[row];
    for (let at = offsets[row]; at < offsets[row + 1]; at++) {
      target[to++] = data[at] ^ flip;
      if (data[at] === 0) target[to++] = 1 ^ flip;
    }
    target[to] = flip;
    target[to + 1] = flip;
    cursors[row] = to + 2;
  }
}

/** High byte first, with the sign turned over. A negative float is turned over as a whole. */
function writeFixed(
  { values, width, validity }: FixedColumn,
  flip: number,
  target: Uint8Array,
  cursors: Int32Array,
): void {
  const bytes = bytesOf(values);
  const { name } = values.constructor;
  const [sign, isFloat] = [name.includes("Uint") ? 0 : 0x80, name.startsWith("Float")];
  for (let row = 0; row < cursors.length; row++) {
    if (!isValid(validity, row)) continue;
    const top = (row + 1) * width - 1;
    const to = cursors[row];
    const isNegative = isFloat && bytes[top] > 0x7f;
    const mask = isNegative ? flip ^ 0xff : flip;
    target[to] = bytes[top] ^ mask ^ (isNegative ? 0 : sign);
    for (let i = 1; i < width; i++) target[to + i] = bytes[top - i] ^ mask;
    cursors[row] = to + width;
  }
}

export function compareKeys(a: BytesColumn, aRow: number, b: BytesColumn, bRow: number): number {
  return compareBytes(a.data, a.offsets[aRow], a.offsets[aRow + 1], b.data, b.offsets[bRow], b.offsets[bRow + 1]);
}

/** Four bytes of a key and a row's number fit one double, which the native sort is quick with. */
const MAX_SORTED_ROWS = 2 ** 21;
const FEW_ROWS = 12;
const ROWS_PER_STEP = 8192;

/** The rows in the order of their keys. Those that tie keep their order. */
export function* sortedRows(keys: BytesColumn): Steps<Int32Array> {
  const { length, data, offsets } = keys;
  const rows = indexRange(0, length);
  const packed = new Float64Array(length);
  // Stretches of rows whose keys agree in their first bytes.
  const open = [{ start: 0, end: length, depth: 0 }];
  for (let work = 0, next = open.pop(); next; next = open.pop()) {
    const { start, end } = next;
    work += end - start;
    if (work > ROWS_PER_STEP) {
      work = 0;
      yield;
    }
    if (end - start <= FEW_ROWS) {
      insertionSort(keys, rows, start, end);
      continue;
    }
    const depth = sharedLength(keys, rows.subarray(start, end), next.depth);
    if (depth === offsets[rows[start] + 1] - offsets[rows[start]]) continue;
    for (let i = start; i < end; i++)
      packed[i] = wordAt(data, offsets[rows[i]] + depth, offsets[rows[i] + 1]) * MAX_SORTED_ROWS + rows[i];
    packed.subarray(start, end).sort();
    for (let i = start, first = start; i < end; i++) {
      const word = Math.floor(packed[i] / MAX_SORTED_ROWS);
      rows[i] = packed[i] - word * MAX_SORTED_ROWS;
      if (i + 1 < end && packed[i + 1] < (word + 1) * MAX_SORTED_ROWS) continue;
      if (i > first) open.push({ start: first, end: i + 1, depth: depth + 1 });
      first = i + 1;
    }
  }
  return rows;
}

function wordAt(data: Uint8Array, from: number, end: number): number {
  let word = 0;
  for (let at = from; at < from + 4; at++) word = (word << 8) | (at < end ? data[at] : 0);
  return word >>> 0;
}

/** How many bytes all the keys start with, of which `known` are known. */
function sharedLength({ data, offsets }: BytesColumn, rows: Int32Array, known: number): number {
  const first = offsets[rows[0]];
  let shared = offsets[rows[0] + 1] - first;
  for (let i = 1; i < rows.length && shared > known; i++) {
    const from = offsets[rows[i]];
    let same = known;
    while (same < shared && data[from + same] === data[first + same]) same++;
    shared = same;
  }
  return shared;
}

function insertionSort(keys: BytesColumn, rows: Int32Array, start: number, end: number): void {
  for (let i = start + 1; i < end; i++) {
    const row = rows[i];
    let at = i;
    for (; at > start && compareKeys(keys, rows[at - 1], keys, row) > 0; at--) rows[at] = rows[at - 1];
    rows[at] = row;
  }
}
