import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import type { Key, Row } from "../packages/runtime/src/api/types.ts";
import { ReplayedTable, replayStore } from "./support/replayed-table.ts";
import { createRuntime } from "./support/runtime.ts";

const FIXTURES = [
  "altered_aggregates",
  "altered_sequence",
  "altered_writing",
  "flink_aggregation",
  "flink_edits",
  "flink_moved_keys",
  "flink_partial_update",
  "flink_stream_input",
  "flink_stream_lookup",
  "pk_aggregation",
  "pk_changelog_full_compaction",
  "pk_deduplicate",
  "pk_deduplicate_orc",
  "pk_dv_32",
  "pk_dynamic_bucket",
  "pk_first_row",
  "pk_partial_update",
  "pk_partitioned",
  "pk_postpone",
  "pk_sequence_field",
  "pk_sequence_groups",
  "rust04_keys",
  "spark_char_keys",
  "spark_edits_keyed",
  "spark_edits_keyed_vectors",
];

const tables = new Map<string, ReplayedTable>();
const stores = { replay: replayStore(tables) };
const scanner = await createRuntime({ workers: 1, stores });
// The small ones cut these tables into blocks of a few rows, and evict all the time.
const runtimes = await Promise.all(
  [24 * 1024, 96 * 1024, 256 * 2 ** 20].map((limit) =>
    createRuntime({ workers: 1, stores, options: { "lookup.cache-max-memory-size": String(limit) } }),
  ),
);
afterAll(() => Promise.all([scanner, ...runtimes].map((runtime) => runtime.close())));

const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ do: fc.constant("commit" as const), skip: fc.constantFrom(0, 0, 0, 1, 2) }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("roll back" as const), by: fc.integer({ min: 1, max: 3 }) }) },
  {
    weight: 6,
    arbitrary: fc.record({ do: fc.constant("get" as const), key: fc.nat(), count: fc.constantFrom(1, 1, 2, 5, 40) }),
  },
  {
    weight: 3,
    arbitrary: fc.record({ do: fc.constant("getMany" as const), key: fc.nat(), count: fc.constantFrom(2, 9, 80) }),
  },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("evict" as const) }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constant("pass" as const), turns: fc.integer({ min: 1, max: 6 }) }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constant("settle" as const) }) },
);

test.each(FIXTURES)("in %s each lookup equals a scan of a state that was the latest during the call", async (name) => {
  const { sources } = new ReplayedTable(name);
  const scans = new Map<string, Promise<Row[]>>();
  const scanOf = (source: number, schemaId: number): Promise<Row[]> => {
    const id = `${name}-${source}-${schemaId}`;
    if (!scans.has(id)) {
      tables.set(id, Object.assign(new ReplayedTable(name), { history: [source], schemaId }));
      scans.set(
        id,
        scanner.openTable(`replay://${id}`).then((table) => table.scan().rows()),
      );
    }
    return scans.get(id) as Promise<Row[]>;
  };

  const all = new ReplayedTable(name);
  tables.set(name, all);
  const everyRow: Row[] = [];
  for (const source of sources) {
    all.commit(source);
    everyRow.push(...(await scanOf(source, all.schemaId)));
  }
  const { primaryKeys } = (await scanner.openTable(`replay://${name}`)).schema;
  const keyOf = (row: Row) => primaryKeys.map((column) => row[column]);
  const keys = [...new Map(everyRow.map((row) => [String(keyOf(row)), keyOf(row)])).values()];

  let compared = 0;
  const property = fc.asyncProperty(
    fc.nat(runtimes.length - 1),
    fc.array(step, { minLength: 25, maxLength: 50 }),
    async (which, steps) => {
      const replayed = new ReplayedTable(name);
      tables.set(name, replayed);
      replayed.commit(sources[0]);
      const table = await runtimes[which].openTable(`replay://${name}`);
      const now = () => ({ source: replayed.history.at(-1) as number, schemaId: replayed.schemaId });
      const calls = new Set<ReturnType<typeof now>[]>();
      const outcomes: Promise<{ asked: unknown[][]; found: unknown; during: ReturnType<typeof now>[] }>[] = [];
      const call = (asked: unknown[][], lookUp: () => Promise<unknown>) => {
        const during = [now()];
        calls.add(during);
        const ended = lookUp()
          .catch((error) => error)
          .finally(() => calls.delete(during));
        outcomes.push(ended.then((found) => ({ asked, found, during })));
      };
      const some = (first: number, count: number) =>
        Array.from({ length: count }, (_, i) => keys[(first + 7 * i) % keys.length]);

      for (const next of steps) {
        if (next.do === "commit")
          replayed.commit(sources[(sources.indexOf(now().source) + 1 + next.skip) % sources.length]);
        if (next.do === "roll back") replayed.history.length = Math.max(1, replayed.history.length - next.by);
        if (next.do === "get")
          for (const key of some(next.key, next.count)) call([key], async () => [await table.get(key as Key)]);
        if (next.do === "getMany")
          call(some(next.key, next.count), () => table.getMany(some(next.key, next.count) as Key[]));
        // Another choice of columns is kept apart, and so takes room.
        if (next.do === "evict") await Promise.all(keys.map((key) => table.get(key as Key, { columns: primaryKeys })));
        if (next.do === "pass") for (let turn = 0; turn < next.turns; turn++) await setImmediate();
        if (next.do === "settle") await Promise.all(outcomes);
        for (const during of calls) during.push(now());
      }

      for (const { asked, found, during } of await Promise.all(outcomes)) {
        // Paimon alters a schema apart from any commit, so either may be seen first.
        const states = during.flatMap(({ source }) =>
          [...new Set(during.map(({ schemaId }) => schemaId))].map((id) => scanOf(source, id)),
        );
        const answers = (await Promise.allSettled(new Set(states))).flatMap((scan) =>
          scan.status === "fulfilled"
            ? [asked.map((key) => scan.value.find((row) => isDeepStrictEqual(keyOf(row), key)))]
            : [],
        );
        if (answers.length === 0) continue;
        expect(found).toEqual(answers.find((answer) => isDeepStrictEqual(answer, found)) ?? answers[0]);
        compared++;
      }
    },
  );
  await fc.assert(property, { seed: 13, numRuns: Number(process.env.LOOKUP_RUNS ?? 6), endOnFailure: true });
  expect(compared).toBeGreaterThan(100);
});
