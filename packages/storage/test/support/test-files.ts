import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

/** A folder that is removed after the test file. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "paimon-scan-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The content of test file number `file`. No stretch of it repeats nearby, so misplaced bytes show. */
export function contentOf(file: number, offset: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  for (let i = 0; i < length; i++) {
    const mixed = Math.imul(offset + i + file * 7919, 0x9e3779b1);
    bytes[i] = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 24;
  }
  return bytes;
}
