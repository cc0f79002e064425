import { afterAll, describe, expect, test } from "vitest";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const open = (name) => runtime.openTable(fixturePath(name));

// As interop/parquet-files/events.py writes them: row groups of 1,000 rows, and in Parquet pages of 250.
const EVENTS = Array.from({ length: 4000 }, (_, id) => ({
  id,
  ts: new Date(Date.UTC(2024, 0, 1, 2 * id)),
  device: id % 100 === 99 ? null : { build: id, os: `os${Math.floor(id / 1000)}` },
  tags: [Math.floor(id / 10), null, Math.floor(id / 10) + 1].slice(0, id % 4),
  k: Math.floor(id / 10),
}));
const inNewYork = new Intl.DateTimeFormat("sv", { timeZone: "America/New_York" });

describe.each([
  ["parquet", 250],
  ["orc", 1000],
])("in %s", (format, unit) => {
  const openEvents = () => runtime.openFile(new URL(`event-files/events.${format}`, import.meta.url));

  test.each([
    ["date(ts) = '2024-03-10'", "UTC", ({ ts }) => ts.toISOString().startsWith("2024-03-10")],
    ["date(ts) = '2024-03-10'", "America/New_York", ({ ts }) => inNewYork.format(ts) === "2024-03-10"],
    ["date(ts) IN ('2024-11-03', '2024-11-04')", "America/New_York", ({ ts }) => /11-0[34]/.test(inNewYork.format(ts))],
    ["date_trunc('week', ts) = '2024-01-08'", "UTC", ({ id }) => id >= 84 && id < 168],
    ["year(ts) < 2024", "America/New_York", ({ id }) => id < 3],
    ["id DIV 10 = 7", "UTC", ({ k }) => k === 7],
    ["device.build BETWEEN 1090 AND 1110", "UTC", ({ device }) => device?.build >= 1090 && device?.build <= 1110],
    [
      "device.os = 'os2' AND device.build + 1 < 2100",
      "UTC",
      ({ device }) => device?.os === "os2" && device.build < 2099,
    ],
    ["array_contains(tags, 310)", "UTC", ({ tags }) => tags.includes(310)],
    ["tags[2] = 310", "UTC", ({ tags }) => tags[2] === 310],
    ["props['k'] = 210", "UTC", ({ k }) => k === 210],
  ])("%s in %s tests only one part of the file", async (where, zone, passes) => {
    const scan = (await openEvents()).scan({ columns: ["id"], where, options: { "time-zone": zone } });
    expect(await scan.rows()).toEqual(EVENTS.filter(passes).map(({ id }) => ({ id })));
    expect(scan.metrics()["read.rows-pruned"]).toBeGreaterThanOrEqual(EVENTS.length - unit);
  });

  test.each([
    ["device.build IS NULL", ({ device }) => device === null],
    ["NOT array_contains(tags, 310)", ({ tags }) => !tags.includes(310) && !tags.includes(null)],
    ["tags[0] IS NULL", ({ tags }) => tags.length === 0],
    ["props['other'] IS NULL", () => true],
  ])("%s loses no row to statistics", async (where, passes) => {
    expect(await (await openEvents()).scan({ where }).count()).toBe(EVENTS.filter(passes).length);
  });

  // The ORC file comes whole with its footer.
  test.runIf(format === "parquet")("a path reads only the bytes of its leaves", async () => {
    const bytesOf = async (column) => {
      const scan = (await openEvents()).scan({ columns: [column] });
      await scan.toArrow();
      return scan.metrics()["read-ahead-cache.read.bytes"];
    };
    await bytesOf("id");
    const [whole, notes, os] = [await bytesOf("device"), await bytesOf("device.notes"), await bytesOf("device.os")];
    expect(notes).toBeLessThan(whole);
    // The notes are 12 random hex digits, which no codec makes smaller than 6 bytes.
    expect(whole - os).toBeGreaterThan(6 * 3960);
  });
});

