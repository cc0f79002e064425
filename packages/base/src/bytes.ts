import { MessageChannel, type MessagePort } from "node:worker_threads";
import { IS_NODE } from "./realm.ts";

/** Memory that is not cleared and belongs to no pool, so it can be transferred. The caller must overwrite all of it. */
export function allocateBytes(length: number): Uint8Array {
  return new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length);
}

/** `target.set(source, offset)`, which V8 does a byte at a time when shared memory is misaligned. Only Node's `fill` is faster. */
export function copyBytes(source: Uint8Array, target: Uint8Array, offset: number): void {
  if (source.length === 0) return;
  if (!IS_NODE) target.set(source, offset);
  else Buffer.from(target.buffer, target.byteOffset + offset, source.length).fill(source);
}

export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

export function sizeOf(buffers: readonly ArrayBuffer[]): number {
  return buffers.reduce((total, buffer) => total + buffer.byteLength, 0);
}

let closedPort: MessagePort | undefined;

/** Frees the buffers now, by sending them nowhere. */
export function detach(buffers: readonly ArrayBuffer[]): void {
  if (buffers.length === 0) return;
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(null, buffers);
}
