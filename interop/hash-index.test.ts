import { join } from "node:path";
import { expect, test } from "vitest";
import { col } from "../test/support/runtime.ts";
import { times } from "./data/random.ts";
import { create, write } from "./fixtures/fixture.ts";
import { ALL_COLUMNS, keyed } from "./fixtures/pypaimon-shapes.ts";
import { fields } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(1);

test("Java's hash index passes its checks, for keys of every hashed type", async () => {
  const used: string[] = [];
  for (const column of ALL_COLUMNS) {
    const { steps, ...schema } = keyed([column], { bucket: "-1" });
    const path = join(folder, column);
    await java.apply(path, { op: "create", ...schema });
    for (const step of steps) if (step.op === "write") await java.apply(path, step);
    const table = await runtime.openTable(path);
    const keys = (await table.scan().rows()).map((row) => row[column]);
    const scan = () => table.scan({ where: col(column).in(keys) });
    const { distrusted, stages } = await scan().explain();
    expect([distrusted, await scan().count()], column).toEqual([[], keys.length]);
    if (stages.some(({ name }) => name === "hash index")) used.push(column);
  }
  expect(used.length).toBeGreaterThan(ALL_COLUMNS.length / 2);
});

test("a large index is loaded once lookups have paid for it, and again after a commit", async () => {
  const path = join(folder, "many-keys");
  const rows = (from: number, count: number) => times(count, (i) => [from + i, `row ${from + i}`]);
  await java.apply(
    path,
    create(fields({ id: "INT NOT NULL", v: "STRING" }), { bucket: "-1" }, { primaryKeys: ["id"] }),
  );
  const table = await runtime.openTable(path);
  for (const from of [0, 60_000]) {
    await java.apply(path, write(rows(from, 60_000)));
    const splitCounts: number[] = [];
    for (const [id, v] of rows(from + 30_000, 12)) {
      const scan = table.scan({ where: `id = ${id}` });
      splitCounts.push((await scan.explain()).splitCount);
      expect(await scan.rows()).toEqual([{ id, v }]);
    }
    expect([splitCounts[0], splitCounts.at(-1)]).toEqual([3, 1]);
  }
});
