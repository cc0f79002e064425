import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { settingsOf } from "../../storage/test/support/backends.ts";
import type { Engine } from "../src/engine/engine.ts";
import { BlobHandles } from "../src/results/blob-handles.ts";

const CHUNK_BYTES = 2 * 1024 * 1024;
const CHUNKS = 40;

/** Streams a blob whose chunks each begin with their number, and gives the most that were fetched ahead. */
async function mostAhead(slowSide: "store" | "consumer"): Promise<number> {
  const waiting: (() => void)[] = [];
  let [asked, taken, most] = [0, 0, 0];
  async function readInto(_path: string, offset: number, target: Uint8Array): Promise<void> {
    most = Math.max(most, ++asked - taken);
    if (slowSide === "store") await new Promise<void>((resolve) => waiting.push(resolve));
    target[0] = offset / CHUNK_BYTES;
  }
  const run = async (_signals: unknown, work: () => Promise<unknown>) => work();
  const engine = { run, stores: { router: { backend: () => ({ readInto }) } } } as unknown as Engine;
  const handles = new BlobHandles(engine, settingsOf(), { location: "s3://bucket", isKeyed: false });
  const place = { path: "s3://bucket/large.blob", offset: 0, length: CHUNKS * CHUNK_BYTES, record: undefined };
  const chunks = handles.chunksOf(place, undefined);
  for (; taken < CHUNKS; taken++) {
    const next = chunks.next();
    await setImmediate();
    waiting.shift()?.();
    expect((await next).value[0]).toBe(taken);
  }
  expect((await chunks.next()).done).toBe(true);
  return most;
}

test("a remote blob's stream fetches further ahead only while its consumer has to wait", async () => {
  expect([await mostAhead("consumer"), await mostAhead("store")]).toEqual([5, 16]);
});
