// Rows as lines of JSON or of delimited cells. Each function returns the address after its text, or 0 if there is no room.

import { put, writeDate, writeDecimal, writeSigned, writeTime, writeTimestamp, writeUnsigned } from "./digits";
import { widenHalf, writeDouble, writeFloat } from "./floats";
import { LineFlag, Shape } from "./protocol";
import {
  COMMA,
  copyPlainCell,
  Escapes,
  QUOTE,
  quoteCell,
  startsLikeFormula,
  writeHex,
  writeJsonText,
  writeText,
} from "./strings";

/** Between two checks for room, no more than this is written or touched. */
const SLACK_BYTES: usize = 512;
const OPEN_LIST: u32 = 0x5b;
const OPEN_OBJECT: u32 = 0x7b;

/** A column, with the text that goes before each of its values. `sinks/text/plan.ts` lays these out. */
@unmanaged
class Node {
  shape: Shape;
  /** 0 if there is no null. */
  validity: usize;
  /** Or offsets. */
  values: usize;
  /** The bytes of strings, a list's element, or the first of the nodes of a struct's or a map's fields. */
  inner: usize;
  /** A decimal's scale, or a time's digits. */
  scale: i32;
  label: usize;
  labelBytes: usize;
}

let limit: usize = 0;
let delimiter: u32 = 0;
let flags: i32 = 0;
let guardedCells = 0;
/** The outermost field at which there was no more room. */
let unfinished: usize = 0;

function nodeAt(address: usize): Node {
  return changetype<Node>(address);
}

function isNull(node: Node, index: usize): bool {
  const validity = node.validity;
  return validity !== 0 && ((load<u8>(validity + (index >> 3)) >> <u8>(index & 7)) & 1) === 0;
}

function offsetAt(node: Node, index: usize): usize {
  return load<u32>(node.values + index * 4);
}

function writeNull(out: usize): usize {
  store<u32>(out, 0x6c6c756e); // "null"
  return out + 4;
}

function writeBoolean(out: usize, value: bool): usize {
  store<u32>(out, value ? 0x65757274 : 0x736c6166); // "true", "fals"
  put(out + 4, 0x65);
  return out + 5 - <usize>value;
}

/** A value that is neither text nor nested, without quotes. */
function writeScalar(out: usize, node: Node, index: usize): usize {
  const values = node.values;
  switch (node.shape) {
    case Shape.Boolean:
      return writeBoolean(out, load<u8>(values + index) !== 0);
    case Shape.Int8:
      return writeSigned(out, load<i8>(values + index));
    case Shape.Int16:
      return writeSigned(out, load<i16>(values + index * 2));
    case Shape.Int32:
      return inline.always(writeSigned(out, load<i32>(values + index * 4)));
    case Shape.Int64:
      return inline.always(writeSigned(out, load<i64>(values + index * 8)));
    case Shape.Uint8:
      return writeUnsigned(out, load<u8>(values + index));
    case Shape.Uint16:
      return writeUnsigned(out, load<u16>(values + index * 2));
    case Shape.Uint32:
      return writeUnsigned(out, load<u32>(values + index * 4));
    case Shape.Uint64:
      return writeUnsigned(out, load<u64>(values + index * 8));
    case Shape.Float16:
      return writeDouble(out, widenHalf(load<u16>(values + index * 2)));
    case Shape.Float32:
      return writeFloat(out, load<f32>(values + index * 4));
    case Shape.Float64:
      return writeDouble(out, load<f64>(values + index * 8));
    case Shape.Decimal:
      return writeDecimal(out, values + index * 16, node.scale);
    case Shape.Date:
      return writeDate(out, load<i32>(values + index * 4));
    case Shape.Time:
      return writeTime(
        out,
        node.scale === 3 ? <i64>load<i32>(values + index * 4) : load<i64>(values + index * 8),
        node.scale,
      );
    case Shape.Timestamp:
      return writeTimestamp(out, load<i64>(values + index * 8), node.scale);
    case Shape.ZonedTimestamp:
      return put(writeTimestamp(out, load<i64>(values + index * 8), node.scale), 0x5a);
    default:
      if (out > limit) return 0;
      return writeHex(out, limit, node.inner + offsetAt(node, index), node.inner + offsetAt(node, index + 1));
  }
}

function close(out: usize, byte: u32): usize {
  return out === 0 || out > limit ? 0 : put(out, byte);
}

