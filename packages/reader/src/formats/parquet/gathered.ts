import { type Column, fixedWidth, valuesConstructor, viewAs } from "../../column/column.ts";
import type { ReadAllowance } from "../../column/sizes.ts";
import { Purpose, type Scratch, type Workspace } from "../../kernels/workspace.ts";
import { type Conversion, convertValues } from "./convert.ts";
import type { Leaf, Nesting } from "./schema.ts";
import { OutgoingStrings } from "./strings.ts";
import { checked, type Span } from "./transcode.ts";
import { type PlainCursor, type Runs, Values } from "./values.ts";

/** The entries of one column on the way down to a leaf. */
export interface Entries {
  length: number;
  validity: Uint8Array | null;
  /** Where the validity also lies in the heap, until the next entries are worked out. */
  validityAddress: number;
}

/** What one read has gathered of a leaf: the levels of its slots, and its values or their dictionary codes. */
export class Gathered {
  readonly values: Values;
  private readonly definitions: Scratch;
  private readonly repetitions: Scratch;
  private readonly codes: Scratch;
  private slotCount = 0;
  private expectedSlots = 0;
  /** Codes follow `values`, and are looked up as late as possible. */
  private codeCount = 0;

  constructor(
    private readonly leaf: Leaf,
    private readonly conversion: Conversion,
    private readonly dictionary: Values,
    private readonly workspace: Workspace,
    private readonly allowance: ReadAllowance,
  ) {
    const staysBytes = leaf.width === 0 && conversion.convert === undefined;
    this.values = staysBytes ? new OutgoingStrings(workspace, allowance) : new Values(leaf.width, workspace);
    this.definitions = workspace.scratch();
    this.repetitions = workspace.scratch();
    this.codes = workspace.scratch();
  }

  get hasOnlyCodes(): boolean {
    return this.values.count === 0 && this.codeCount > 0;
  }

  private get valueCount(): number {
    return this.values.count + this.codeCount;
  }

  /** The part of its size that the number of rows does not tell: text that has been looked up, and lists' slots. */
  get bytes(): number {
    const { width, nesting } = this.leaf;
    return (width > 0 ? 0 : this.values.dataBytes) + (nesting.depth > 0 ? this.slotCount * (width || 4) : 0);
  }

  expect(slots: number, bytes: number): void {
    this.expectedSlots = slots;
    this.values.expect(slots, bytes);
  }

  addPlain(cursor: PlainCursor, runs: Runs): void {
    this.lookUpCodes();
    this.values.appendPlain(cursor, runs);
  }

  addCodes({ at, end }: Span, runs: Runs): void {
    const kept = this.codeCount * 4;
    const out = this.codes.reserve(Math.max(kept + runs.count * 4, this.expectedSlots * 4), kept) + kept;
    checked(this.workspace.kernels.decodeCodes(at, end, runs.at, runs.end, out, this.dictionary.count));
    this.codeCount += runs.count;
  }

  /** It must come before their dictionary is cleared. */
  lookUpCodes(): void {
    if (this.codeCount > 0) this.values.appendFrom(this.dictionary, this.codes.address, this.codeCount);
    this.codeCount = 0;
  }

  /** Where the definition levels of up to `count` more slots go. */
  definitionsRoom(count: number): number {
    return this.leaf.nesting.validLevel > 0 ? this.roomIn(this.definitions, count) : 0;
  }

  repetitionsRoom(count: number): number {
    return this.leaf.nesting.depth > 0 ? this.roomIn(this.repetitions, count) : 0;
  }

  /** Counts slots whose levels have been written, and whose values have been added. */
  addSlots(count: number): void {
    this.slotCount += count;
    this.allowance.check(this.bytes);
  }

