import { statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Filter } from "@paimon-scan/reader/sql/filter";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Table } from "../packages/runtime/src/api/types.ts";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { sortedLines } from "../test/support/expected-values.ts";
import { seeded } from "../test/support/mutate.ts";
import { rowFilters } from "../test/support/row-filters.ts";
import { SKIPPING_OFF } from "../test/support/skipping.ts";
import { Random, times } from "./data/random.ts";
import { randomRow } from "./data/values.ts";
import { create, SERIES, series, write } from "./fixtures/fixture.ts";
import { KEYS } from "./fixtures/indexes.ts";
import { fields, type Step } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(2);

const EVOLVING = {
  "row-tracking.enabled": "true",
  "data-evolution.enabled": "true",
  "btree-index.block-size": "256 b",
};
const KEYED = { bucket: "2", "deletion-vectors.enabled": "true", "pk-btree.index.columns": "code,city" };
const RARE_KEYS = fields({ ns: "TIMESTAMP(9)", chars: "CHAR(4)", dec: "DECIMAL(19, 0)", x: "DOUBLE", flag: "BOOLEAN" });

const index = (column: string | string[], type: "btree" | "bitmap" = "btree"): Step => ({
  op: "buildIndex",
  type,
  column,
});
const retype = (column: string, type: string): Step => ({
  op: "alter",
  changes: [{ kind: "retype", path: [column], type }],
});
const twoCommits = (options = {}, keys = {}) => [
  create(SERIES, { ...EVOLVING, ...options }, keys),
  write(series(0, 150)),
  write(series(150, 150)),
];
const updateCode: Step = {
  op: "updateColumns",
  columns: ["code"],
  rows: series(0, 99, 1).map((row) => [row[2]]),
  every: 2,
};

function rareKeys(type: "btree" | "bitmap"): Step[] {
  const random = new Random(3);
  const rows = times(200, () => randomRow(random, RARE_KEYS));
  return [create(RARE_KEYS, EVOLVING), write(rows), ...RARE_KEYS.map(({ name }) => index(name, type))];
}

/** Each history, and whether an index can still be used at its end. */
const HISTORIES: [name: string, steps: Step[], isIndexed: boolean][] = [
  ["updated after the index", [...twoCommits(), index("code"), updateCode], true],
  ["updated, then compacted", [...twoCommits(), index("code"), updateCode, { op: "compact" }], true],
  ["updated before the index", [...twoCommits(), updateCode, index("code", "bitmap")], true],
  [
    "indexed in two steps",
    [...twoCommits(), index("code"), write(series(300, 50)), index("code"), write(series(350, 9))],
    true,
  ],
  ["both kinds on one column", [...twoCommits(), index("city"), write(series(300, 50)), index("city", "bitmap")], true],
  ["partitioned", [...twoCommits({}, { partitionKeys: ["city"] }), index("code"), write(series(300, 50))], true],
  [
    "with deleted rows",
    [
      ...twoCommits({ "deletion-vectors.enabled": "true" }),
      { op: "deletePositions", fraction: 0.3, seed: 1 },
      index("code"),
      index("city", "bitmap"),
    ],
    true,
  ],
  ["rolled back", [...twoCommits(), index("code"), { op: "rollback", snapshot: 1 }, write(series(500, 150))], false],
  [
    "rolled back, and indexed again under the same snapshot ID",
    [...twoCommits(), index("code"), { op: "rollback", snapshot: 1 }, write(series(500, 150)), index("code")],
    true,
  ],
  ["retyped after the index", [...twoCommits(), index("id"), retype("id", "BIGINT")], false],
  [
    "retyped before the index",
    [
      ...twoCommits(),
      retype("id", "BIGINT"),
      write(series(300, 5).map(([id, ...rest]) => [`${id}`, ...rest])),
      index("id"),
    ],
    true,
  ],
  [
    "with version 2 BTrees and bloom filters, kept outside the table",
    [
      create(SERIES, {
        ...EVOLVING,
        "btree-index.file-version": "2",
        "btree-index.bloom-filter.enabled": "true",
        "global-index.external-path": `file://${folder}/external`,
      }),
      // One row, a few rows and a long run of rows to a key: the three kinds of value.
      write(series(0, 600).map(([id, city, ...rest]) => [id, Number(id) < 400 ? "Lima" : city, ...rest])),
      ...["id", "city", "score"].map((column) => index(column)),
    ],
    true,
  ],
  [
    "indexed on several columns, of which one is then updated and one retyped",
    [
      ...twoCommits(),
      index(["city", "code"]),
      index(["score", "id"]),
      updateCode,
      index("city"),
      retype("id", "BIGINT"),
    ],
    true,
  ],
  ["rare key types in a BTree", rareKeys("btree"), true],
  ["rare key types in a bitmap", rareKeys("bitmap"), true],
  [
    "primary keys in two buckets and several levels",
    [
      create(SERIES, KEYED, { primaryKeys: ["id"] }),
      write(series(0, 600)),
      write(series(0, 600)),
      { op: "compact", full: true },
      write(series(100, 30, 1)),
      write(series(590, 30, 2)),
    ],
    true,
  ],
];

