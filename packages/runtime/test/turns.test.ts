import { expect, test } from "vitest";
import {
  MAX_SHORT_SLICES,
  MAX_SLICES_IN_A_ROW,
  MAX_STANDING_BACK_MILLIS,
  SLICE_MILLIS,
  Turns,
} from "../src/worker/turns.ts";

const [LONG, SHORT, REMOTE_SHORT] = [
  { isShort: false, remote: false },
  { isShort: true, remote: false },
  { isShort: true, remote: true },
];

/** A worker whose clock only its tasks move. `log` has a task's name for each millisecond that it has worked. */
function worker() {
  let now = 0;
  const due: (() => void)[] = [];
  const alarms: { at: number; ring(): void }[] = [];
  const turns = new Turns({
    now: () => now,
    afterMessages: (callback) => void due.push(callback),
    after: (millis, ring) => void alarms.push({ at: now + millis, ring }),
  });
  const drainMicrotasks = () => new Promise(setImmediate);
  const world = {
    log: "",
    turns,
    now: () => now,
    async work(name: string, millis: number, turn) {
      for (let i = 0; i < millis; i++) {
        const wait = turn.pause();
        if (wait) await wait;
        now++;
        world.log += name;
      }
    },
    start(name: string, millis: number, kind) {
      const turn = turns.join(kind);
      return world.work(name, millis, turn).finally(turn.end);
    },
    /** Turns the event loop. With nothing else to do, it waits for an alarm. */
    async spin(count = Number.POSITIVE_INFINITY) {
      await drainMicrotasks();
      for (let i = 0; i < count && due.length + alarms.length > 0; i++) {
        const alarm = due.length === 0 ? alarms.shift() : undefined;
        now = Math.max(now, alarm?.at ?? 0);
        (alarm?.ring ?? due.shift())?.();
        await drainMicrotasks();
      }
    },
  };
  return world;
}

test("a task works for one slice, and then lets messages in", async () => {
  const world = worker();
  void world.start("a", 9, LONG);
  expect(world.log).toHaveLength(SLICE_MILLIS);
  await world.spin(1);
  expect(world.log).toHaveLength(2 * SLICE_MILLIS);
  await world.spin();
  expect(world.log).toHaveLength(9);
});

test("short tasks go before long ones that came earlier, and each ends before the next goes on", async () => {
  const world = worker();
  void world.start("a", 6, LONG);
  void world.start("b", 3, LONG);
  void world.start("1", 3, SHORT);
  void world.start("2", 3, REMOTE_SHORT);
  await world.spin();
  expect(world.log).toBe("aa111222aaaabbb");
});

test("the thread is kept free while a short task waits for a local file, but not for a server or a consumer", async () => {
  for (const [kind, isIdle, waited] of [
    [SHORT, false, MAX_STANDING_BACK_MILLIS],
    [SHORT, true, 0],
    [REMOTE_SHORT, false, 0],
  ] as const) {
    const world = worker();
    void world.start("a", 4, LONG);
    world.turns.join(kind).setIdle(isIdle);
    await world.spin();
    expect([world.log, world.now()]).toEqual(["aaaa", 4 + waited]);
  }
});

test("long tasks go on as soon as the short one has ended", async () => {
  const world = worker();
  void world.start("a", 4, LONG);
  const short = world.turns.join(SHORT);
  await world.spin(1);
  expect(world.log).toBe("aa");
  short.end();
  await world.spin(1);
  expect([world.log, world.now()]).toEqual(["aaaa", 4]);
});

test("a long task gets its share though short ones never run out", async () => {
  const world = worker();
  void world.start("a", 1000, LONG);
  for (let i = 0; i < 200; i++) void world.start("1", 3, SHORT);
  await world.spin(240);
  const pauses = world.log.split(/a+/).slice(1, -1);
  expect(pauses.length).toBeGreaterThan(10);
  const lengths = pauses.map((pause) => pause.length);
  expect(Math.min(...lengths)).toBe(MAX_STANDING_BACK_MILLIS);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(MAX_STANDING_BACK_MILLIS + SLICE_MILLIS);
});

test("a short task that proves long stops holding up the others", async () => {
  const world = worker();
  void world.start("1", 500, SHORT);
  void world.start("2", 1, SHORT);
  await world.spin();
  expect(world.log.indexOf("2")).toBe(MAX_SHORT_SLICES * SLICE_MILLIS);
});

test("long tasks take turns", async () => {
  const world = worker();
  for (const name of "ab") void world.start(name, 200, LONG);
  await world.spin();
  const stretch = MAX_SLICES_IN_A_ROW * SLICE_MILLIS;
  expect(world.log).toBe(("a".repeat(stretch) + "b".repeat(stretch)).repeat(200 / stretch));
});

test("a task that has ended does no more work, wherever it stood", async () => {
  const world = worker();
  const turn = world.turns.join(LONG);
  const outcomes = Promise.allSettled([world.work("a", 100, turn), world.work("a", 100, turn)]);
  void world.start("b", 3, LONG);
  turn.end();
  await world.spin();
  expect(await outcomes).toMatchObject(Array(2).fill({ reason: { code: "ABORTED" } }));
  expect(world.log).toBe("aabbb");
  expect(turn.pause).toThrow("Nobody waits");
});

test("a lookup goes before small scans that came earlier", async () => {
  const world = worker();
  const tasks = [
    world.start("a", 6, SHORT),
    world.start("b", 4, SHORT),
    world.start("L", 2, { ...SHORT, isLookup: true }),
  ];
  await world.spin();
  await Promise.all(tasks);
  expect(world.log).toBe("aaLLaaaabbbb");
});
