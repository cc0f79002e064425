import { bytesOf } from "@paimon-scan/base/bytes";
import { corrupt } from "@paimon-scan/base/errors";
import { type RowSelection, RowSelectionBuilder } from "./row-selection.ts";

// The portable formats of https://github.com/RoaringBitmap/RoaringFormatSpec, all little-endian.
const COOKIE_WITHOUT_RUNS = 12346;
const COOKIE_WITH_RUNS = 12347;
const MIN_CONTAINERS_WITH_OFFSETS = 4;
const MAX_ARRAY_VALUES = 4096;
const CONTAINER_VALUES = 2 ** 16;
/** Above this high word a value is no longer exact as a double. */
const MAX_HIGH_WORD = 2 ** 21 - 1;

export interface DecodedBitmap {
  rows: RowSelection;
  /** How many bytes the bitmap took. */
  byteLength: number;
}

export function readRoaring32(bytes: Uint8Array, offset = 0): DecodedBitmap {
  const runs = new RunSink();
  const decoder = new RoaringDecoder(bytes, offset);
  decoder.readBitmap(0, runs);
  return { rows: runs.build(), byteLength: decoder.position - offset };
}

export function readRoaring64(bytes: Uint8Array, offset = 0): DecodedBitmap {
  const runs = new RunSink();
  const decoder = new RoaringDecoder(bytes, offset);
  const bitmapCount = decoder.uint32() + decoder.uint32() * 2 ** 32;
  for (let i = 0; i < bitmapCount; i++) {
    const highWord = decoder.uint32();
    if (highWord > MAX_HIGH_WORD) throw corrupt("A Roaring bitmap holds a row number beyond 2^53.");
    decoder.readBitmap(highWord * 2 ** 32, runs);
  }
  return { rows: runs.build(), byteLength: decoder.position - offset };
}

/** Sets a 32-bit bitmap's bits in `words`, which suits dense bitmaps. Returns how many bytes the bitmap took. */
export function readRoaringBits(bytes: Uint8Array, offset: number, words: Int32Array): number {
  const decoder = new RoaringDecoder(bytes, offset);
  decoder.readBitmap(0, new BitSink(words));
  return decoder.position - offset;
}

/** The values of a 32-bit bitmap that share their high 16 bits. */
export interface RoaringContainer {
  key: number;
  /** Their low 16 bits. */
  values: RowSelection;
  /** Whether it was stored as runs. */
  isRuns: boolean;
}

export function* containersOf(bytes: Uint8Array): Generator<RoaringContainer> {
  const decoder = new RoaringDecoder(bytes, 0);
  const headers = decoder.readHeaders();
  if (headers.some(({ key }, i) => i > 0 && key <= headers[i - 1].key)) throw outOfOrder();
  for (const header of headers) {
    const runs = new RunSink();
    decoder.readContainer(header, 0, runs);
    yield { key: header.key, values: runs.build().shift(-header.key * CONTAINER_VALUES), isRuns: header.isRuns };
  }
}

/** Writes ascending containers, each in the form that Java's `runOptimize` would leave it in. */
export function writeRoaring32(containers: Iterable<RoaringContainer>): Uint8Array {
  const headers: ContainerHeader[] = [];
  const bodies: Uint8Array[] = [];
  for (const { key, values, isRuns: wasRuns } of containers) {
    const runBytes = 2 + 2 * values.bounds.length;
    const otherBytes = 2 * Math.min(values.count, MAX_ARRAY_VALUES);
    // Java counts an array's length when it weighs leaving runs, but not when it weighs making them.
    const isRuns = wasRuns && values.count < MAX_ARRAY_VALUES ? runBytes <= otherBytes + 2 : runBytes < otherBytes;
    headers.push({ key, count: values.count, isRuns });
    bodies.push(bytesOf(isRuns ? asRuns(values) : asArrayOrBits(values)));
  }
  const hasRuns = headers.some(({ isRuns }) => isRuns);
  const cookie = hasRuns
    ? Uint16Array.of(COOKIE_WITH_RUNS, headers.length - 1)
    : Uint32Array.of(COOKIE_WITHOUT_RUNS, headers.length);
  const runFlags = new Uint8Array(hasRuns ? Math.ceil(headers.length / 8) : 0);
  const described = new Uint16Array(2 * headers.length);
  const offsets = new Uint32Array(hasRuns && headers.length < MIN_CONTAINERS_WITH_OFFSETS ? 0 : headers.length);
  const head = [cookie, runFlags, described, offsets].map(bytesOf);
  let offset = head.reduce((total, part) => total + part.length, 0);
  for (const [i, { key, count, isRuns }] of headers.entries()) {
    if (isRuns) runFlags[i >>> 3] |= 1 << (i & 7);
    described.set([key, count - 1], 2 * i);
    if (offsets.length > 0) offsets[i] = offset;
    offset += bodies[i].length;
  }
  return Buffer.concat([...head, ...bodies]);
}

/** Their number, and then each one's start and its length less one. */
function asRuns({ bounds }: RowSelection): Uint16Array {
  const words = new Uint16Array(1 + bounds.length);
  words[0] = bounds.length / 2;
  for (let i = 0; i < bounds.length; i += 2) {
    words[i + 1] = bounds[i];
    words[i + 2] = bounds[i + 1] - bounds[i] - 1;
  }
  return words;
}

