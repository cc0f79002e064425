import { createRequire } from "node:module";
import { messageOf } from "@paimon-scan/base/errors";
import { type Decompressor, damaged, fromAttempt, OVERFLOW } from "./decompressor.ts";

interface NativeContext {
  decompress(output: Uint8Array, input: Uint8Array): number;
  decompressStream(output: Uint8Array, input: Uint8Array): [hint: number, written: number, read: number];
  setParameter(parameter: number, value: number): void;
  reset(directive: number): void;
}

interface NativeBinding {
  DCtx: new () => NativeContext;
  CCtx: new () => { compress: Compress };
}

/** Returns the size of the frame. The output must have `compressedBound` bytes. */
export type Compress = (output: Uint8Array, input: Uint8Array, level: number) => number;

const RESET_SESSION = 1;
/** `ZSTD_d_stableOutBuffer`: a stream writes straight to the output, not through a window of its own. */
const STABLE_OUTPUT = 1001;
const FRAME_MAGIC = 0xfd2fb528;
const MAX_BLOCK_BYTES = 128 * 1024;

export async function loadZstd(): Promise<Decompressor> {
  return loadNativeZstd() ?? loadPortableZstd();
}

/** Returns nothing if the optional package is absent or was not built. */
function loadBinding(): NativeBinding | undefined {
  try {
    return createRequire(import.meta.url)("zstd-napi/binding.js");
  } catch {
    return undefined;
  }
}

export function loadNativeZstd(): Decompressor | undefined {
  const binding = loadBinding();
  if (!binding) return undefined;
  const context = new binding.DCtx();
  context.setParameter(STABLE_OUTPUT, 1);
  const whole = fromAttempt("zstd", (input, output) => {
    try {
      return context.decompress(output, input);
    } catch (error) {
      if (messageOf(error).includes("too small")) return OVERFLOW;
      throw damaged("zstd", error);
    }
  });
  function prefix(input: Uint8Array, output: Uint8Array, wanted: number): number {
    const cut = endOfBlocks(input, wanted, output.length);
    if (cut >= input.length) return whole.into(input, output);
    try {
      context.reset(RESET_SESSION);
      return context.decompressStream(output, input.subarray(0, cut))[1];
    } catch {
      // Streams refuse some frames that are sound, such as those with a very large window.
      return whole.into(input, output);
    }
  }
  return { ...whole, prefix, isNative: true };
}

/** Where the blocks end that probably hold the first `wanted` of `size` bytes. Blocks do not state their output size. */
function endOfBlocks(input: Uint8Array, wanted: number, size: number): number {
  const view = new DataView(input.buffer, input.byteOffset, input.length);
  if (input.length < 6 || view.getUint32(0, true) !== FRAME_MAGIC) return input.length;
  const descriptor = input[4];
  const sizeBytes = descriptor >>> 6 === 0 ? 0 : 1 << (descriptor >>> 6);
  const hasWindowByte = (descriptor & 0x20) === 0;
  let at = 5 + [0, 1, 2, 4][descriptor & 3] + (hasWindowByte ? 1 + sizeBytes : Math.max(1, sizeBytes));
  const ends: number[] = [];
  for (let isLast = false; !isLast && at + 4 <= input.length; ) {
    const header = view.getUint32(at, true) & 0xffffff;
    const isRun = ((header >>> 1) & 3) === 1;
    at += 3 + (isRun ? 1 : header >>> 3);
    isLast = (header & 1) === 1;
    ends.push(at);
  }
  // Each block beyond the fewest possible means that some block is short.
  const extraBlocks = Math.max(0, ends.length - Math.ceil(size / MAX_BLOCK_BYTES));
  const blockCount = Math.ceil(wanted / MAX_BLOCK_BYTES) + extraBlocks;
  return blockCount > 0 && blockCount < ends.length ? ends[blockCount - 1] : input.length;
}

/** The portable package allocates whatever size the first frame claims, unchecked. This empty frame claims none. */
const EMPTY_FRAME = Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 0, 1, 0, 0);

let portable: Promise<typeof import("@bokuweb/zstd-wasm")> | undefined;

function loadPortable(): NonNullable<typeof portable> {
  portable ??= import("@bokuweb/zstd-wasm").then((module) => module.init().then(() => module));
  return portable;
}

export async function loadPortableZstd(): Promise<Decompressor> {
  const { decompress } = await loadPortable();
  return fromAttempt("zstd", (input, output) => {
    try {
      const bytes = decompress(Buffer.concat([EMPTY_FRAME, input]), { defaultHeapSize: output.length });
      output.set(bytes);
      return bytes.length;
    } catch (error) {
      if (messageOf(error).endsWith("code -70")) return OVERFLOW;
      throw damaged("zstd");
    }
  });
}

export function compressedBound(size: number): number {
  return size + (size >>> 8) + 128;
}

export async function loadZstdCompressor(): Promise<Compress> {
  const binding = loadBinding();
  if (binding) {
    const context = new binding.CCtx();
    return (output, input, level) => context.compress(output, input, level);
  }
  const { compress } = await loadPortable();
  return (output, input, level) => {
    const frame = compress(input, level);
    output.set(frame);
    return frame.length;
  };
}
