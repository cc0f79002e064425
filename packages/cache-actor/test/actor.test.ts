import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { wrap } from "comlink";
import { afterEach, describe, expect, it } from "vitest";
import { eventually } from "../../../test/support/eventually.ts";
import type { Metrics } from "../../base/src/metrics.ts";
import { endpointOf } from "../../base/src/threads.ts";
import type { Store } from "../../storage/src/store.ts";
import { settingsOf } from "../../storage/test/support/backends.ts";
import { contentOf, scratchFolder } from "../../storage/test/support/test-files.ts";
import { ActorClient } from "../src/actor/actor-client.ts";
import type { ActorHost } from "../src/actor/actor-host.ts";
import type { Mailbox } from "../src/actor/protocol.ts";
import { bundle, bundleActor, hostOf, NOTHING_LEFT } from "./support/actor-thread.ts";

const entry = bundleActor();
const idleProgram = bundle(new URL("./support/idle-program.ts", import.meta.url));
const folder = scratchFolder();
const SIZE = 300_000;
const file = { path: join(folder, "data"), size: SIZE, immutable: true };
const stuckFile = { ...file, path: "stuck://bucket/data" };
writeFileSync(file.path, contentOf(0, 0, SIZE));

const hosts: ActorHost[] = [];
afterEach(() => Promise.all(hosts.splice(0).map((host) => host.close())));

function start(options: Record<string, string> = {}) {
  const signals: (AbortSignal | undefined)[] = [];
  const never = () => new Promise<never>(() => {});
  const readInto: Store["readInto"] = (_path, _offset, _target, signal) => {
    signals.push(signal);
    return never();
  };
  const host = hostOf(entry, options, { stuck: { read: never, size: never, list: never, readInto } });
  hosts.push(host);
  const client = new ActorClient(() => host.connect());
  const metrics: Metrics = {};
  return { host, client, metrics, signals, session: client.openSession(settingsOf(options), metrics) };
}

describe("reads", () => {
  it("serves announced ranges as shared views, and counts only late ones as late", async () => {
    const { host, session, metrics } = start();
    const source = session.open(file);
    const ranges = [0, 100_000, 200_000].map((offset) => ({ offset, length: 1000 }));
    source.prefetch([ranges[0]], "early");
    source.prefetch([ranges[1]], "early");
    source.prefetch(ranges.slice(1), "late");
    const { views } = await source.read([...ranges, { offset: 5, length: 0 }]);
    expect(views).toEqual([...ranges.map(({ offset }) => contentOf(0, offset, 1000)), new Uint8Array(0)]);
    expect(views[0].buffer).toBeInstanceOf(SharedArrayBuffer);
    await session.close();
    expect(metrics).toMatchObject({
      "read-ahead-cache.read.hits": 3,
      "read-ahead-cache.io.bytes": 3000,
      "read-ahead-cache.late.registered-bytes": 1000,
      "read-ahead-cache.late.dropped-bytes": 1000,
      "read-ahead-cache.late.stale-bytes": 0,
    });
    expect(await host.stats()).toMatchObject(NOTHING_LEFT);
  });

  it("counts late ranges as stale once the source or its session is closed", async () => {
    const { session, metrics } = start();
    const source = session.open(file);
    source.prefetch([], "early");
    source.close();
    source.prefetch([{ offset: 0, length: 70 }], "late");
    await session.close();
    expect(metrics["read-ahead-cache.late.stale-bytes"]).toBe(70);
    source.prefetch([{ offset: 0, length: 5 }], "late");
    expect(metrics).toMatchObject({ "read-ahead-cache.late.stale-bytes": 75, "read-ahead-cache.io.count": 0 });
  });

  it("tries the fallback path, and names both when neither exists", async () => {
    const { session } = start();
    const range = [{ offset: 9, length: 4 }];
    const lease = await session.open({ ...file, path: "/absent/a", fallbackPath: file.path }).read(range);
    expect(lease.views[0]).toEqual(contentOf(0, 9, 4));
    await expect(
      session.open({ ...file, path: "/absent/a", fallbackPath: "/absent/b" }).read(range),
    ).rejects.toMatchObject({
      code: "NOT_FOUND",
      message: expect.stringMatching(/absent\/a.*absent\/b/),
    });
  });

  it("calls a short file, or a range outside it, corrupt", async () => {
    const source = start().session.open({ ...file, size: SIZE + 1 });
    for (const offset of [SIZE - 1, SIZE, -1, 0.5, Number.NaN]) {
      await expect(source.read([{ offset, length: 2 }])).rejects.toMatchObject({ code: "CORRUPT", file: file.path });
    }
  });

  it("gives different cache keys to different backends, with no secret in them", () => {
    const { client } = start();
    const keyOf = (id: string, immutable = true) => {
      const settings = settingsOf({ "s3.access-key": id, "s3.secret-key": "hush" });
      return client.openSession(settings, {}).open({ ...file, immutable }).cacheKey;
    };
    expect(keyOf("hush")).toBe(keyOf("hush"));
    expect(keyOf("hush")).not.toBe(keyOf("other"));
    expect(keyOf("hush")).not.toContain("hush");
    expect(keyOf("hush", false)).toBeUndefined();
  });
});

