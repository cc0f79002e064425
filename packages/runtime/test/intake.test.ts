import { ballast } from "@paimon-scan/base/ballast";
import { afterEach, expect, test, vi } from "vitest";
import { Intake } from "../src/pool/intake.ts";

const MIB = 1024 * 1024;
const LIMIT = 512 * MIB;
/** It counts as its whole buffer. */
const PART = new Uint8Array(16 * MIB).subarray(0, 15 * MIB);

vi.useFakeTimers();
afterEach(() => ballast.clear());

/** The ballast in MiB after each of some batches of 16 MiB and 1,000 rows. */
function levels(intake: Intake, count: number, isAwaited = true): number[] {
  return Array.from({ length: count }, () => {
    intake.receive({ value: { parts: [PART] }, rowCount: 1000 }, isAwaited);
    return intake.ballast.heldBytes / MIB;
  });
}

test("a small scan starts no collection", () => {
  expect(levels(new Intake(true, 3000, LIMIT), 3)).toEqual([0, 0, 0]);
  expect(levels(new Intake(false, 0, LIMIT), 2)).toEqual([0, 0]);
});

test("a result that is kept is made room for once, until its scan ends", () => {
  const intake = new Intake(true, 5000, LIMIT);
  expect(levels(intake, 5)).toEqual([128, 112, 96, 80, 64]);
  expect(ballast.heldBytes).toBe(0);
  intake.close();
  expect(intake.ballast.heldBytes).toBe(0);
});

test("batches that may be dropped share a part of the memory limit", () => {
  const [one, other] = [new Intake(false, 1e6, LIMIT / 4), new Intake(false, 1e6, LIMIT / 4)];
  expect([...levels(one, 3), ...levels(other, 3)]).toEqual([0, 48, 32, 16, 0, 48]);
});

test.each([
  [1, true, 192],
  [1, false, 48],
  [100, true, 128],
  [900, true, 0],
])("with a batch every %i ms (awaited: %s), %i MiB may wait for the collector", (millis, isAwaited, mebibytes) => {
  const intake = new Intake(false, 1e6, LIMIT);
  levels(intake, 1, isAwaited);
  vi.advanceTimersByTime(millis);
  expect(levels(intake, 1, isAwaited)).toEqual([mebibytes]);
});

test("a scan of unknown size is taken to go on as it began", () => {
  expect(levels(new Intake(true, 0, LIMIT), 4)).toEqual([0, 0, 96, 80]);
});
