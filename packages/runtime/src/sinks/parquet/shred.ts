import { countBits, getBit } from "@paimon-scan/reader/column/bitmap";
import type { BytesColumn, Column, FixedColumn, ListColumn, StructColumn } from "@paimon-scan/reader/column/column";
import { cannotHold, type Leaf } from "./schema.ts";

// From nested, nullable columns to a leaf's slots. A slot is a value, or else the null or the empty list that stands in
// its place. Its definition level says how far down it got, and its repetition level which list it continues.

const NO_ENTRY = -1;
/** What a slot's levels may take in a page. */
const SLOT_BYTES = 2;

export interface Slots {
  count: number;
  /** Absent if every slot has a value. */
  definitions: Uint16Array | undefined;
  /** Absent if the leaf is in no list. */
  repetitions: Uint16Array | undefined;
  valueCount: number;
  /** The entries of the leaf's column that lie under these rows. */
  first: number;
  end: number;
  /** Which of those are the values, counted from `first`. Absent if all are. */
  picks: Int32Array | undefined;
}

interface Walk {
  /** For each slot, its position in the present column. */
  entries: Int32Array;
  definitions: Uint16Array;
  repetitions: Uint16Array;
}

export class Shredder {
  readonly values: FixedColumn | BytesColumn;
  readonly rowCount: number;
  /** The column at each of the leaf's steps. */
  private readonly columns: Column[] = [];
  private readonly lists: ListColumn[] = [];
  private readonly isDense: boolean;

  constructor(
    private readonly leaf: Leaf,
    top: Column,
  ) {
    this.rowCount = top.length;
    let column = top;
    for (const step of leaf.steps) {
      this.columns.push(column);
      if (step.kind === "field") column = (column as StructColumn).children[step.position];
      if (step.kind !== "list") continue;
      this.lists.push(column as ListColumn);
      column = (column as ListColumn).child;
    }
    this.values = column as FixedColumn | BytesColumn;
    // A column of the null type need not have a validity.
    if (leaf.type.kind === "null")
      this.columns.splice(-1, 1, { ...column, validity: new Uint8Array((column.length + 7) >>> 3) });
    this.isDense = this.lists.length === 0 && this.columns.every(({ validity }) => validity === null);
  }

  /** How many of the leaf's entries are not null. More than its values, where some lie under a null. */
  valueCount(): number {
    const { length, validity } = this.columns[this.columns.length - 1];
    return validity ? countBits(validity, length) : length;
  }

  /** At least the size of these rows' plain values. */
  bytesBetween(firstRow: number, endRow: number): number {
    let [first, end, bytes] = [firstRow, endRow, 0];
    for (const { offsets } of this.lists) {
      [first, end] = [offsets[first], offsets[end]];
      bytes += SLOT_BYTES * (end - first);
    }
    const { values } = this;
    if (values.layout === "fixed") return bytes + (end - first) * this.leaf.width;
    return bytes + 4 * (end - first) + values.offsets[end] - values.offsets[first];
  }

  /** Its arrays last until the next call on this thread. */
  slotsBetween(firstRow: number, endRow: number): Slots {
    const count = endRow - firstRow;
    let [first, end] = [firstRow, endRow];
    if (this.isDense) {
      return { count, definitions: undefined, repetitions: undefined, valueCount: count, first, end, picks: undefined };
    }
    const [{ validity: topValidity }, ...inner] = this.columns;
    if (topValidity && inner.length === 0 && this.leaf.maxDefinition === 1) return flatSlots(topValidity, first, end);
    let walk = walkOfRows(first, count);
    let [definition, repetition] = [0, 0];
    for (const [i, step] of this.leaf.steps.entries()) {
      const { validity } = this.columns[i];
      if (step.kind === "optional") {
        if (validity) endAtNulls(walk, validity, definition);
        definition++;
      } else if (step.kind === "required") {
        if (validity && endAtNulls(walk, validity, definition))
          throw cannotHold(this.leaf.path[0], `a null, and ${step.rule}`);
      } else if (step.kind === "list") {
        const { offsets } = this.columns[i] as ListColumn;
        [first, end] = [offsets[first], offsets[end]];
        walk = intoLists(walk, offsets, end - first, definition++, ++repetition);
      }
    }
    const valueCount = pickValues(walk, definition, first);
    const { entries, definitions, repetitions } = walk;
    return {
      count: entries.length,
      definitions: valueCount < entries.length ? definitions : undefined,
      repetitions: repetition > 0 ? repetitions : undefined,
      valueCount,
      first,
      end,
      picks: valueCount < end - first ? entries.subarray(0, valueCount) : undefined,
    };
  }
}