describe("endings", () => {
  it("closing a session rejects its reads and cancels its fetches", async () => {
    const { host, session, signals } = start();
    const read = session.open(stuckFile).read([{ offset: 0, length: 10 }]);
    await eventually(() => expect(signals).toHaveLength(1));
    await Promise.all([expect(read).rejects.toMatchObject({ code: "CLOSED" }), session.close()]);
    await eventually(async () => expect(await host.stats()).toMatchObject(NOTHING_LEFT));
    expect(signals[0]?.aborted).toBe(true);
  });

  it("reclaims the leases of a client whose port closed", async () => {
    const { host, client, session } = start();
    await session.open(file).read([{ offset: 0, length: 10 }]);
    expect(await host.stats()).toMatchObject({ leases: 1, heldBytes: 10 });
    client.close();
    await eventually(async () => expect(await host.stats()).toMatchObject({ ...NOTHING_LEFT, clients: 0 }));
  });

  it("rejects pending reads when the actor dies, and serves the next session", async () => {
    const { host, client, session } = start();
    const read = session.open(stuckFile).read([{ offset: 0, length: 10 }]);
    await Promise.all([expect(read).rejects.toMatchObject({ code: "WORKER_FAILED" }), host.terminate()]);
    await session.close();
    const next = client.openSession(settingsOf(), {});
    expect((await next.open(file).read([{ offset: 3, length: 10 }])).views[0]).toEqual(contentOf(0, 3, 10));
  });

  it("ends on an error of its own, and tells the waiting readers what it was", async () => {
    const { host, session, signals } = start();
    const read = session.open(stuckFile).read([{ offset: 0, length: 10 }]);
    await eventually(() => expect(signals).toHaveLength(1));
    void wrap<Mailbox>(endpointOf(host.connect())).exchange(null as never);
    const message = expect.stringMatching(/crashed.*not iterable/);
    await expect(read).rejects.toMatchObject({ code: "WORKER_FAILED", message });
    await eventually(() => expect(signals[0]?.aborted).toBe(true));
  });

  it("fails, and does not hang, when the actor cannot start", async () => {
    const broken = join(folder, "broken.cjs");
    expect(() => hostOf(pathToFileURL(broken))).toThrow(broken);
    writeFileSync(broken, "syntax error(");
    const host = hostOf(pathToFileURL(broken));
    const session = new ActorClient(host.connect()).openSession(settingsOf(), {});
    await expect(session.open(file).read([{ offset: 0, length: 1 }])).rejects.toMatchObject({ code: "WORKER_FAILED" });
  });

  it("keeps the process alive for a read, and no longer", () => {
    const args = [fileURLToPath(idleProgram), entry.href, file.path];
    expect(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 60_000 })).toBe(`${contentOf(0, 0, 3)}`);
  });
});
