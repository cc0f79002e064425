import { createRequire } from "node:module";
import { crc32 as zlibCrc32 } from "node:zlib";

type Crc32 = (bytes: Uint8Array, previous: number) => number;

/** Loading the native package takes as long as zlib takes over this much, so a thread that checks less does without. */
const MIN_NATIVE_BYTES = 4 * 1024 * 1024;

let fastest: Crc32 | undefined;
let checkedBytes = 0;

/** The CRC-32 of gzip, unsigned. `previous` continues an earlier result. */
export function crc32(bytes: Uint8Array, previous = 0): number {
  if (bytes.length === 0) return previous;
  if (!fastest) {
    checkedBytes += bytes.length;
    if (checkedBytes >= MIN_NATIVE_BYTES) fastest = loadNativeCrc32() ?? zlibCrc32;
  }
  return (fastest ?? zlibCrc32)(bytes, previous);
}

/** Three times as fast as zlib's on x64. Returns nothing if the optional package is absent. */
function loadNativeCrc32(): Crc32 | undefined {
  try {
    return createRequire(import.meta.url)("@node-rs/crc32").crc32;
  } catch {
    return undefined;
  }
}
