import { bytesOf } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import { allocateBitmap, copyBits, isValid, setBit } from "./bitmap.ts";
import { bulkTakeBytes, bulkTakeFixed, bulkValidity, isWorthBulk } from "./bulk-take.ts";
import {
  type Batch,
  type BytesColumn,
  type Column,
  type DictionaryColumn,
  type FixedColumn,
  fixedLike,
  type ListColumn,
  viewAs,
} from "./column.ts";
import { concatBytes } from "./concat.ts";

/** The rows at `indices`, in that order. An index of -1 gives a null. */
export function take(column: Column, indices: Int32Array): Column {
  const length = indices.length;
  const validity = takeValidity(column.validity, indices);
  switch (column.layout) {
    case "fixed":
      return fixedLike(column, takeFixed(column, indices), validity);
    case "bytes": {
      if (isWorthBulk(column.offsets.byteLength + column.data.length, indices)) {
        const { offsets, data } = bulkTakeBytes(column, indices);
        return { layout: "bytes", length, validity, offsets, data };
      }
      const offsets = takeOffsets(column.offsets, indices);
      return { layout: "bytes", length, validity, offsets, data: takeData(column, indices, offsets) };
    }
    case "list": {
      const offsets = takeOffsets(column.offsets, indices);
      return { layout: "list", length, validity, offsets, child: takeElements(column, indices, offsets) };
    }
    case "struct":
      return { layout: "struct", length, validity, children: column.children.map((child) => take(child, indices)) };
  }
}

export function takeBatch(batch: Batch, indices: Int32Array): Batch {
  return { rowCount: indices.length, columns: batch.columns.map((column) => take(column, indices)) };
}

/** Looks up the values of a dictionary column; any other column is returned as it is. */
export function decodeDictionary(column: Column | DictionaryColumn): Column {
  return column.layout === "dictionary" ? take(column.dictionary, column.codes) : column;
}

export function indexRange(start: number, end: number): Int32Array {
  const indices = new Int32Array(end - start);
  for (let i = 0; i < indices.length; i++) indices[i] = start + i;
  return indices;
}

/** A copy of the rows from `start` up to, not including, `end`. */
export function sliceBatch(batch: Batch, start: number, end: number): Batch {
  return { rowCount: end - start, columns: batch.columns.map((column) => copyRange(column, start, end)) };
}

function copyRange(column: Column, start: number, end: number): Column {
  const length = end - start;
  const validity = column.validity && allocateBitmap(length);
  if (column.validity && validity) copyBits(column.validity, start, length, validity, 0);
  if (column.layout === "fixed") {
    const { values, width } = column;
    return fixedLike(column, concatBytes([bytesOf(values).subarray(start * width, end * width)]), validity);
  }
  if (column.layout === "struct") {
    return {
      layout: "struct",
      length,
      validity,
      children: column.children.map((child) => copyRange(child, start, end)),
    };
  }
  const [from, to] = [column.offsets[start], column.offsets[end]];
  const offsets = fromZero(column.offsets.subarray(start, end + 1));
  if (column.layout === "list")
    return { layout: "list", length, validity, offsets, child: copyRange(column.child, from, to) };
  return { layout: "bytes", length, validity, offsets, data: concatBytes([column.data.subarray(from, to)]) };
}

function fromZero(offsets: Int32Array): Int32Array {
  const moved = viewAs(Int32Array, spares.allocate(offsets.byteLength));
  for (let i = 0, first = offsets[0]; i < offsets.length; i++) moved[i] = offsets[i] - first;
  return moved;
}

function takeValidity(validity: Uint8Array | null, indices: Int32Array): Uint8Array | null {
  if (validity === null && isWorthBulk(0, indices)) return bulkValidity(indices);
  if (validity === null && !indices.includes(-1)) return null;
  const taken = allocateBitmap(indices.length);
  let validCount = 0;
  for (let i = 0; i < indices.length; i++) {
    if (indices[i] < 0 || !isValid(validity, indices[i])) continue;
    setBit(taken, i);
    validCount++;
  }
  return validCount === indices.length ? null : taken;
}

function takeFixed(column: FixedColumn, indices: Int32Array): Uint8Array {
  const { values, width } = column;
  if (isWorthBulk(values.byteLength, indices)) return bulkTakeFixed(column, indices);
  const taken = new Uint8Array(new ArrayBuffer(indices.length * width));
  if (width === 1) takeNarrow(bytesOf(values), indices, taken);
  else if (width === 2) takeNarrow(viewAs(Uint16Array, values), indices, new Uint16Array(taken.buffer));
  else takeWords(viewAs(Int32Array, values), width / 4, indices, new Int32Array(taken.buffer));
  return taken;
}

function takeNarrow(source: Uint8Array | Uint16Array, indices: Int32Array, target: Uint8Array | Uint16Array): void {
  for (let i = 0; i < indices.length; i++) if (indices[i] >= 0) target[i] = source[indices[i]];
}

function takeWords(source: Int32Array, wordsPerRow: number, indices: Int32Array, target: Int32Array): void {
  for (let i = 0; i < indices.length; i++) {
    const from = indices[i] * wordsPerRow;
    if (from < 0) continue;
    for (let word = 0; word < wordsPerRow; word++) target[i * wordsPerRow + word] = source[from + word];
  }
}

function takeOffsets(offsets: Int32Array, indices: Int32Array): Int32Array {
  const taken = new Int32Array(indices.length + 1);
  let total = 0;
  for (let i = 0; i < indices.length; i++) {
    const index = indices[i];
    if (index >= 0) total += offsets[index + 1] - offsets[index];
    taken[i + 1] = total;
  }
  checkLimit("columnBytes", total, "The size of one column in a batch");
  return taken;
}

/** Below this size a loop beats the cost of making a view. */
const SHORT_COPY_BYTES = 64;

function takeData(column: BytesColumn, indices: Int32Array, offsets: Int32Array): Uint8Array {
  const target = spares.allocate(offsets[indices.length]);
  const sourceWords = new DataView(column.data.buffer, column.data.byteOffset, column.data.length);
  const targetWords = new DataView(target.buffer);
  for (let i = 0; i < indices.length; i++) {
    const at = offsets[i];
    const size = offsets[i + 1] - at;
    if (size === 0) continue;
    const from = column.offsets[indices[i]];
    if (size > SHORT_COPY_BYTES) {
      target.set(column.data.subarray(from, from + size), at);
      continue;
    }
    let done = 0;
    for (; done + 4 <= size; done += 4) targetWords.setInt32(at + done, sourceWords.getInt32(from + done, true), true);
    for (; done < size; done++) target[at + done] = column.data[from + done];
  }
  return target;
}

function takeElements(column: ListColumn, indices: Int32Array, offsets: Int32Array): Column {
  const elements = new Int32Array(offsets[indices.length]);
  for (let i = 0; i < indices.length; i++) {
    for (let at = offsets[i]; at < offsets[i + 1]; at++) elements[at] = column.offsets[indices[i]] + at - offsets[i];
  }
  return take(column.child, elements);
}
