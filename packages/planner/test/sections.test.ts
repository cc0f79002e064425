import { atOnce } from "@paimon-scan/base/steps";
import fc from "fast-check";
import { expect, test } from "vitest";
import { byKeyRange, sortedRunsOf } from "../src/keys/sections.ts";

const file = (min, max) => ({ entry: undefined, min: [min], max: [max] });

test("each file joins the first run that ends before it", () => {
  const files = fc.array(fc.tuple(fc.nat(60), fc.nat(15)), { maxLength: 70, size: "max" });
  const check = (ranges) => {
    const section = ranges.map(([min, length]) => file(min, min + length)).sort(byKeyRange);
    const expected = [];
    for (const [position, { min }] of section.entries()) {
      const run = expected.find((run) => section[run.at(-1)].max[0] < min[0]);
      if (run) run.push(position);
      else expected.push([position]);
    }
    expect(atOnce(sortedRunsOf(section))).toEqual(expected);
  };
  fc.assert(fc.property(files, check), { seed: 1, numRuns: 500, examples: [[[]], [[[0, 0]]]] });
});

test("runs are found without comparing every file with every run", () => {
  const count = 4096;
  let reads = 0;
  const get = (key, name) => {
    if (name === "0") reads++;
    return key[name];
  };
  const counted = (key) => new Proxy(key, { get });
  const section = Array.from({ length: count }, (_, i) => ({ min: counted([i]), max: counted([i + count / 2 - 1]) }));
  expect(atOnce(sortedRunsOf(section))).toHaveLength(count / 2);
  expect(reads).toBeLessThan(count * 100);
});
