import { join } from "node:path";
import { expect, test } from "vitest";
import { create, write } from "./fixtures/fixture.ts";
import { fields } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(1);

test("a DATE finds the text partitions that spell it, and no others are read", async () => {
  const path = join(folder, "text-days");
  const days = ["2024-01-01", "2024-01-02", "20240102", "20240103", null];
  await java.apply(path, create(fields({ id: "INT", dt: "STRING" }), {}, { partitionKeys: ["dt"] }));
  await java.apply(path, write(days.map((day, id) => [id, day])));
  const table = await runtime.openTable(path);
  for (const [where, ids] of [
    ["dt = DATE '2024-01-02'", [1, 2]],
    ["dt BETWEEN DATE '2024-01-02' AND current_date", [1, 2, 3]],
    ["dt NOT IN (DATE '2024-01-02', DATE '2024-01-03')", [0]],
    ["dt < DATE '2024-01-03' - INTERVAL 1 DAY OR dt IS NULL", [0, 4]],
  ] as const) {
    const scan = table.scan({ where });
    expect((await scan.rows()).map(({ id }) => id).sort(), where).toEqual(ids);
    expect([(await scan.explain()).fileCount, await scan.count()], where).toEqual([ids.length, ids.length]);
  }
});

test("time-zone places a key that has no offset", async () => {
  const path = join(folder, "instant-keys");
  const columns = fields({ at: "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL", id: "INT" });
  await java.apply(path, create(columns, { bucket: "2" }, { primaryKeys: ["at"] }));
  await java.apply(path, write([0, 9].map((hour) => [`2024-01-02T0${hour}:00:00.000000000Z`, hour])));
  const table = await runtime.openTable(path);
  const idIn = async (zone: string) => (await table.get("2024-01-02 09:00", { options: { "time-zone": zone } }))?.id;
  expect([await idIn("UTC"), await idIn("Asia/Tokyo"), await idIn("UTC"), await idIn("+01:00")]).toEqual([
    9,
    0,
    9,
    undefined,
  ]);
});
