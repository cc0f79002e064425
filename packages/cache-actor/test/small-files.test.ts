import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../../../test/support/eventually.ts";
import type { Metrics } from "../../base/src/metrics.ts";
import { settingsOf } from "../../storage/test/support/backends.ts";
import { contentOf, scratchFolder } from "../../storage/test/support/test-files.ts";
import { ActorClient, type Session } from "../src/actor/actor-client.ts";
import { bundleActor, hostOf, NOTHING_LEFT } from "./support/actor-thread.ts";

const entry = bundleActor();
const folder = scratchFolder();
/** Three bundles, with an empty file and a large one among them. */
const files = Array.from({ length: 150 }, (_, i) => {
  const size = i === 70 ? 100_000 : ((i + 4) % 9) * 777;
  const path = join(folder, `file-${i}`);
  writeFileSync(path, contentOf(i, 0, size));
  return { path, size, immutable: true };
});

function start(options: Record<string, string> = {}) {
  const host = hostOf(entry, options);
  onTestFinished(() => host.close());
  const metrics: Metrics = {};
  return { host, metrics, session: new ActorClient(() => host.connect()).openSession(settingsOf(options), metrics) };
}

async function secondHalf(session: Session, file: (typeof files)[number]): Promise<Buffer> {
  const source = session.open(file);
  const offset = file.size >> 1;
  try {
    return Buffer.from((await source.read([{ offset, length: file.size - offset }])).views[0]);
  } finally {
    source.close();
  }
}

const isSecondHalf = (bytes: Buffer, i: number): boolean =>
  bytes.equals(contentOf(i, files[i].size >> 1, files[i].size - (files[i].size >> 1)));

test.each([{}, { "read-ahead-cache.memory-limit": "80 kb" }])(
  "bundles hold each file's bytes, with %o",
  async (options) => {
    const { host, session, metrics } = start(options);
    session.expect(files);
    for (const [i, file] of files.entries()) expect(isSecondHalf(await secondHalf(session, file), i)).toBe(true);
    expect(isSecondHalf(await secondHalf(session, files[1]), 1)).toBe(true);
    await session.close();
    // The bundles, the large file and the file that was opened again.
    expect(metrics["read-ahead-cache.read.count"]).toBe(5);
    expect(metrics["read-ahead-cache.io.count"]).toBeGreaterThanOrEqual(files.length + 1);
    expect(await host.stats()).toMatchObject(NOTHING_LEFT);
  },
);

test("a file that is missing or short fails alone, and one that has moved is found", async () => {
  const { session } = start();
  const stated = files.map((file, i) => {
    if (i === 3) return { ...file, path: `${file.path}-gone` };
    if (i === 80) return { ...file, size: file.size + 1 };
    return i === 139 ? { ...file, path: `${file.path}-elsewhere`, fallbackPath: file.path } : file;
  });
  session.expect(stated);
  for (const [i, file] of stated.entries()) {
    const reading = secondHalf(session, file);
    if (i !== 3 && i !== 80) expect(isSecondHalf(await reading, i)).toBe(true);
    else await expect(reading).rejects.toMatchObject({ code: i === 3 ? "NOT_FOUND" : "CORRUPT", file: file.path });
  }
  await session.close();
});

test("a file that is never opened keeps no later bundle's bytes", async () => {
  setFlagsFromString("--expose-gc");
  const { session } = start();
  session.expect(files);
  const memoryOf = async (file: (typeof files)[number]): Promise<WeakRef<object>> =>
    new WeakRef((await session.open(file).read([{ offset: 0, length: file.size }])).views[0].buffer);
  const memories: WeakRef<object>[] = [];
  for (const file of files.slice(1)) memories.push(await memoryOf(file));
  await eventually(() => {
    runInNewContext("gc")();
    expect([memories[0], memories[100]].map((memory) => memory.deref() !== undefined)).toEqual([true, false]);
  });
  await session.close();
});

test("a read reaches no other file's bytes, and none once the session is closed", async () => {
  const { host, session } = start();
  session.expect(files);
  const source = session.open(files[0]);
  await expect(source.read([{ offset: 1, length: source.size }])).rejects.toMatchObject({ code: "CORRUPT" });
  const reading = expect(source.read([{ offset: 0, length: 1 }])).rejects.toMatchObject({ code: "CLOSED" });
  await session.close();
  await reading;
  expect(await host.stats()).toMatchObject(NOTHING_LEFT);
});
