import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce, filterInSteps, mapInSteps, STEP_ITEMS, sortInSteps } from "../src/steps.ts";

const lists = fc
  .record({
    length: fc.oneof(fc.nat(5 * STEP_ITEMS), fc.constantFrom(STEP_ITEMS, STEP_ITEMS + 1, 2 * STEP_ITEMS)),
    stride: fc.constantFrom(0, 1, -1, 7919),
    range: fc.constantFrom(3, 1000, 1e9),
  })
  .map(({ length, stride, range }) => Array.from({ length }, (_, i) => ({ i, key: (i * stride) % range })));
const byKey = (a, b) => a.key - b.key;

test("steps give what the array's own methods give", () => {
  const numbers = (items) => items.map(({ i }) => i).join();
  const check = (items) => {
    expect(numbers(atOnce(sortInSteps(items, byKey)))).toBe(numbers(items.toSorted(byKey)));
    expect(numbers(atOnce(mapInSteps(items, (_, i) => items[i])))).toBe(numbers(items));
    expect(numbers(atOnce(filterInSteps(items, ({ key }) => key % 2)))).toBe(
      numbers(items.filter(({ key }) => key % 2)),
    );
  };
  fc.assert(fc.property(lists, check), { seed: 1, numRuns: 60 });
});

test("a step of a sort makes a bounded number of comparisons", () => {
  let comparisons = 0;
  const items = Array.from({ length: 100_000 }, (_, i) => (i * 7919) % 100_003);
  const steps = sortInSteps(items, (a, b) => {
    comparisons++;
    return a - b;
  });
  let most = 0;
  for (let done = false; !done; comparisons = 0) {
    done = steps.next().done;
    most = Math.max(most, comparisons);
  }
  expect(most).toBeLessThan(20 * STEP_ITEMS);
});
