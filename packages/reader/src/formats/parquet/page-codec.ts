import { corrupt, ifWellFormed, unsupported } from "@paimon-scan/base/errors";
import { type Codec, type Decompressor, loadCodec } from "../../codec/decompress.ts";
import type { Heap } from "../../kernels/heap.ts";
import { Compression } from "./format.ts";
import type { StoredPage } from "./page-header.ts";
import type { Writer } from "./writer.ts";

/** Decompresses into the heap, about as far as `wanted` if it can stop early. Returns the bytes written. */
type Decompress = (input: Uint8Array, heap: Heap, address: number, size: number, wanted: number) => number;

/** What to do with the pages of a chunk, by what their headers say. */
export interface PageCodec {
  compressed: Decompress;
  uncompressed: Decompress;
}

const CODECS: Partial<Record<Compression, Codec>> = {
  [Compression.Snappy]: "snappy",
  [Compression.Gzip]: "gzip",
  [Compression.Lzo]: "lzo",
  [Compression.Brotli]: "brotli",
  [Compression.HadoopLz4]: "lz4",
  [Compression.Zstd]: "zstd",
  [Compression.Lz4]: "lz4",
};

const loaded: Partial<Record<Compression, Promise<Decompress>>> = {};

export async function loadPageCodec(compression: Compression, writer: Writer): Promise<PageCodec> {
  loaded[compression] ??= decompressorOf(compression);
  const compressed = await loaded[compression];
  return { compressed, uncompressed: writer.compressesEveryPage ? compressed : copyPage };
}

async function decompressorOf(compression: Compression): Promise<Decompress> {
  if (compression === Compression.None) return copyPage;
  const name = CODECS[compression];
  if (!name) throw unsupported(`Parquet compression codec ${compression} is not supported.`);
  const codec = await loadCodec(name);
  if (compression === Compression.HadoopLz4 || compression === Compression.Lzo) return hadoopCodec(codec);
  return (input, heap, address, size, wanted) => {
    const output = heap.view(address, size);
    return wanted < size && codec.prefix ? codec.prefix(input, output, wanted) : codec.into(input, output);
  };
}

/** Writes a page's body to `address`, and returns the bytes written: all, unless fewer are `wanted`. */
export function decompressPage(
  page: StoredPage,
  codec: PageCodec,
  heap: Heap,
  address: number,
  wanted: number,
): number {
  const { header, body } = page;
  const levelBytes = header.definitionBytes + header.repetitionBytes;
  const size = header.decompressedBytes - levelBytes;
  if (levelBytes > 0) heap.write(address, body.subarray(0, levelBytes));
  if (size === 0) return levelBytes;
  const decompress = header.isCompressed ? codec.compressed : codec.uncompressed;
  const written = decompress(
    levelBytes > 0 ? body.subarray(levelBytes) : body,
    heap,
    address + levelBytes,
    size,
    Math.max(1, wanted - levelBytes),
  );
  if (written < size && wanted >= header.decompressedBytes) throw wrongSize();
  return levelBytes + written;
}

function wrongSize(): Error {
  return corrupt("A page does not have the size that its header states.");
}

function copyPage(input: Uint8Array, heap: Heap, address: number, size: number, wanted: number): number {
  if (input.length !== size) throw wrongSize();
  heap.write(address, input.subarray(0, wanted));
  return Math.min(size, wanted);
}

/** Some writers put a raw block under the codec that others use for Hadoop's framing. */
function hadoopCodec(codec: Decompressor): Decompress {
  return (input, heap, address, size) =>
    ifWellFormed(() => readHadoopFrames(codec, input, heap, address, size)) ??
    codec.into(input, heap.view(address, size));
}

/** A frame is its decompressed size, then blocks that each start with their compressed size. */
function readHadoopFrames(codec: Decompressor, input: Uint8Array, heap: Heap, address: number, size: number): number {
  const view = new DataView(input.buffer, input.byteOffset, input.length);
  let at = 0;
  const nextSize = (limit: number): number => {
    if (at + 4 > input.length || view.getUint32(at) > limit) throw wrongSize();
    at += 4;
    return view.getUint32(at - 4);
  };
  let written = 0;
  while (written < size) {
    for (const frameEnd = written + nextSize(size - written); written < frameEnd; ) {
      const blockBytes = nextSize(input.length - at - 4);
      written += codec.into(input.subarray(at, at + blockBytes), heap.view(address + written, frameEnd - written));
      at += blockBytes;
    }
  }
  return written;
}
