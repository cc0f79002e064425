import { gzipSync } from "node:zlib";
import { allocateBytes } from "@paimon-scan/base/bytes";
import { spares } from "@paimon-scan/base/spares";
import type { EncoderContext } from "./encoded.ts";

// A gzip file is any number of members, one after the other, so each worker makes its own. Not by zlib's asynchronous
// calls, which would take the threads that the whole process reads its files with.

/** Compressed in about two milliseconds. */
const MEMBER_BYTES = 96 * 1024;
const LEVEL = 4;

/** The parts, as members in one buffer of their own. */
export async function gzipped(
  parts: readonly Uint8Array[],
  { pause, lends }: EncoderContext = {},
): Promise<Uint8Array> {
  const members: Buffer[] = [];
  for (const slice of slicesOf(parts)) {
    await pause?.();
    members.push(gzipSync(slice, { level: LEVEL, chunkSize: slice.length + 128 }));
  }
  const size = members.reduce((total, member) => total + member.length, 0);
  const whole = lends ? spares.allocate(size) : allocateBytes(size);
  members.reduce((at, member) => at + member.copy(whole, at), 0);
  return whole;
}

/** Short parts are joined, as each member costs twenty bytes and starts with no history. */
function* slicesOf(parts: readonly Uint8Array[]): Generator<Uint8Array> {
  let held: Uint8Array[] = [];
  let room = MEMBER_BYTES;
  const release = (): Uint8Array => (held.length === 1 ? held[0] : Buffer.concat(held));
  for (let part of parts) {
    while (part.length > room) {
      held.push(part.subarray(0, room));
      part = part.subarray(room);
      yield release();
      [held, room] = [[], MEMBER_BYTES];
    }
    held.push(part);
    room -= part.length;
  }
  yield release();
}
