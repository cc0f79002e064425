import { corrupt } from "@paimon-scan/base/errors";
import { judge } from "../predicate/judge.ts";
import { testScalar } from "../predicate/meaning.ts";
import type { Leaf } from "../predicate/predicate.ts";
import { RowSelectionBuilder } from "../selection/row-selection.ts";
import type { Scalar } from "../types/scalar.ts";
import type { IndexCursor } from "./cursor.ts";
import { keyReader, type ReadKey } from "./keys.ts";
import { RowBits } from "./row-bits.ts";
import { type Interval, Slices } from "./slices.ts";

/** Consecutive keys of the dictionary. The first stands in the chunk's header, the others from `keysAt`. */
interface Chunk {
  firstKey: Scalar;
  firstCode: number;
  otherKeys: number;
  keysAt: number;
}

/** A sorted dictionary of the keys, then each row's position in it as bit slices. */
export function searchRangeBitmap(cursor: IndexCursor, leaf: Leaf, rowCount: number): RowBits | undefined {
  const readKey = keyReader(leaf.field.type);
  const header = readHeader(cursor);
  if (!readKey || !header) return undefined;
  header.expectRowCount(rowCount);
  if (header.count() === 0) return leaf.op === "isNull" ? undefined : new RowBits(rowCount);
  const dictionary = cursor.at(cursor.position);
  // The header ends with the dictionary's length.
  cursor.skip(cursor.at(cursor.position - 4).int());
  const chunks = readChunks(dictionary, readKey, leaf.field.type.kind === "string");
  const slicesHeader = readHeader(cursor);
  if (!chunks || !slicesHeader) return undefined;
  const present = new RowBits(rowCount).addBitmap(cursor);
  if (leaf.op === "isNull") return present.invert();
  const codes = passingCodes(chunks, dictionary, readKey, leaf);
  return codes.length === 0 ? new RowBits(rowCount) : new Slices(present, slicesHeader.byte(), cursor).within(codes);
}

/** Each part starts with its header's length, and each header with a version. Returns nothing for a later version. */
function readHeader(cursor: IndexCursor): IndexCursor | undefined {
  const header = cursor.at(cursor.skip(cursor.int()));
  return header.byte() === 1 ? header : undefined;
}

function readChunks(cursor: IndexCursor, readKey: ReadKey, variableWidth: boolean): Chunk[] | undefined {
  const header = readHeader(cursor);
  if (!header) return undefined;
  const count = header.count();
  cursor.skip(header.int());
  const keysStart = cursor.position + header.int();
  const chunks: Chunk[] = [];
  for (let nextCode = 0; chunks.length < count; ) {
    if (cursor.byte() !== 1) return undefined;
    const firstKey = readKey(cursor);
    const [firstCode, offset, otherKeys, offsetsLength] = [cursor.int(), cursor.int(), cursor.count(), cursor.int()];
    cursor.skip(4);
    if (firstCode < nextCode) throw corrupt("A file index does not number its keys in order.");
    nextCode = firstCode + 1 + otherKeys;
    // Keys of varying width come after a table of their offsets.
    chunks.push({ firstKey, firstCode, otherKeys, keysAt: keysStart + offset + (variableWidth ? offsetsLength : 0) });
  }
  return chunks;
}

function passingCodes(chunks: readonly Chunk[], dictionary: IndexCursor, readKey: ReadKey, leaf: Leaf): Interval[] {
  const codes = new RowSelectionBuilder();
  for (const [i, { firstKey, firstCode, otherKeys, keysAt }] of chunks.entries()) {
    const verdict = judge(leaf, () => ({ rowCount: 1, nullCount: 0, min: firstKey, max: chunks.at(i + 1)?.firstKey }));
    if (verdict === "all") codes.addRange(firstCode, firstCode + otherKeys + 1);
    if (verdict !== "some") continue;
    const keys = dictionary.at(keysAt);
    for (let code = firstCode; code <= firstCode + otherKeys; code++) {
      if (testScalar(leaf, code === firstCode ? firstKey : readKey(keys))) codes.addRange(code, code + 1);
    }
  }
  const { bounds } = codes.build();
  return Array.from({ length: bounds.length / 2 }, (_, i) => ({
    start: BigInt(bounds[2 * i]),
    end: BigInt(bounds[2 * i + 1]),
  }));
}
