import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { Admission, MIN_PAUSE_MILLIS } from "../src/admission/admission.ts";
import { AdmissionSimulation, type Consumer, type ScanShape, type Step } from "./support/admission-simulation.ts";

const MIB = 1024 * 1024;
const MAX_TURNS = 3000;

const share = fc.record({
  bytes: fc.constantFrom(100, 64 * MIB, 64 * MIB),
  merges: fc.boolean(),
  pieces: fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 4 }),
});
const scanOn = (store: fc.Arbitrary<string>): fc.Arbitrary<ScanShape> =>
  fc.record({
    shares: fc.array(share, { maxLength: 6 }),
    ordered: fc.boolean(),
    isLookup: fc.constantFrom(false, false, false, true),
    limit: fc.option(fc.nat(15), { nil: undefined, freq: 2 }),
    store,
  });
const weighted = (weight: number, kind: Step["kind"]) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), pick: fc.noBias(fc.nat(23)) }),
});
const steps = fc.array(
  fc.oneof(
    weighted(30, "Take"),
    weighted(100, "Deliver"),
    weighted(40, "Complete"),
    weighted(10, "Wait"),
    weighted(1, "Abort"),
    weighted(1, "Fail"),
  ),
  { maxLength: 400, size: "max" },
);
const cacheBytes = fc.constantFrom(1, 200, 1_000_000);

function begin(limitBytes: number, cacheLimit: number, shapes: ScanShape[], played: Step[]) {
  const world = new AdmissionSimulation(limitBytes, cacheLimit);
  for (const shape of shapes) world.open(shape);
  for (const step of played) world.play(step);
  return world;
}

/** Reads the scans to their end, while the other consumers stay as they are. */
function drain(world: AdmissionSimulation, live: Consumer[], eachTurn = () => {}, silentStore?: string) {
  for (let turn = 0; live.some(({ outcome }) => !outcome); turn++) {
    if (turn === MAX_TURNS) throw new Error("A scan with a live consumer does not finish.");
    eachTurn();
    for (const consumer of live) if (!consumer.isWaiting) consumer.take();
    world.turn(silentStore);
  }
}

test("the budget holds, scans with a live consumer finish beside paused ones, and an abort leaves nothing", () => {
  let [suspensions, finished] = [0, 0];
  const property = fc.property(
    fc.constantFrom(1, 60 * MIB, 150 * MIB, 512 * MIB),
    cacheBytes,
    fc.array(scanOn(fc.constantFrom("a", "a", "a", "b")), { minLength: 1, maxLength: 12 }),
    steps,
    fc.nat(2),
    (limitBytes, cacheLimit, shapes, played, everyThird) => {
      const world = begin(limitBytes, cacheLimit, shapes, played);
      drain(
        world,
        world.consumers.filter((_, i) => i % 3 === everyThird),
      );
      drain(
        world,
        world.consumers.filter((_, i) => i % 2 === 0),
      );
      for (const { metrics, outcome } of world.consumers) {
        if (outcome === "done") finished++;
        if (outcome === "done") suspensions += metrics["scan.suspensions"] ?? 0;
      }
      world.finish();
    },
  );
  fc.assert(property, seeded(300));
  expect(Math.min(suspensions, finished)).toBeGreaterThan(50);
});

test("no scan starves, though new scans and lookups never stop coming", () => {
  const shapes = fc.array(scanOn(fc.constantFrom("a", "b")), { minLength: 1, maxLength: 5 });
  const limits = fc.constantFrom(1, 60 * MIB, 150 * MIB);
  const property = fc.property(limits, shapes, shapes, steps, (limitBytes, own, others, played) => {
    const world = begin(limitBytes, 200, own, played);
    const live = [...world.consumers];
    const rivals = [...others, ...others.map((shape) => ({ ...shape, isLookup: true }))].map((s) => world.open(s));
    drain(world, live, () => {
      for (const [i, rival] of rivals.entries()) {
        if (rival.outcome) rivals[i] = world.open(rival.shape);
        if (!rivals[i].isWaiting) rivals[i].take();
      }
    });
    world.finish();
  });
  fc.assert(property, seeded(100));
});

test("scans that are read in step, and fit with one task each, are seldom suspended", () => {
  const PIECES = 60;
  const property = fc.property(fc.integer({ min: 2, max: 6 }), fc.boolean(), fc.nat(100), (count, merges, spare) => {
    const share = { bytes: 64 * MIB, merges, pieces: Array(PIECES).fill(1) };
    const shape = { shares: Array(4).fill(share), ordered: false, isLookup: false, limit: undefined, store: "a" };
    const world = begin((count * (merges ? 60 : 28) + spare) * MIB, 1_000_000, Array(count).fill(shape), []);
    for (let taken = 1; taken <= PIECES; taken++) {
      for (const consumer of world.consumers) {
        for (consumer.take(); consumer.rows.length < taken; ) world.turn();
      }
    }
    for (const { metrics } of world.consumers) expect(metrics["scan.suspensions"] ?? 0).toBeLessThan(PIECES / 5);
    world.finish();
  });
  fc.assert(property, seeded(20));
});

test("scans of a silent store, however many, hold up none of another", () => {
  const shapes = (store: string, minLength: number) =>
    fc.array(scanOn(fc.constant(store)), { minLength, maxLength: 30 });
  const property = fc.property(shapes("silent", 20), shapes("sound", 1), steps, (stuck, healthy, played) => {
    const world = begin(512 * MIB, 1_000_000, stuck, played);
    const keepAsking = () => {
      for (const consumer of world.consumers) if (!consumer.isWaiting) consumer.take();
    };
    keepAsking();
    drain(
      world,
      healthy.slice(0, 3).map((shape) => world.open(shape)),
      keepAsking,
      "silent",
    );
    world.finish();
  });
  fc.assert(property, seeded(30));
});