test.each(["nested_parquet", "nested_orc"])("a path into a row of %s reads less than the row", async (name) => {
  const table = await open(name);
  const bytes = [];
  for (const column of ["id", "point.inner.ok", "point"]) {
    const scan = table.scan({ columns: [column] });
    await scan.toArrow();
    bytes.push(scan.metrics()["read-ahead-cache.read.bytes"]);
  }
  expect(bytes[1]).toBeLessThan(bytes[2]);
});

describe("planning", () => {
  const orders = () => runtime.openTable(new URL("../sample/shop.db/orders", import.meta.url));

  test.each([
    ["dayofweek(day) = 3", "partitions"],
    ["date_format(day, 'yyyyMMdd') = '20240102' AND quantity > 0", "partitions"],
    ["day + INTERVAL 1 DAY = '2024-01-03'", "partitions"],
    ["date(created_at) = '2024-01-02'", "statistics"],
  ])("keeps one day of three for %s, by %s", async (where, name) => {
    const scan = (await orders()).scan({ where });
    expect((await scan.explain()).stages).toContainEqual(expect.objectContaining({ name, before: 3, kept: 1 }));
    expect(await scan.count()).toBe(5000);
  });

  test("shows a date as the range that it stands for", async () => {
    const { filter } = await (await orders()).scan({ where: "date(created_at) = '2024-01-02'" }).explain();
    expect(filter).toBe("created_at >= '2024-01-02T00:00:00.000' AND created_at < '2024-01-03T00:00:00.000'");
  });

  test("does not count the rows of a partition whose text is no date", async () => {
    const scan = (await open("spark_edits_vectors")).scan({ where: "dt = DATE '2024-01-02'" });
    await expect(scan.count()).rejects.toMatchObject({
      code: "EVALUATION_FAILED",
      message: expect.stringMatching(/'d\d'/),
    });
  });
});

describe("a set of ranges", () => {
  const starts = Array.from({ length: 12 }, (_, i) => 20 + 5 * i);
  const rangesOf = (column) => starts.map((start) => `${column} BETWEEN ${start} AND ${start + 2}`).join(" OR ");
  const isInside = (value) => value !== null && starts.some((start) => value >= start && value <= start + 2);

  async function scanned(name, column, source?) {
    const { fields, rows } = expectedRead(name);
    const at = fields.findIndex((field) => field.name === column);
    const scan = (source ?? (await open(name))).scan({ columns: [column], where: rangesOf(column) });
    const found = (await scan.rows()).map((row) => row[column]);
    expect(found.sort()).toEqual(
      rows
        .map((row) => row[at])
        .filter(isInside)
        .sort(),
    );
    return { scan, found, metrics: scan.metrics() };
  }

  test.each(["global_btree", "global_bitmap"])("is looked up in the index of %s", async (name) => {
    const { scan, found, metrics } = await scanned(name, "id");
    expect((await scan.explain()).indexes).not.toEqual([]);
    expect(metrics["read.rows-probed"]).toBeLessThanOrEqual(found.length);
  });

  test.each(["file_index_bitmap", "file_index_bsi", "file_index_range_bitmap"])("is put to %s", async (name) => {
    const { metrics } = await scanned(name, "i8");
    expect(metrics["read.file-index-skipped-rows"]).toBeGreaterThan(0);
  });

  test("skips the pages of a file", async () => {
    const file = await runtime.openFile(fixtureFiles("pages_parquet", /^data-/)[0]);
    expect((await scanned("pages_parquet", "id", file)).metrics["read.rows-probed"]).toBeLessThanOrEqual(100);
  });
});

test("a computation cannot fail on a row that is deleted", async () => {
  for (const name of ["pk_deduplicate", "pk_dv_32", "dv_append_32", "data_evolution_dv"]) {
    const ids = expectedRead(name).rows.map(([id]) => id);
    const deleted = ids.map((id) => Number(id) + 1).find((id) => !ids.includes(id));
    expect(await (await open(name)).scan({ where: `1 / (id - ${deleted}) <> 0` }).count()).toBe(ids.length);
  }
});