function writeJson(out: usize, node: Node, index: usize): usize {
  const shape = node.shape;
  if (shape === Shape.Null || inline.always(isNull(node, index))) return writeNull(out);
  if (shape <= Shape.Float64) {
    const end = writeScalar(out, node, index);
    // NaN and the infinities, which end in a letter, are strings.
    return shape >= Shape.Float16 && load<u8>(end - 1) > 0x39
      ? put(writeScalar(put(out, QUOTE), node, index), QUOTE)
      : end;
  }
  // A decimal is quoted so that no parser rounds it or drops its scale.
  if (shape < Shape.Text) return close(writeScalar(put(out, QUOTE), node, index), QUOTE);
  if (shape === Shape.Text) {
    const text = node.inner + offsetAt(node, index);
    const textEnd = node.inner + offsetAt(node, index + 1);
    const end = inline.always(writeJsonText(put(out, QUOTE), limit, text, textEnd));
    return inline.always(close(end, QUOTE));
  }
  if (shape === Shape.Json) {
    return writeText(
      out,
      limit,
      node.inner + offsetAt(node, index),
      node.inner + offsetAt(node, index + 1),
      Escapes.None,
    );
  }
  if (shape === Shape.Struct) return writeFields(out, node.inner, index, false);
  return writeEntries(out, node, offsetAt(node, index), offsetAt(node, index + 1));
}

/** A map is an object if its keys are strings and none is null, and else a list of `[key, value]`. */
function writeEntries(out: usize, node: Node, start: usize, end: usize): usize {
  const first = nodeAt(node.inner);
  const isMap = node.shape === Shape.Map;
  let isObject = isMap && first.shape === Shape.Text;
  for (let at = start; isObject && first.validity !== 0 && at < end; at++) isObject = !isNull(first, at);
  const open = isObject ? OPEN_OBJECT : OPEN_LIST;
  out = close(out, open);
  for (let at = start; at < end && out !== 0; at++) {
    if (at > start) out = put(out, COMMA);
    if (!isMap) out = writeJson(out, first, at);
    else if (isObject) out = writeFields(out, node.inner, at, false);
    else out = writePair(out, node.inner, at);
    if (out > limit) return 0;
  }
  return close(out, open + 2);
}

function writePair(out: usize, key: usize, index: usize): usize {
  out = close(writeJson(put(out, OPEN_LIST), nodeAt(key), index), COMMA);
  return out === 0 ? 0 : close(writeJson(out, nodeAt(key + offsetof<Node>()), index), OPEN_LIST + 2);
}

/** A null is an empty cell, and empty text is `""`. */
function writeCell(out: usize, node: Node, index: usize): usize {
  const shape = node.shape;
  if (shape === Shape.Null || inline.always(isNull(node, index))) return out;
  if (shape < Shape.Binary) return inline.always(writeScalar(out, node, index));
  if (shape === Shape.Text) {
    const at = node.inner + offsetAt(node, index);
    const end = node.inner + offsetAt(node, index + 1);
    const copied = inline.always(copyPlainCell(out, limit, at, end, delimiter));
    return copied !== 0 ? copied : writeTextCell(out, at, end);
  }
  const end = shape === Shape.Binary ? writeScalar(out, node, index) : writeJson(out, node, index);
  return end === 0 ? 0 : quoteCell(out, end, limit, delimiter);
}

function writeTextCell(out: usize, text: usize, textEnd: usize): usize {
  let end = writeText(out, limit, text, textEnd, flags & LineFlag.EscapesControls ? Escapes.Controls : Escapes.None);
  if (end === 0) return 0;
  if (flags & LineFlag.GuardsFormulas && startsLikeFormula(out, end)) {
    memory.copy(out + 1, out, end++ - out);
    put(out, 0x27);
    guardedCells++;
  }
  return quoteCell(out, end, limit, delimiter);
}

function writeFields(out: usize, first: usize, index: usize, asCells: bool): usize {
  let at = first;
  for (; out + nodeAt(at).labelBytes <= limit; at += offsetof<Node>()) {
    const node = nodeAt(at);
    v128.store(out, v128.load(node.label));
    for (let done: usize = 16; done < node.labelBytes; done += 16) v128.store(out + done, v128.load(node.label + done));
    out += node.labelBytes;
    if (node.shape === Shape.End) return out;
    out = asCells ? inline.always(writeCell(out, node, index)) : inline.always(writeJson(out, node, index));
    if (out === 0) break;
  }
  unfinished = at;
  return 0;
}

/**
 * Writes as many whole lines as fit, and returns the row after them. With no `cellDelimiter` the values are JSON.
 * `report` gets the size of the lines, the cells that were guarded, and the position of the field that did not fit.
 */
export function writeLines(
  fields: usize,
  row: usize,
  endRow: usize,
  start: usize,
  capacity: usize,
  cellDelimiter: u32,
  lineFlags: i32,
  report: usize,
): usize {
  limit = start + capacity - SLACK_BYTES;
  delimiter = cellDelimiter;
  flags = lineFlags;
  guardedCells = 0;
  store<i32>(report, 0, 4);
  let out = start;
  for (; row < endRow; row++) {
    const end = writeFields(out, fields, row, cellDelimiter !== 0);
    if (end === 0) break;
    out = end;
    store<i32>(report, guardedCells, 4);
  }
  store<u32>(report, out - start);
  store<u32>(report, (unfinished - fields) / offsetof<Node>(), 8);
  return row;
}
