import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { onAbort } from "../src/abort.ts";

test("many who listen to a signal are one listener, and are called in order unless they have left", async () => {
  const controller = new AbortController();
  const heard = [];
  const listen = (name) => onAbort(controller.signal, ({ code }) => heard.push(`${name} ${code}`));
  const listenerCount = () => getEventListeners(controller.signal, "abort").length;
  const early = Array.from({ length: 20 }, () => listen("early"));
  expect(listenerCount()).toBe(1);
  for (const listening of early) listening[Symbol.dispose]();
  expect(listenerCount()).toBe(0);

  const [, gone] = ["first", "gone", "second"].map(listen);
  gone[Symbol.dispose]();
  early[0][Symbol.dispose]();
  controller.abort();
  listen("late");
  await Promise.resolve();
  expect(heard).toEqual(["first ABORTED", "second ABORTED", "late ABORTED"]);
});