function walkOf(count: number): Walk {
  return { entries: new Int32Array(count), definitions: new Uint16Array(count), repetitions: new Uint16Array(count) };
}

let ofRows = walkOf(0);

/** In arrays that are reused, as new ones for every page bring on full collections. */
function reusedWalk(count: number): Walk {
  if (ofRows.entries.length < count) ofRows = walkOf(count);
  return firstSlots(ofRows, count);
}

function walkOfRows(first: number, count: number): Walk {
  const walk = reusedWalk(count);
  countFrom(first, walk.entries, count);
  return walk;
}

function countFrom(first: number, entries: Int32Array, count: number): void {
  for (let i = 0; i < count; i++) entries[i] = first + i;
}

function firstSlots({ entries, definitions, repetitions }: Walk, count: number): Walk {
  return {
    entries: entries.subarray(0, count),
    definitions: definitions.subarray(0, count),
    repetitions: repetitions.subarray(0, count),
  };
}

/** The commonest case, in one pass: an optional column that is not nested. */
function flatSlots(validity: Uint8Array, first: number, end: number): Slots {
  const count = end - first;
  const { entries, definitions } = reusedWalk(count);
  const valueCount = pickValid(validity, first, entries, definitions);
  const hasNulls = valueCount < count;
  const picks = hasNulls ? entries.subarray(0, valueCount) : undefined;
  return {
    count,
    definitions: hasNulls ? definitions : undefined,
    repetitions: undefined,
    valueCount,
    first,
    end,
    picks,
  };
}

function pickValid(validity: Uint8Array, first: number, picks: Int32Array, definitions: Uint16Array): number {
  let count = 0;
  for (let i = 0, end = picks.length; i < end; i++) {
    const bit = getBit(validity, first + i);
    definitions[i] = bit;
    picks[count] = i;
    count += bit;
  }
  return count;
}

/** Returns whether there was any. */
function endAtNulls({ entries, definitions }: Walk, validity: Uint8Array, definition: number): boolean {
  let hasNull = false;
  for (let i = 0; i < entries.length; i++) {
    if (entries[i] === NO_ENTRY || getBit(validity, entries[i])) continue;
    entries[i] = NO_ENTRY;
    definitions[i] = definition;
    hasNull = true;
  }
  return hasNull;
}

/** Gives each element a slot. An empty list keeps the one that it has. */
function intoLists(
  outer: Walk,
  offsets: Int32Array,
  elementCount: number,
  definition: number,
  repetition: number,
): Walk {
  const { entries, definitions, repetitions } = walkOf(outer.entries.length + elementCount);
  repetitions.fill(repetition);
  let count = 0;
  for (let i = 0; i < outer.entries.length; i++) {
    const list = outer.entries[i];
    repetitions[count] = outer.repetitions[i];
    if (list === NO_ENTRY || offsets[list] === offsets[list + 1]) {
      definitions[count] = list === NO_ENTRY ? outer.definitions[i] : definition;
      entries[count++] = NO_ENTRY;
    } else {
      for (let element = offsets[list], end = offsets[list + 1]; element < end; element++) entries[count++] = element;
    }
  }
  return firstSlots({ entries, definitions, repetitions }, count);
}

/** Moves the entries that are left to the front, counted from `first`. Returns their number. */
function pickValues({ entries, definitions }: Walk, definition: number, first: number): number {
  let count = 0;
  for (let i = 0; i < entries.length; i++) {
    if (entries[i] === NO_ENTRY) continue;
    definitions[i] = definition;
    entries[count++] = entries[i] - first;
  }
  return count;
}