function asArrayOrBits(values: RowSelection): ArrayBufferView {
  if (values.count <= MAX_ARRAY_VALUES) return new Uint16Array(values.toIndices());
  const words = new Int32Array(CONTAINER_VALUES / 32);
  const sink = new BitSink(words);
  for (let i = 0; i < values.bounds.length; i += 2) sink.addRange(values.bounds[i], values.bounds[i + 1]);
  return words;
}

interface ContainerHeader {
  key: number;
  count: number;
  isRuns: boolean;
}

class RoaringDecoder {
  position: number;
  private readonly view: DataView;
  private lastEnd = 0;

  constructor(bytes: Uint8Array, offset: number) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.position = offset;
  }

  uint32(): number {
    return this.view.getUint32(this.take(4), true);
  }

  readBitmap(base: number, sink: BitmapSink): void {
    for (const header of this.readHeaders()) this.readContainer(header, base, sink);
  }

  readHeaders(): ContainerHeader[] {
    const cookie = this.uint32();
    const hasRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
    if (!hasRuns && cookie !== COOKIE_WITHOUT_RUNS) throw corrupt("A Roaring bitmap has an unknown header.");
    const count = hasRuns ? (cookie >>> 16) + 1 : this.uint32();
    const runFlags = this.take(hasRuns ? Math.ceil(count / 8) : 0);
    const headers = this.take(4 * count);
    if (!hasRuns || count >= MIN_CONTAINERS_WITH_OFFSETS) this.take(4 * count);
    const read: ContainerHeader[] = [];
    for (let i = 0; i < count; i++) {
      read.push({
        key: this.view.getUint16(headers + 4 * i, true),
        count: this.view.getUint16(headers + 4 * i + 2, true) + 1,
        isRuns: hasRuns && ((this.view.getUint8(runFlags + (i >>> 3)) >>> (i & 7)) & 1) === 1,
      });
    }
    return read;
  }

  readContainer({ key, count, isRuns }: ContainerHeader, base: number, sink: BitmapSink): void {
    const first = base + key * CONTAINER_VALUES;
    let found = count;
    if (isRuns) found = this.readRuns(first, sink);
    else if (count > MAX_ARRAY_VALUES) found = this.readBits(first, sink);
    else this.readArray(first, count, sink);
    if (found !== count) throw corrupt(`A Roaring container holds ${found} values, not the ${count} it states.`);
  }

  private readArray(first: number, count: number, sink: BitmapSink): void {
    const start = this.take(2 * count);
    for (let i = 0; i < count; i++) this.add(first + this.view.getUint16(start + 2 * i, true), 1, sink);
  }

  private readRuns(first: number, sink: BitmapSink): number {
    const count = this.view.getUint16(this.take(2), true);
    const start = this.take(4 * count);
    let found = 0;
    for (let i = 0; i < count; i++) {
      const low = this.view.getUint16(start + 4 * i, true);
      const length = this.view.getUint16(start + 4 * i + 2, true) + 1;
      if (low + length > CONTAINER_VALUES) throw corrupt("A run of a Roaring bitmap leaves its container.");
      this.add(first + low, length, sink);
      found += length;
    }
    return found;
  }

  private readBits(first: number, sink: BitmapSink): number {
    const start = this.take(CONTAINER_VALUES / 8);
    let found = 0;
    this.advance(first, CONTAINER_VALUES);
    for (let index = 0; index < CONTAINER_VALUES / 32; index++) {
      const word = this.view.getInt32(start + 4 * index, true);
      if (word === 0) continue;
      sink.addWord(first + 32 * index, word);
      found += bitCount(word);
    }
    return found;
  }

  private add(start: number, length: number, sink: BitmapSink): void {
    this.advance(start, length);
    sink.addRange(start, start + length);
  }

  private advance(start: number, length: number): void {
    if (start < this.lastEnd) throw outOfOrder();
    this.lastEnd = start + length;
  }

  /** Passes over `length` bytes and returns where they start. */
  private take(length: number): number {
    const start = this.position;
    if (!(start >= 0 && start + length <= this.view.byteLength)) throw corrupt("A Roaring bitmap is cut short.");
    this.position += length;
    return start;
  }
}

function outOfOrder(): Error {
  return corrupt("The values of a Roaring bitmap are out of order.");
}

function bitCount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Takes a bitmap's values, in ascending order. */
interface BitmapSink {
  addRange(start: number, end: number): void;
  /** The set bits of `word`, counted from `first`, which is a multiple of 32. */
  addWord(first: number, word: number): void;
}

class RunSink extends RowSelectionBuilder implements BitmapSink {
  addWord(first: number, word: number): void {
    for (let rest = word; rest !== 0; ) {
      const lowestBit = rest & -rest;
      // Adding the lowest bit carries through its run of ones, to the first zero above them.
      const carried = (rest + lowestBit) | 0;
      const end = carried === 0 ? 32 : 31 - Math.clz32(carried & -carried);
      this.addRange(first + 31 - Math.clz32(lowestBit), first + end);
      rest &= carried;
    }
  }
}

class BitSink implements BitmapSink {
  constructor(private readonly words: Int32Array) {}

  addRange(start: number, end: number): void {
    for (let first = start - (start % 32); first < end; first += 32) {
      const fromStart = -1 << Math.max(0, start - first);
      const beforeEnd = -1 >>> Math.max(0, first + 32 - end);
      this.addWord(first, fromStart & beforeEnd);
    }
  }

  addWord(first: number, word: number): void {
    if (first >= 32 * this.words.length) throw corrupt("A Roaring bitmap holds a row beyond the last.");
    this.words[first >>> 5] |= word;
  }
}
