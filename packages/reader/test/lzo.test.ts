import { expect, it } from "vitest";
import { checkDamage, mutationsOf } from "../../../test/support/mutate.ts";
import { decompressLzo } from "../src/codec/lzo.ts";

const END = [0x11, 0, 0];
const codes = (text: string) => [...Buffer.from(text)];

function decompress(input: number[] | Uint8Array, room = 40_000): string {
  const output = new Uint8Array(room);
  return Buffer.from(output.subarray(0, decompressLzo(Uint8Array.from(input), output))).toString();
}

/** "xyz", then 20,000 times "z": the match's length runs over many bytes. */
const LONG = [17 + 3, ...codes("xyz"), 32, ...Array(78).fill(0), 20_000 - 33 - 78 * 255, 0, 0];

it.each([
  ["leading literals", [17 + 5, ...codes("hello"), ...END], "hello"],
  ["a run of literals", [1, ...codes("four"), ...END], "four"],
  [
    "a near match and the literals after it",
    [17 + 2, ...codes("ab"), 0b100_001_01, 0, ...codes("!"), ...END],
    "abababa!",
  ],
  ["a two-byte match after few literals", [17 + 3, ...codes("abc"), 0b0000_10_00, 0, ...END], "abcab"],
  ["two streams", [18, 97, ...END, 18, 98, ...END], "ab"],
  [
    "a far match",
    [...LONG, 0x11, ...Buffer.from(Uint16Array.of((20_003 - 16_384) << 2).buffer), ...END],
    `xy${"z".repeat(20_001)}xyz`,
  ],
  [
    "a three-byte match after many literals",
    [...LONG, 1, ...codes("four"), 0, 0, ...END],
    `xy${"z".repeat(20_001)}fourzzz`,
  ],
])("decodes %s", (_, input, expected) => {
  expect(decompress(input)).toBe(expected);
});

it("refuses input that is cut short, points outside, or overflows", () => {
  expect(() => decompress([17 + 5, ...codes("hello")])).toThrow(/cut short/);
  expect(() => decompress([18, 97, 0b010_001_00, 0, ...END])).toThrow(/before the start/);
  expect(() => decompress([...LONG, ...END], 100)).toThrow(/larger than declared/);
});

it("survives mutations", async () => {
  const damaged = mutationsOf(Uint8Array.from([...LONG, 1, ...codes("four"), 0, 0, ...END]));
  await checkDamage(damaged, 300, (bytes) => decompress(bytes), { code: "CORRUPT" });
});
