// Spark pads a CHAR with spaces, Flink and Java's API do not, and ORC gives it back without. So comparisons ignore
// trailing spaces on both sides. LIKE sees the value as it is read.
import type { BytesColumn } from "../column/column.ts";
import { type Field, mayLosePadding, type TypeOfKind } from "../types/data-type.ts";
import { distinctAscending } from "../types/scalar.ts";
import { escapeLike, LikePattern } from "./like.ts";
import { allOf, type ColumnStats, type Leaf, type Predicate } from "./predicate.ts";

const SPACE = 0x20;
/** Beyond this many spellings, or bytes of them, the wanted values are looked for as one range. */
const MAX_SPELLINGS = 8192;
const MAX_SPELLING_BYTES = 2 ** 18;

export function ignoresPadding(leaf: Leaf): boolean {
  return mayLosePadding(leaf.field.type) && ("value" in leaf || "values" in leaf);
}

export function unpadded(text: Uint8Array): Uint8Array {
  return text.subarray(0, text.findLastIndex((byte) => byte !== SPACE) + 1);
}

/** Distinct and ascending, as `texts` are. */
function unpaddedList(texts: Uint8Array[]): Uint8Array[] {
  return texts.some((text) => text[text.length - 1] === SPACE) ? distinctAscending(texts.map(unpadded)) : texts;
}

export function unpaddedColumn(column: BytesColumn): BytesColumn {
  const { length, offsets: from, data } = column;
  let first = 0;
  while (first < length && (from[first] === from[first + 1] || data[from[first + 1] - 1] !== SPACE)) first++;
  if (first === length) return column;
  const offsets = new Int32Array(length + 1);
  const kept = new Uint8Array(from[length] - from[0]);
  for (let row = 0, size = 0; row < length; row++) {
    let end = from[row + 1];
    while (end > from[row] && data[end - 1] === SPACE) end--;
    for (let at = from[row]; at < end; at++) kept[size++] = data[at];
    offsets[row + 1] = size;
  }
  return { ...column, offsets, data: kept.slice(0, offsets[length]) };
}

/** The field, compared byte for byte. */
export function asExactText(field: Field): Field {
  return mayLosePadding(field.type) ? { ...field, type: { kind: "string", nullable: field.type.nullable } } : field;
}

const unpaddedLeaves = new WeakMap<Leaf, Leaf>();

/** The same test, for values that have lost their padding. */
export function unpaddedLeaf(leaf: Leaf): Leaf {
  let result = unpaddedLeaves.get(leaf);
  if (!result) {
    result = { ...leaf, field: asExactText(leaf.field) };
    if ("value" in result) result.value = unpadded(result.value as Uint8Array);
    if ("values" in result) result.values = unpaddedList(result.values as Uint8Array[]);
    unpaddedLeaves.set(leaf, result);
  }
  return result;
}

/** Bounds that hold whether or not the values lose their padding. */
export function unpaddedStats(stats: ColumnStats): ColumnStats {
  return stats.min === undefined ? stats : { ...stats, min: beforePadding(stats.min as Uint8Array) };
}

/**
 * For indexes, hashes and key ranges, which hold a CHAR as it was written: an exact test on `stored` that passes at
 * least the rows that the leaf passes.
 */
export function onWrittenText(leaf: Leaf, stored: Field = leaf.field): Predicate {
  if (!mayLosePadding(stored.type)) return leaf;
  const field = asExactText(stored);
  const from = (text: Uint8Array): Predicate => ({ op: "ge", field, value: unpadded(text) });
  const upTo = (text: Uint8Array): Predicate => ({ op: "lt", field, value: followedBy(beforePadding(text), "!") });
  switch (leaf.op) {
    case "isNull":
      return { op: "isNull", field };
    case "gt":
    case "ge":
      return from(leaf.value as Uint8Array);
    case "lt":
    case "le":
      return upTo(leaf.value as Uint8Array);
    case "like": {
      const { prefix } = new LikePattern(leaf.pattern);
      return { op: "like", field, pattern: `${escapeLike(Buffer.from(unpadded(prefix)).toString())}%` };
    }
    case "eq":
    case "in": {
      const texts = unpaddedList(("value" in leaf ? [leaf.value] : leaf.values) as Uint8Array[]);
      const values = spellingsOf(texts, (stored.type as TypeOfKind<"string">).length ?? 0);
      return values ? { op: "in", field, values } : allOf([from(texts[0]), upTo(texts[texts.length - 1])]);
    }
    default:
      return { op: "isNotNull", field };
  }
}

/** Each text with every number of spaces that fits the column. */
function spellingsOf(texts: Uint8Array[], length: number): Uint8Array[] | undefined {
  const rooms = texts.map((text) => Math.max(0, length - characterCount(text)));
  const added = rooms.reduce((total, room) => total + room, 0);
  if (added === 0) return texts;
  if (added * length > MAX_SPELLING_BYTES || added + texts.length > MAX_SPELLINGS) return undefined;
  return distinctAscending(
    texts.flatMap((text, i) => Array.from({ length: rooms[i] + 1 }, (_, count) => followedBy(text, " ".repeat(count)))),
  );
}

function characterCount(text: Uint8Array): number {
  let count = 0;
  for (let i = 0; i < text.length; i++) if ((text[i] & 0xc0) !== 0x80) count++;
  return count;
}

/** A lower bound that holds with and without trailing spaces. Control characters sort below a space. */
export function beforePadding(text: Uint8Array): Uint8Array {
  const end = text.findIndex((byte) => byte <= SPACE);
  return end < 0 ? text : text.subarray(0, end);
}

function followedBy(text: Uint8Array, ending: string): Uint8Array {
  return new Uint8Array(Buffer.concat([text, Buffer.from(ending)]));
}
