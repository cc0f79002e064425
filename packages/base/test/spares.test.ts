import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Spares } from "../src/spares.ts";

const KIB = 1024;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function sparesOf(limitKib: number, ...sizesKib: number[]) {
  const spares = Object.assign(new Spares(), { limitBytes: limitKib * KIB });
  const buffers = sizesKib.map((size) => new Uint8Array(size * KIB).fill(7).buffer);
  spares.keep(buffers);
  return { spares, buffers };
}

test("a spare serves one request of about its size, and shows nothing beyond it", () => {
  const { spares, buffers } = sparesOf(1000, 100);
  for (const length of [100 * KIB + 1, 80 * KIB - 1]) expect(spares.allocate(length).buffer.byteLength).toBe(length);
  const bytes = spares.allocate(80 * KIB);
  expect(bytes.buffer === buffers[0]).toBe(true);
  expect(bytes.length).toBe(80 * KIB);
  expect(new Set(new Uint8Array(bytes.buffer, bytes.length))).toEqual(new Set([0]));
  expect(spares.heldBytes).toBe(0);
  expect(spares.allocate(80 * KIB).buffer === buffers[0]).toBe(false);
});

test("the oldest spares are freed to stay within the limit, and none goes for a buffer that is of no use", () => {
  const { spares, buffers } = sparesOf(250, 100, 101, 102, 251, 1);
  expect(spares.heldBytes).toBe(203 * KIB);
  expect(buffers.slice(0, 3).map((buffer) => buffer.byteLength / KIB)).toEqual([0, 101, 102]);
});

test("spares are freed once none has come for 10 s", () => {
  const { spares, buffers } = sparesOf(1000, 100);
  for (let round = 0; round < 2; round++) {
    vi.advanceTimersByTime(9999);
    spares.keep([new ArrayBuffer(50 * KIB)]);
    vi.advanceTimersByTime(9999);
    expect(spares.heldBytes).toBe((round === 0 ? 150 : 50) * KIB);
    vi.advanceTimersByTime(1);
    expect(spares.heldBytes).toBe(0);
  }
  expect(buffers[0].byteLength).toBe(0);
});

test("a view of a reclaimed buffer is empty, and does not show what is written next", () => {
  const { spares } = sparesOf(1000);
  const view = new Uint8Array(100 * KIB).fill(7);
  spares.reclaim([view.buffer]);
  expect(view.length).toBe(0);
  expect(spares.allocate(100 * KIB)[0]).toBe(7);
});