  /** `length` saves a pass over the levels where it is known and no entry can be null. */
  entries({ depth, entryLevel, validLevel }: Nesting, length?: number): Entries {
    const { workspace, slotCount } = this;
    const isFull = this.valueCount === slotCount;
    const hasNoNulls =
      isFull || (depth === this.leaf.nesting.depth && length === this.valueCount) || validLevel === entryLevel;
    const isSlotForSlot = depth === this.leaf.nesting.depth && (depth === 0 || isFull);
    let count = isSlotForSlot ? slotCount : length;
    if (hasNoNulls && count !== undefined) return { length: count, validity: null, validityAddress: 0 };
    let levels = this.definitions.address;
    if (!isSlotForSlot || count === undefined) {
      const out = workspace.temporary(Purpose.EntryLevels, slotCount);
      count = workspace.kernels.entryLevels(levels, this.repetitions.address, slotCount, depth, entryLevel, out);
      levels = out;
    }
    const bits = workspace.temporary(Purpose.Validity, (count + 7) >>> 3);
    const isAllValid = hasNoNulls || workspace.kernels.packValidity(levels, count, validLevel, bits) === count;
    const validity = isAllValid ? null : workspace.heap.copyOut(bits, (count + 7) >>> 3);
    return { length: count, validity, validityAddress: bits };
  }

  listOffsets({ depth, entryLevel, validLevel }: Nesting): Int32Array {
    const { workspace, slotCount } = this;
    const out = workspace.temporary(Purpose.Spread, (slotCount + 1) * 4);
    const [definitions, repetitions] = [this.definitions.address, this.repetitions.address];
    const count = workspace.kernels.listOffsets(
      definitions,
      repetitions,
      slotCount,
      depth,
      entryLevel,
      validLevel + 1,
      out,
    );
    return workspace.copyOutWords(out, count + 1);
  }

  toColumn(length?: number): Column {
    // The last codes give the exact size.
    this.values.expect(0, 0);
    this.lookUpCodes();
    return columnOf(this.values, this.entries(this.leaf.nesting, length), this.conversion, this.workspace);
  }

  /** A code for each entry, with -1 for null. */
  toCodes(): Int32Array {
    const entries = this.entries(this.leaf.nesting);
    return this.workspace.copyOutWords(spread(this.codes.address, 4, entries, 0xff, this.workspace), entries.length);
  }

  clear(): void {
    this.slotCount = 0;
    this.codeCount = 0;
    this.values.clear();
    this.definitions.release();
    this.repetitions.release();
    this.codes.release();
  }

  private roomIn(levels: Scratch, count: number): number {
    const kept = this.slotCount;
    return levels.reserve(Math.max(kept, this.expectedSlots) + count, kept) + kept;
  }
}

function spread(values: number, width: number, entries: Entries, filler: number, workspace: Workspace): number {
  if (!entries.validity) return values;
  const out = workspace.temporary(Purpose.Spread, entries.length * width);
  workspace.kernels.spreadFixed(values, width, entries.validityAddress, entries.length, filler, out);
  return out;
}

/** A column with `values` in its entries that are not null. */
export function columnOf(values: Values, entries: Entries, conversion: Conversion, workspace: Workspace): Column {
  const { type } = conversion;
  const { length, validity } = entries;
  values.seal();
  if (type.kind === "string" || type.kind === "binary") {
    const offsets = offsetsOf(values, entries, workspace);
    return {
      layout: "bytes",
      length,
      validity,
      offsets,
      data: values.takeData(),
    };
  }
  const width = fixedWidth(type);
  const address = spread(convertValues(values, conversion, workspace), width, entries, 0, workspace);
  const bytes = workspace.heap.copyOut(address, length * width);
  return { layout: "fixed", length, validity, width, values: viewAs(valuesConstructor(type), bytes) };
}

function offsetsOf(values: Values, { length, validity, validityAddress }: Entries, workspace: Workspace): Int32Array {
  let offsets = values.offsets.address;
  if (values.width > 0) {
    offsets = workspace.temporary(Purpose.Converted, (values.count + 1) * 4);
    const { words } = workspace.heap;
    for (let i = 0; i <= values.count; i++) words[(offsets >>> 2) + i] = i * values.width;
  }
  if (!validity) return workspace.copyOutWords(offsets, length + 1);
  const out = workspace.temporary(Purpose.Spread, (length + 1) * 4);
  workspace.kernels.spreadOffsets(offsets, validityAddress, length, out);
  return workspace.copyOutWords(out, length + 1);
}
