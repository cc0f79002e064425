import { expect, onTestFinished, test, vi } from "vitest";
import { pause } from "../src/pacing.ts";

test("work that overruns its slice goes on once before those that wait, and then takes its turn", async () => {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => void vi.restoreAllMocks());
  let log = "";
  const work = async (name: string, slices: number) => {
    for (let i = 0; i < slices; i++) {
      await pause();
      log += name;
      now += 100;
    }
  };
  await Promise.all([work("a", 2), work("L", 5), work("b", 1), work("c", 2)]);
  expect(log).toBe("aaLLbccLLL");
});
