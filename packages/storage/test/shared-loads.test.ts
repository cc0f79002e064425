import { expect, it } from "vitest";
import { type Load, SharedLoads } from "../src/shared-loads.ts";

it.each(["fails", "is left"])("a load that %s ends those that only it was waiting for", async (ending) => {
  const loads = new SharedLoads<string, unknown>();
  const signals: Record<string, AbortSignal> = {};
  const silent = (key: string, signal?: AbortSignal) =>
    loads.join(key, signal, (own) => {
      signals[key] = own;
      return new Promise(() => {});
    });
  const outer: Load<unknown> = (signal) =>
    Promise.all([silent("own", signal), silent("shared", signal), ending === "fails" && Promise.reject("lost")]);
  const caller = new AbortController();
  const waiting = loads.join("outer", caller.signal, outer);
  void silent("shared");
  if (ending === "is left") caller.abort();
  await expect(waiting).rejects.toEqual(ending === "fails" ? "lost" : expect.objectContaining({ code: "ABORTED" }));
  expect([signals.own.aborted, signals.shared.aborted]).toEqual([true, false]);
  expect(["outer", "own", "shared"].map((key) => loads.has(key))).toEqual([false, false, false]);
  expect(await loads.join("own", undefined, async () => "anew")).toBe("anew");
});
