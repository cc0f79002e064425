// The `ivf-flat` file of apache/paimon-vector-index, little-endian and with no checksum:
//   header     magic, version, dimension, list count, metric (int32), vector count (int64), flags (int32), 32 zeros
//   centroids  one vector of floats for each list
//   lists      for each: offset (int64), vector count, size of its IDs (int32)
//   a list     first ID (int64), size of its IDs (int32), their differences (varints), the vectors
import { corrupt, hasCode, inFile, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import { METRICS, type Metric } from "@paimon-scan/reader/expression/answer";
import { scoreVectors } from "@paimon-scan/reader/expression/scores";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { Store } from "@paimon-scan/storage/store";
import { Highest } from "./highest.ts";
import type { Page } from "./page-cache.ts";

const MAGIC = 0x4956464c;
const DELTA_IDS = 1;
const ENTRY_BYTES = 16;
const LIST_HEAD_BYTES = 12;
const MAX_VARINT_BYTES = 10;
/** What a job reads at once, which is what a call to a worker is charged. */
export const JOB_BYTES = 4 * 1024 * 1024;

export const HEADER: ByteRange = { offset: 0, length: 64 };

export interface IvfHeader extends Page {
  dimension: number;
  metric: Metric;
  listCount: number;
  vectorCount: number;
  /** Where the centroids and the table of lists lie. */
  directory: ByteRange;
}

export interface IvfList extends ByteRange {
  count: number;
}

export interface IvfDirectory extends Page {
  centroids: Float32Array;
  lists: IvfList[];
}

export function parseHeader(bytes: Buffer): IvfHeader {
  if (bytes.readUInt32LE(0) !== MAGIC) throw corrupt("The file is not an ivf-flat index.");
  const [version, dimension, listCount, code, flags] = [4, 8, 12, 16, 28].map((at) => bytes.readUInt32LE(at));
  if (version !== 1 || flags !== DELTA_IDS) {
    throw unsupported(`Version ${version} of ivf-flat, with the flags ${flags}, is not supported.`);
  }
  if (dimension === 0 || listCount === 0 || code >= METRICS.length || bytes.subarray(32).some(Boolean)) {
    throw corrupt("The index has a damaged header.");
  }
  const directory = { offset: HEADER.length, length: listCount * (4 * dimension + ENTRY_BYTES) };
  checkLimit("vectorDimension", dimension, "The length of the index's vectors");
  checkLimit("centroidBytes", directory.length, "The size of the index's centroids");
  const vectorCount = Number(bytes.readBigUInt64LE(20));
  return { dimension, metric: METRICS[code], listCount, vectorCount, directory, weight: 0 };
}

/** `bytes` start their buffer. */
export function parseDirectory(bytes: Buffer, header: IvfHeader, fileSize: number): IvfDirectory {
  const { dimension, listCount, vectorCount, directory } = header;
  const centroids = new Float32Array(bytes.buffer, 0, listCount * dimension);
  if (centroids.includes(Number.NaN)) throw corrupt("A centroid of the index is not a number.");
  const lists: IvfList[] = [];
  let [end, total] = [directory.offset + directory.length, 0];
  for (let at = centroids.byteLength; at < bytes.length; at += ENTRY_BYTES) {
    const [offset, count, idBytes] = [
      Number(bytes.readBigUInt64LE(at)),
      bytes.readUInt32LE(at + 8),
      bytes.readUInt32LE(at + 12),
    ];
    const length = count === 0 ? 0 : LIST_HEAD_BYTES + idBytes + 4 * dimension * count;
    lists.push({ offset, length, count });
    if (count === 0) continue;
    if (offset < end || offset + length > fileSize || idBytes > count * MAX_VARINT_BYTES) {
      throw corrupt("A list of the index lies outside the file, or over another.");
    }
    checkLimit("vectorListRows", count, "The number of rows in a list of the index");
    [end, total] = [offset + length, total + count];
  }
  if (total !== vectorCount) throw corrupt("The index's lists do not hold the vectors that its header counts.");
  return { centroids, lists, weight: bytes.length + 64 * listCount };
}

/** To score the vectors of some lists, as plain data. */
export interface ListsJob {
  path: string;
  fallbackPath?: string | undefined;
  lists: IvfList[];
  /** IDs count from the first row that the file covers, and stay below this. */
  rowCount: number;
  vector: Float32Array;
  metric: Metric;
  /** How many of the best to return. */
  wanted: number;
}

/** An ID and then its score, for each of the best vectors. */
export async function scoreLists(job: ListsJob, store: Store): Promise<Float64Array> {
  const best = new Highest<number>(job.wanted);
  await Promise.all(job.lists.map((list) => scoreList(list, job, store, best))).catch((error) => {
    throw inFile(error, job.path);
  });
  const entries = best.entries();
  const pairs = new Float64Array(2 * entries.length);
  for (const [i, { item, score }] of entries.entries()) [pairs[2 * i], pairs[2 * i + 1]] = [item, score];
  return pairs;
}

async function scoreList(list: IvfList, job: ListsJob, store: Store, best: Highest<number>): Promise<void> {
  const rowBytes = job.vector.byteLength;
  const headBytes = list.length - list.count * rowBytes;
  const step = Math.floor(JOB_BYTES / rowBytes);
  let ids: Float64Array = new Float64Array(0);
  for (let row = 0; row < list.count; row += step) {
    const scores = new Float64Array(Math.min(step, list.count - row));
    const skipped = row === 0 ? headBytes : 0;
    const bytes = spares.allocate(skipped + scores.length * rowBytes);
    await readIndexInto(store, job, list.offset + headBytes + row * rowBytes - skipped, bytes);
    if (row === 0) ids = parseIds(Buffer.from(bytes.buffer, 0, headBytes), list.count, job.rowCount);
    scoreVectors(bytes.subarray(skipped), job, scores);
    spares.keep([bytes.buffer as ArrayBuffer]);
    for (let i = 0; i < scores.length; i++) best.add(ids[row + i], scores[i]);
  }
}

function parseIds(head: Buffer, count: number, rowCount: number): Float64Array {
  const ids = new Float64Array(count);
  let [id, at, found] = [Number(head.readBigUInt64LE(0)), LIST_HEAD_BYTES, 0];
  for (let scale = 1; at < head.length && found < count; at++) {
    id += (head[at] & 0x7f) * scale;
    scale = head[at] < 0x80 ? 1 : scale * 0x80;
    if (scale === 1) ids[found++] = id;
  }
  const isWhole = found === count && at === head.length && head.readUInt32LE(8) === at - LIST_HEAD_BYTES;
  if (!isWhole) throw corrupt("A list of the index has damaged row IDs.");
  if (!(id < rowCount)) throw corrupt("The index lists a row outside the range that it covers.");
  return ids;
}

async function readIndexInto(
  store: Store,
  { path, fallbackPath }: ListsJob,
  offset: number,
  target: Uint8Array,
): Promise<void> {
  await store.readInto(path, offset, target).catch((error) => {
    if (fallbackPath === undefined || !hasCode(error, "NOT_FOUND")) throw error;
    return store.readInto(fallbackPath, offset, target);
  });
}
