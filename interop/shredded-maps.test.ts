import { join } from "node:path";
import { expect, test } from "vitest";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import type { Row, TypeJson } from "../test/support/expected-values.ts";
import { Random, times } from "./data/random.ts";
import { randomValue } from "./data/values.ts";
import { create, SMALL_PAGES, write } from "./fixtures/fixture.ts";
import { randomMap, shredded } from "./fixtures/rare-layouts.ts";
import { arrayOf, fields, mapOf, rowOf, type Step, type TableOptions } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(2);

const NESTED = rowOf({ at: "TIMESTAMP(6)", flags: arrayOf("BOOLEAN"), inner: mapOf("INT NOT NULL", "BYTES") });
const EVOLVING = { "row-tracking.enabled": "true", "data-evolution.enabled": "true" };

const byId = (rows: Row[]) => rows.toSorted(([a], [b]) => Number(a) - Number(b));

test.each<[string, TypeJson, TableOptions]>([
  ["parquet", "DECIMAL(30, 4)", { ...shredded("m", 12), "file.compression": "lz4" }],
  ["parquet", NESTED, { ...shredded("m", 2, "plain"), bucket: "1" }],
  ["orc", NESTED, { ...shredded("m", 3, "sequential"), ...EVOLVING, "file.compression": "none" }],
])("shredded maps in %s are Java's, in its order, case %#", async (format, type, options) => {
  const path = join(folder, Object.values({ format, ...options }).join("_"));
  const random = new Random(1);
  const map = () => randomMap(random, () => randomValue(random, type, "small"));
  const isKeyed = "bucket" in options;
  const columns = fields({ id: "INT NOT NULL", m: mapOf("STRING NOT NULL", type) });
  const steps: Step[] = [
    ...times(5, (commit) => write(times(70, (i) => [i + commit * (isKeyed ? 30 : 70), map()]))),
    ...("data-evolution.enabled" in options
      ? [{ op: "updateColumns", columns: ["m"], rows: times(7, () => [map()]), every: 2 } satisfies Step]
      : []),
    { op: "compact", full: true },
  ];
  const keys = isKeyed ? { primaryKeys: ["id"] } : {};
  await java.apply(path, create(columns, { "file.format": format, ...SMALL_PAGES, ...options }, keys));
  const table = await runtime.openTable(path);
  // A compaction deals the slots anew, so that even the order of entries shows in a diff.
  const mirror = new Map<unknown, Row>();
  let mirrored = 0;
  for (const [i, step] of steps.entries()) {
    await java.apply(path, step);
    if (i < steps.length - 2) continue;
    const rows = byId((await java.read(path)).rows);
    expect(byId(await canonicalRows(table.scan()))).toEqual(rows);
    const some = await canonicalRows(table.scan({ where: "id % 7 = 3" }));
    expect(byId(some)).toEqual(rows.filter(([id]) => Number(id) % 7 === 3));
    const to = (await table.scan().plan()).snapshotId as number;
    const changes = await canonicalRows(table.changes({ from: mirrored, to, mode: "diff" }));
    for (const [kind, ...row] of changes) {
      const identity = isKeyed ? row[0] : JSON.stringify(row);
      if (String(kind).startsWith("-")) mirror.delete(identity);
      else mirror.set(identity, row);
    }
    mirrored = to;
    expect(byId([...mirror.values()])).toEqual(rows);
  }
});
