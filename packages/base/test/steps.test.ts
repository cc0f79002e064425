import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce, filterInSteps, mapInSteps, STEP_ITEMS, SteppedMemo, sortInSteps } from "../src/steps.ts";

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

test("callers of a memo share its steps, and a failure reaches each of them and is not kept", () => {
  const [memo, key] = [new SteppedMemo(), {}];
  let [starts, fails] = [0, true];
  function* compute() {
    starts++;
    yield;
    yield;
    if (fails) throw new Error("failed");
    return starts;
  }
  const begin = () => [memo.get(key, compute), memo.get(key, compute)].filter((steps) => !steps.next().done);
  for (const steps of begin()) expect(() => atOnce(steps)).toThrow("failed");
  [starts, fails] = [0, false];
  expect(begin().map(atOnce)).toEqual([1, 1]);
  expect(memo.get(key, compute).next()).toEqual({ done: true, value: 1 });
});
