// Just enough of a Parquet writer to make files that no real writer would.

import { varint } from "./varint.ts";

type Item = boolean | number | bigint | string | Uint8Array | Struct;

/** A Thrift struct by field ID. A number is an i32, a bigint an i64, and an array a list. Booleans come only in lists. */
export interface Struct {
  [id: number]: Item | Item[];
}

function field(value: Struct[number]): [type: number, bytes: number[]] {
  if (typeof value === "boolean") return [1, [value ? 1 : 2]];
  if (typeof value === "number") return [5, varint(BigInt(value) * 2n)];
  if (typeof value === "bigint") return [6, varint(value * 2n)];
  if (typeof value === "string" || value instanceof Uint8Array) {
    return [8, [...varint(BigInt(value.length)), ...Buffer.from(value)]];
  }
  if (!Array.isArray(value)) return [12, thrift(value)];
  const items = value.map(field);
  return [9, [0xf0 | items[0][0], ...varint(BigInt(items.length)), ...items.flatMap(([, bytes]) => bytes)]];
}

export function thrift(struct: Struct): number[] {
  const fields = Object.entries(struct).flatMap(([id, value]) => {
    const [type, bytes] = field(value);
    return [type, Number(id) * 2, ...bytes];
  });
  return [...fields, 0];
}

export interface OnePage {
  /** The schema's elements below the root. The default is an optional INT32. */
  schema?: Struct[];
  rowCount: number;
  body: number[];
  /** Overrides of the page header, of its data page header, and of the chunk's metadata. */
  header?: Struct;
  details?: Struct;
  chunk?: Struct;
}

export const OPTIONAL_INT32: Struct = { 1: 1, 3: 1, 4: "x" };

/** A file of one uncompressed v1 page of PLAIN values. */
export function onePageFile({ schema = [OPTIONAL_INT32], rowCount, body, header, details, chunk }: OnePage): Buffer {
  const dataHeader = { 1: rowCount, 2: 0, 3: 3, 4: 3, ...details };
  const page = [...thrift({ 1: 0, 2: body.length, 3: body.length, 5: dataHeader, ...header }), ...body];
  const [rows, size] = [BigInt(rowCount), BigInt(page.length)];
  const meta = { 1: 1, 4: 0, 5: rows, 6: size, 7: size, 9: 4n, ...chunk };
  return fileOf(page, { 2: [{ 4: "root", 5: 1 }, ...schema], 3: rows, 4: [{ 1: [{ 3: meta }], 3: rows }] });
}

function fileOf(body: number[], metadata: Struct): Buffer {
  const footer = thrift(metadata);
  const length = Buffer.from(Uint32Array.of(footer.length).buffer);
  return Buffer.concat([Buffer.from("PAR1"), Buffer.from(body), Buffer.from(footer), length, Buffer.from("PAR1")]);
}

type Change = (ofPages: number[]) => number[];

/** How a file's metadata departs from the truth. */
export interface Flaws {
  createdBy?: string;
  hasOrders?: boolean;
  hasHistograms?: boolean;
  firstRows?: Change;
  sizes?: Change;
  mins?: Change;
  maxes?: Change;
  nullCounts?: Change;
  statistics?: Struct;
  columnChunk?: Struct;
  /** Bytes to store in place of an index. */
  offsetIndex?: number[];
  columnIndex?: number[];
  bloomFilter?: number[];
  /** The size that the header states of an empty bloom filter of 32 bytes. */
  bloomBytes?: number;
}

/** Too many to come with the footer. */
export const [PAGE_COUNT, PAGE_ROWS] = [5, 4000];

export const int32 = (value: number) => new Uint8Array(Int32Array.of(value).buffer);

/** A file of one optional INT32 chunk with a page index, in which each row holds its own number. */
export function indexedFile(flaws: Flaws): Buffer {
  const stated = (name: keyof Flaws, truth: number[]) => (flaws[name] as Change | undefined)?.(truth) ?? truth;
  const starts = Array.from({ length: PAGE_COUNT }, (_, page) => page * PAGE_ROWS);
  const levels = [...varint(2 * PAGE_ROWS), 1];
  const pages = starts.map((start) => {
    const values = new Uint8Array(Int32Array.from({ length: PAGE_ROWS }, (_, i) => start + i).buffer);
    const body = [...int32(levels.length), ...levels, ...values];
    return [...thrift({ 1: 0, 2: body.length, 3: body.length, 5: { 1: PAGE_ROWS, 2: 0, 3: 3, 4: 3 } }), ...body];
  });
  const sizes = stated(
    "sizes",
    pages.map((page) => page.length),
  );
  const locations = stated("firstRows", starts).map((row, i) => ({
    1: BigInt(4 + i * pages[0].length),
    2: sizes[i],
    3: BigInt(row),
  }));
  const bounds = {
    1: starts.map(() => false),
    2: stated("mins", starts).map(int32),
    3: stated(
      "maxes",
      starts.map((start) => start + PAGE_ROWS - 1),
    ).map(int32),
    4: 0,
    5: stated(
      "nullCounts",
      starts.map(() => 0),
    ).map(BigInt),
    ...(flaws.hasHistograms && { 7: starts.flatMap(() => [0n, BigInt(PAGE_ROWS)]) }),
  };
  const body = pages.flat();
  const [rows, size] = [BigInt(PAGE_COUNT * PAGE_ROWS), BigInt(body.length)];
  const append = (bytes: number[], id: number): Struct => ({
    [id]: BigInt(4 + body.push(...bytes) - bytes.length),
    [id + 1]: bytes.length,
  });
  const kinds = { 2: { 1: {} }, 3: { 1: {} }, 4: { 1: {} } };
  const bloomFilter = flaws.bloomBytes
    ? [...thrift({ 1: flaws.bloomBytes, ...kinds }), ...Array(32).fill(0)]
    : flaws.bloomFilter;
  const statistics = { 3: 0n, 5: int32(Number(rows) - 1), 6: int32(0), ...flaws.statistics };
  const chunk = {
    3: { 1: 1, 4: 0, 5: rows, 6: size, 7: size, 9: 4n, 12: statistics, ...(bloomFilter && append(bloomFilter, 14)) },
    ...append(flaws.offsetIndex ?? thrift({ 1: locations }), 4),
    ...append(flaws.columnIndex ?? thrift(bounds), 6),
    ...flaws.columnChunk,
  };
  return fileOf(body, {
    2: [{ 4: "root", 5: 1 }, OPTIONAL_INT32],
    3: rows,
    4: [{ 1: [chunk], 3: rows }],
    6: flaws.createdBy ?? "some writer",
    ...(flaws.hasOrders !== false && { 7: [{ 1: {} }] }),
  });
}
