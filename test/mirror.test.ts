import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { MirrorTrial } from "../interop/judge/mirror/trial.ts";
import { fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { checkMovedKeys, Mirror } from "./support/mirror.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

function hasHistory(name: string): boolean {
  const folder = join(fixturePath(name), "snapshot");
  return existsSync(folder) && readdirSync(folder).filter((file) => file.startsWith("snapshot-")).length > 1;
}

function mirror(name: string, expected = loadExpected(name)) {
  const seed = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
  const subject = { ...expected, seed, path: fixturePath(name), favoured: [], unordered: [] };
  const isOfEngine = /^(spark|flink)_/.test(name);
  return new MirrorTrial(
    runtime,
    subject,
    isOfEngine
      ? { filterings: ["none", "keys", "values"], share: 0.3 }
      : { filterings: ["none", "values"], share: 0.1 },
  ).run();
}

test.each(fixtureNames().filter(hasHistory))("a mirror of %s has its writer's rows", async (name) => {
  const { differences, counts } = await mirror(name);
  expect(differences).toEqual([]);
  expect(counts.commitsCompared).toBeGreaterThan(0);
  if (/^(spark|flink)_/.test(name)) expect(counts.notRecorded).toBeUndefined();
  if (/^(spark|flink)_moved_keys/.test(name)) expect(counts.movedKeys).toBeGreaterThan(0);
});

test("one row too many in mid-history is noticed", async () => {
  const expected = loadExpected("flink_edits");
  expected.reads.find(({ at }) => at.snapshot === 3)?.rows.pop();
  expect((await mirror("flink_edits", expected)).differences[0]).toMatch(/commit 3 .*1 are ours alone/s);
});

describe("the model refuses", () => {
  const keyed = { key: [0], partition: [1], exactDeletes: true, exactPuts: true };
  const changes = (text: string) => text.split(", ").map((change) => change.split(" "));

  test.each([
    [keyed, "-U 1 a", /another kind/],
    [keyed, "+I 2 a, -D 2 b", /again after it was put/],
    [keyed, "+U 1 b", /moves with no delete/],
    [keyed, "-D 2 a", /finds no key/],
    [keyed, "+U 1 a", /changes nothing/],
    [{ key: [] }, "-D 1 a, -D 1 a", /no equal row/],
    [{ key: [] }, "+I 2 a, -D 1 a", /follows an insert/],
  ])("under %j the rows %s", (rules, text, fault) => {
    expect(() => new Mirror(rules, [["1", "a"]]).apply(changes(text))).toThrow(fault);
  });

  test("a moved key that is deleted last", () => {
    expect(checkMovedKeys(changes("+I 1 a, -D 1 a, +I 1 b"), [0], [1])).toBe(1);
    expect(() => checkMovedKeys(changes("+I 1 b, -D 1 a"), [0], [1])).toThrow(/follows its insert/);
  });
});
