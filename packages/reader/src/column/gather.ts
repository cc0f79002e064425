import { bytesOf } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { allocateBitmap, isValid, setBit } from "./bitmap.ts";
import {
  type BytesColumn,
  type Column,
  type FixedColumn,
  fixedLike,
  type ListColumn,
  type StructColumn,
  viewAs,
} from "./column.ts";

/** Below this size a loop beats the cost of making a view. */
const SHORT_COPY_BYTES = 48;

/** Row `rows[i]` of `columns[sources[i]]`, for each `i`. With hundreds of columns, joining them first takes far longer. */
export function gather(columns: readonly Column[], sources: Int32Array, rows: Int32Array): Column {
  const { length } = rows;
  const [first] = columns;
  const validity = gatherValidity(columns, sources, rows);
  if (first.layout === "fixed") return fixedLike(first, gatherFixed(columns as FixedColumn[], sources, rows), validity);
  if (first.layout === "struct") {
    const childrenAt = (at: number): Column[] => (columns as StructColumn[]).map(({ children }) => children[at]);
    return {
      layout: "struct",
      length,
      validity,
      children: first.children.map((_, i) => gather(childrenAt(i), sources, rows)),
    };
  }
  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let i = 0; i < length; i++) {
    const own = (columns[sources[i]] as BytesColumn).offsets;
    total += own[rows[i] + 1] - own[rows[i]];
    offsets[i + 1] = total;
  }
  checkLimit("columnBytes", total, "The size of one column in a batch");
  if (first.layout === "bytes") {
    return {
      layout: "bytes",
      length,
      validity,
      offsets,
      data: gatherData(columns as BytesColumn[], sources, rows, offsets),
    };
  }
  const lists = columns as ListColumn[];
  const [elementSources, elements] = [new Int32Array(total), new Int32Array(total)];
  for (let i = 0; i < length; i++) {
    elementSources.fill(sources[i], offsets[i], offsets[i + 1]);
    for (let at = offsets[i]; at < offsets[i + 1]; at++)
      elements[at] = lists[sources[i]].offsets[rows[i]] + at - offsets[i];
  }
  const children = lists.map(({ child }) => child);
  return { layout: "list", length, validity, offsets, child: gather(children, elementSources, elements) };
}

function gatherValidity(columns: readonly Column[], sources: Int32Array, rows: Int32Array): Uint8Array | null {
  const bitmaps = columns.map(({ validity }) => validity);
  if (bitmaps.every((bitmap) => bitmap === null)) return null;
  const validity = allocateBitmap(rows.length);
  for (let i = 0; i < rows.length; i++) if (isValid(bitmaps[sources[i]], rows[i])) setBit(validity, i);
  return validity;
}

function gatherFixed(columns: readonly FixedColumn[], sources: Int32Array, rows: Int32Array): Uint8Array {
  const { width } = columns[0];
  const bytes = new Uint8Array(rows.length * width);
  const view = (array: ArrayBufferView): Int32Array | Uint8Array =>
    width < 4 ? bytesOf(array) : viewAs(Int32Array, array);
  const [from, target, size] = [columns.map(({ values }) => view(values)), view(bytes), width < 4 ? width : width / 4];
  for (let i = 0; i < rows.length; i++) {
    const source = from[sources[i]];
    for (let part = 0; part < size; part++) target[i * size + part] = source[rows[i] * size + part];
  }
  return bytes;
}

function gatherData(
  columns: readonly BytesColumn[],
  sources: Int32Array,
  rows: Int32Array,
  offsets: Int32Array,
): Uint8Array {
  const target = new Uint8Array(offsets[rows.length]);
  for (let i = 0; i < rows.length; i++) {
    const { data, offsets: own } = columns[sources[i]];
    const [from, at] = [own[rows[i]], offsets[i]];
    const size = offsets[i + 1] - at;
    if (size > SHORT_COPY_BYTES) target.set(data.subarray(from, from + size), at);
    else for (let done = 0; done < size; done++) target[at + done] = data[from + done];
  }
  return target;
}
