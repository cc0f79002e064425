import { mapped } from "@paimon-scan/base/arrays";
import { type ByteRange, endOf } from "@paimon-scan/storage/byte-source";
import { between, totalLength } from "./ranges.ts";

/** How ranges become requests. */
export interface RequestShape {
  /** The largest gap that is fetched to save a request. */
  holeBytes: number;
  /** If set, only the smallest gaps are bridged, up to this share of the wanted bytes. */
  holeShare: number | undefined;
  /** Ranges are joined up to this size. */
  joinBytes: number;
  /** A longer range is cut. It is at least `joinBytes`: a read across a cut may cost a copy. */
  cutBytes: number;
}

/** One request. */
export interface Piece extends ByteRange {
  /** The bytes that were asked for, without the gaps: sorted and disjoint. */
  wanted: ByteRange[];
  /** The position, in the caller's list, of the first range that it serves. */
  rank: number;
}

type Ranked = ByteRange & { rank: number };

/** Gaps of this total are bridged whatever their share, since they cost less than one more request. */
const FREE_HOLE_BYTES = 16 * 1024;

/** Disjoint requests that cover `ranges`, in the order in which the ranges were given. */
export function coalesce(ranges: readonly ByteRange[], shape: RequestShape): Piece[] {
  const parts = disjointParts(ranges);
  const holeBytes = affordableHole(parts, shape);
  const pieces: Piece[] = [];
  for (const part of parts) {
    const cuts = Math.ceil(part.length / shape.cutBytes);
    const step = Math.ceil(part.length / cuts);
    for (let offset = part.offset; offset < endOf(part); offset += step) {
      const range = between(offset, Math.min(offset + step, endOf(part)));
      const last = pieces.at(-1);
      if (last && offset - endOf(last) <= holeBytes && endOf(range) - last.offset <= shape.joinBytes) {
        extend(last, range, part.rank);
      } else {
        pieces.push({ offset, length: range.length, wanted: [range], rank: part.rank });
      }
    }
  }
  return pieces.sort((a, b) => a.rank - b.rank);
}

function extend(piece: Piece, range: ByteRange, rank: number): void {
  if (endOf(piece) === range.offset) piece.wanted[piece.wanted.length - 1].length += range.length;
  else piece.wanted.push(range);
  piece.length = endOf(range) - piece.offset;
  piece.rank = Math.min(piece.rank, rank);
}

/** Sorts, and merges ranges that overlap. Ranges that only touch stay apart: that is the best place to cut. */
function disjointParts(ranges: readonly ByteRange[]): Ranked[] {
  const sorted = mapped(ranges, ({ offset, length }, rank) => ({ offset, length, rank }));
  sorted.sort((a, b) => a.offset - b.offset);
  const parts: Ranked[] = [];
  for (const range of sorted) {
    if (range.length === 0) continue;
    const last = parts.at(-1);
    if (last && range.offset < endOf(last)) {
      last.length = Math.max(last.length, endOf(range) - last.offset);
      last.rank = Math.min(last.rank, range.rank);
    } else {
      parts.push(range);
    }
  }
  return parts;
}

function affordableHole(parts: readonly ByteRange[], { holeBytes, holeShare }: RequestShape): number {
  if (holeShare === undefined) return holeBytes;
  const gaps = parts.slice(1).map((part, i) => part.offset - endOf(parts[i]));
  let allowance = Math.max(totalLength(parts) * holeShare, FREE_HOLE_BYTES);
  for (const gap of gaps.sort((a, b) => a - b)) {
    allowance -= gap;
    if (allowance < 0) return Math.min(holeBytes, gap - 1);
  }
  return holeBytes;
}