/** The indexes that were used. */
async function compareWithJava(table: Table, runs: number): Promise<Set<string>> {
  const expected = await java.read(table.location, {});
  const used = new Set<string>();
  const property = fc.asyncProperty(rowFilters(expected), SKIPPING_OFF, async ({ filter, test }, off) => {
    for (const options of [{}, off]) {
      const scan = table.scan({ where: filter, options });
      expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(expected.rows.filter(test)));
      for (const index of (await scan.explain()).indexes) used.add(index);
    }
  });
  await fc.assert(property, seeded(runs));
  return used;
}

// The table stays open throughout, so that each step meets the caches that the steps before it filled.
test.each(HISTORIES)("filters give Java's rows on a table %s", async (name, [creation, ...steps], isIndexed) => {
  const path = join(folder, name.replace(/\W+/g, "_"));
  await java.apply(path, creation);
  const table = await runtime.openTable(path);
  for (const step of steps) {
    await java.apply(path, step);
    await compareWithJava(table, 4);
  }
  expect((await compareWithJava(table, 60)).size > 0).toBe(isIndexed);
});

test("an index of several columns finds the rows of a prefix, whatever their types", async () => {
  const path = join(folder, "composite");
  const random = new Random(4);
  const columns = [...KEYS, ...RARE_KEYS];
  const pools = times(4, () => randomRow(random, columns));
  const rows = times(150, () => columns.map((_, i) => (random.chance(0.1) ? null : random.pick(pools)[i])));
  const names = columns.map(({ name }) => name);
  // Each column leads one index and follows in two. The last has two bytes of null bits.
  const indexes = [
    ...names.map((_, i) => times(3, (j) => names[(i + j) % names.length])),
    names.slice(0, 10).reverse(),
  ];
  const steps = [
    create(columns, EVOLVING),
    write([...rows, columns.map(() => null)]),
    ...indexes.map((key) => index(key)),
  ];
  for (const step of steps) await java.apply(path, step);
  const table = await runtime.openTable(path);
  const stored = (await java.read(path)).rows;
  for (const key of indexes) {
    for (const row of [...random.sample(stored, 2), stored[150]]) {
      const prefix = key
        .slice(0, random.int(key.length - 1, key.length))
        .map((column) => ({ column, at: names.indexOf(column) }));
      const filters = prefix.map(({ column, at }): Filter => {
        const value = /^(FLOAT|DOUBLE)/.test(String(columns[at].type)) ? Number(row[at]) : row[at];
        return row[at] === null ? { op: "isNull", column } : ({ op: "eq", column, value } as Filter);
      });
      const scan = table.scan({ where: { op: "and", filters }, options: { "scan.pruning.enabled": "false" } });
      const matching = stored.filter((other) => prefix.every(({ at }) => other[at] === row[at]));
      expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(matching));
      const { indexes: used, distrusted } = await scan.explain();
      expect([used, distrusted ?? []]).toEqual([expect.arrayContaining([`btree(${key.join(", ")})`]), []]);
    }
  }
});

test("a wide table, whose manifest a worker decodes for the filter's columns alone, gives Java's rows", async () => {
  const path = join(folder, "wide");
  const random = new Random(7);
  // The filter's column is an integer, since a manifest's bounds for floats in ORC are not used.
  const columns = fields({
    part: "INT",
    ...Object.fromEntries(times(180, (i) => [`f${i}`, i === 90 ? "INT" : "DOUBLE"])),
  });
  const rows = times(120, (i) => [i >> 1, ...times(180, (j) => random.int(0, 2 ** 30) / (j === 90 ? 1 : 7))]);
  const steps: Step[] = [
    create(columns, { ...EVOLVING, "file.format": "orc", "metadata.stats-mode": "full" }, { partitionKeys: ["part"] }),
    write(rows),
    {
      op: "alter",
      changes: [
        { kind: "drop", path: ["f3"] },
        { kind: "rename", path: ["f90"], to: "f3" },
      ],
    },
    { op: "updateColumns", columns: ["f3", "f100"], rows: [[-1, null]], every: 4 },
  ];
  for (const step of steps) await java.apply(path, step);
  const sizes = (await readdir(join(path, "manifest"))).map((name) => statSync(join(path, "manifest", name)).size);
  expect(Math.max(...sizes)).toBeGreaterThan(128 * 1024);
  const table = await runtime.openTable(path);
  expect((await table.scan({ where: "f3 < 0" }).plan()).splits).toHaveLength(15);
  await compareWithJava(table, 5);
});
