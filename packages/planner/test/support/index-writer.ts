import { crc32 } from "node:zlib";
import { words, writeRoaring64 } from "../../../../test/support/roaring-writer.ts";

/** Keys in order, each with its rows. Files that real writers made are tested in test/indexes.test.ts. */
export interface IndexContent {
  entries: [key: Buffer, rows: number[]][];
  nulls: number[];
  keysPerBlock: number;
}

type Entry = [key: Buffer, value: Buffer];

export function varints(...values: number[]): Buffer {
  const bytes: number[] = [];
  for (let value of values) {
    for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
    bytes.push(value);
  }
  return Buffer.from(bytes);
}

export function withTrailer(block: Uint8Array, codec = 0): Buffer {
  const covered = Buffer.concat([block, Buffer.of(codec)]);
  return Buffer.concat([covered, words(4, [crc32(covered)])]);
}

function btreeBlock(entries: Entry[]): Buffer {
  const parts = entries.map(([key, value]) => Buffer.concat([varints(key.length), key, varints(value.length), value]));
  if (new Set(parts.map((part) => part.length)).size === 1) {
    return Buffer.concat([...parts, words(4, [parts[0].length]), Buffer.of(0)]);
  }
  const starts = [0];
  for (const part of parts) starts.push(starts[starts.length - 1] + part.length);
  return Buffer.concat([...parts, words(4, [...starts.slice(0, -1), parts.length]), Buffer.of(1)]);
}

function bitmapBlock(entries: Entry[]): Buffer {
  return Buffer.concat([
    varints(entries.length),
    ...entries.flatMap(([key, value]) => [varints(key.length), key, value]),
  ]);
}

class FileWriter {
  private readonly parts: Buffer[] = [];
  private size = 0;

  /** Returns the offset, and the length without the last `uncounted` bytes. */
  append(bytes: Buffer, uncounted = 0): [number, number] {
    this.parts.push(bytes);
    this.size += bytes.length;
    return [this.size - bytes.length, bytes.length - uncounted];
  }

  /** Writes the blocks and then their directory. */
  appendBlocks(entries: Entry[], keysPerBlock: number, encode: (entries: Entry[]) => Buffer, listedKey: 0 | -1) {
    const directory: Entry[] = [];
    for (let i = 0; i < entries.length; i += keysPerBlock) {
      const block = entries.slice(i, i + keysPerBlock);
      directory.push([(block.at(listedKey) as Entry)[0], varints(...this.append(withTrailer(encode(block)), 5))]);
    }
    return this.append(withTrailer(encode(directory)), 5);
  }

  finish(footer: Buffer[]) {
    return Buffer.concat([...this.parts, ...footer]);
  }
}

export function writeBTree({ entries, nulls, keysPerBlock }: IndexContent): Buffer {
  const file = new FileWriter();
  const bitmap = writeRoaring64(nulls);
  const nullRange = nulls.length === 0 ? [0, 0] : file.append(Buffer.concat([bitmap, words(4, [crc32(bitmap)])]), 4);
  const stored = entries.map(([key, rows]): Entry => [key, varints(rows.length, ...rows)]);
  const directory = file.appendBlocks(stored, keysPerBlock, btreeBlock, -1);
  const handles = [directory, nullRange].flatMap(([offset, length]) => [offset, 0, length]);
  return file.finish([Buffer.alloc(20), words(4, [...handles, 1, 0x50425449])]);
}

export function writeBitmapIndex({ entries, nulls, keysPerBlock }: IndexContent): Buffer {
  const file = new FileWriter();
  const stored = entries.map(([key, rows]): Entry => [key, varints(...file.append(writeRoaring64(rows)))]);
  const others = entries.flatMap(([, rows]) => rows).sort((a, b) => a - b);
  const ranges = [nulls, others].map((rows) => file.append(writeRoaring64(rows)));
  ranges.push(file.appendBlocks(stored, keysPerBlock, bitmapBlock, 0));
  const handles = ranges.flatMap(([offset, length]) => [0, offset, length]);
  return file.finish([words(4, [...handles, entries.length, 1, 0x42474958]).swap32()]);
}

export function writeKeySummary({ entries, nulls }: IndexContent): Buffer {
  const keys = [entries.at(0), entries.at(-1)].map((entry) => entry?.[0] ?? Buffer.alloc(0));
  const flags = Buffer.of(nulls.length > 0 ? 1 : 0, 1, entries.length === 0 ? 3 : 0);
  return Buffer.concat([...keys.flatMap((key) => [words(4, [key.length]), key]), flags]);
}