/** Admission of 80 bytes, of which 70 are for long work. */
function machine() {
  const clock = { now: 0 };
  const admission = new Admission(80, () => clock.now);
  const job = (name: string, isShort = false) => ({ name, isShort, store: "" });
  const ask = (asker, bytes: number) => {
    admission.ask(asker, bytes);
    return admission.next();
  };
  return { clock, admission, job, ask };
}

test("a lookup goes before scans that wait, and a scan with no task before one that reads ahead", () => {
  const { admission, job, ask } = machine();
  const [first, second, lookup] = [job("first"), job("second"), job("lookup", true)];
  const [kept, ending] = [ask(first, 35), ask(first, 35)];
  expect([kept, ending, ask(first, 35), ask(second, 35)].map((command) => command?.kind)).toEqual([
    "Start",
    "Start",
    undefined,
    undefined,
  ]);
  expect(ask(lookup, 4)).toMatchObject({ kind: "Start", job: lookup });
  admission.release(first, ending.grant);
  expect(admission.next()).toMatchObject({ kind: "Start", job: second });
  expect(admission.next()).toBeUndefined();
});

test("short jobs that the express pool cannot hold overtake a scan that waits, but not for ever", () => {
  const { admission, job, ask } = machine();
  const [holder, scan] = [job("holder"), job("scan")];
  ask(job("express", true), 10);
  let running = ask(holder, 70);
  ask(scan, 65);
  for (let i = 0; i < 6; i++) ask(job(`short ${i}`, true), 10);
  const order: string[] = [];
  admission.release(holder, running.grant);
  for (let i = 0; i < 7; i++) {
    running = admission.next();
    order.push(running.job.name);
    admission.release(running.job, running.grant);
  }
  expect(order).toEqual(["short 0", "short 1", "short 2", "short 3", "scan", "short 4", "short 5"]);
});

test("a burst of lookups of several tasks each is answered in about the order asked", () => {
  const share = { bytes: 64 * MIB, merges: false, pieces: [1] };
  const shape = { shares: Array(4).fill(share), ordered: false, isLookup: true, limit: undefined, store: "a" };
  const world = begin(64 * MIB, 1_000_000, Array(100).fill(shape), []);
  const answered = new Set<number>();
  let mostUnderWay = 0;
  drain(world, world.consumers, () => {
    for (const [i, { outcome }] of world.consumers.entries()) if (outcome) answered.add(i);
    const underWay = world.consumers.filter(({ outcome, rows }) => !outcome && rows.length > 0);
    mostUnderWay = Math.max(mostUnderWay, underWay.length);
  });
  expect(answered.size).toBeGreaterThan(80);
  expect(mostUnderWay).toBeLessThan(16);
  expect(Math.max(...[...answered].map((asked, place) => Math.abs(asked - place)))).toBeLessThan(10);
  world.finish();
});

test("a lookup goes before small scans that have not begun", () => {
  const share = { bytes: MIB, merges: false, pieces: [1] };
  const scan = { shares: [share], ordered: false, isLookup: false, limit: undefined, store: "a" };
  const world = begin(64 * MIB, 1_000_000, [...Array(30).fill(scan), { ...scan, isLookup: true }], []);
  const answered = new Set<number>();
  drain(world, world.consumers, () => {
    for (const [i, { outcome }] of world.consumers.entries()) if (outcome) answered.add(i);
  });
  expect([...answered].slice(0, 10)).toContain(30);
  world.finish();
});

test("a paused scan is suspended only for another's need, and not before its pause is as long as its work", () => {
  const { clock, admission, job, ask } = machine();
  const [paused, other, late] = [job("paused"), job("other"), job("late")];
  for (const holder of [paused, other]) ask(holder, 35);
  admission.pause(paused, 3000);
  clock.now = 2999;
  expect([admission.next(), admission.wakeAt]).toEqual([undefined, undefined]);
  expect([ask(late, 35), admission.wakeAt]).toEqual([undefined, 3000]);
  admission.pause(other, 0);
  clock.now = 5000;
  expect([admission.next(), admission.next()]).toEqual([
    { kind: "Suspend", job: paused, keepsFirst: false },
    undefined,
  ]);
});

test("a consumer that takes a piece now and then cannot keep its memory from others", () => {
  const { clock, admission, job, ask } = machine();
  const [slow, waiting] = [job("slow"), job("waiting")];
  ask(slow, 70);
  ask(waiting, 70);
  let pieces = 0;
  for (admission.pause(slow, 0); !admission.next() && pieces < 100; admission.pause(slow, 0)) {
    clock.now += MIN_PAUSE_MILLIS / 2;
    admission.resume(slow);
    pieces++;
  }
  expect(pieces).toBe(16);
});

test("paused scans that hold over half of the budget between them are suspended though nobody waits", () => {
  const { clock, admission, job, ask } = machine();
  const jobs = [job("first"), job("second")];
  const grants = jobs.map((asker) => ask(asker, 1).grant);
  for (const [i, asker] of jobs.entries()) {
    admission.resize(asker, grants[i], 18);
    admission.pause(asker, 0);
  }
  clock.now = MIN_PAUSE_MILLIS;
  expect([admission.next(), admission.next()]).toEqual([
    { kind: "Suspend", job: jobs[0], keepsFirst: false },
    undefined,
  ]);
});
