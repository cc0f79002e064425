// npm run judge -- --seeds 0..999 [--generate-only] [--verbose]
import { parseArgs } from "node:util";
import { createRuntime } from "../../test/support/runtime.ts";
import { JavaDrivers } from "../java/driver.ts";
import { SMALL_LOOKUP_CACHE } from "./lookups.ts";
import { MirrorTrial } from "./mirror/trial.ts";
import { type GeneratedTable, tableOf } from "./tables/generate.ts";
import { traitsOf } from "./tables/traits.ts";
import { Trial, type Verdict } from "./trial.ts";

const TABLES_AHEAD = 8;

const { values: flags } = parseArgs({
  options: {
    seeds: { type: "string", default: "0..99" },
    "generate-only": { type: "boolean" },
    verbose: { type: "boolean" },
  },
});

/** "7", "0..999" (inclusive), or several of those with commas. */
function parseSeeds(text: string): number[] {
  return text.split(",").flatMap((part) => {
    const [, first, last = first] = /^(\d+)(?:\.\.(\d+))?$/.exec(part) ?? [];
    if (!first || Number(last) < Number(first)) throw new Error(`--seeds takes N or A..B, not "${part}"`);
    return Array.from({ length: Number(last) - Number(first) + 1 }, (_, i) => Number(first) + i);
  });
}

/** Java writes the next tables while the product reads this one. */
async function* tablesOf(seeds: number[], drivers: JavaDrivers): AsyncGenerator<GeneratedTable> {
  const pending: Promise<GeneratedTable>[] = [];
  for (const seed of new Set(seeds)) {
    pending.push(tableOf(seed, drivers));
    if (pending.length > TABLES_AHEAD) yield* pending.splice(0, 1);
  }
  yield* pending;
}

function report(table: GeneratedTable, { differences, refusals }: Verdict): void {
  const title = `seed ${table.seed} (${table.kind}, Paimon ${table.release})`;
  if (flags.verbose)
    console.log([title, table.path, JSON.stringify(table.create), ...table.log, ...table.javaFailures].join("\n"));
  if (refusals.length > 0) console.log(`REFUSED ${title}: ${refusals[0]}`);
  if (differences.length === 0) return;
  console.log(
    `DIFFERS ${title}, ${differences.length} times. Replay: npm run judge -- --seeds ${table.seed} --verbose`,
  );
  for (const difference of differences.slice(0, flags.verbose ? 10 : 1)) console.log(`  ${difference}`);
}

function add(sums: Record<string, number>, counts: Record<string, number>): void {
  for (const [name, count] of Object.entries(counts)) sums[name] = (sums[name] ?? 0) + count;
}

const drivers = new JavaDrivers();
const runtime = await createRuntime({ workers: 1, options: SMALL_LOOKUP_CACHE });
const totals = {
  tables: 0,
  unreadableByJava: 0,
  systemTablesUnreadableByJava: 0,
  states: 0,
  checks: 0,
  withRefusals: 0,
  withDifferences: 0,
};
const [tablesWith, checksOf, mirrored]: Record<string, number>[] = [{}, {}, {}];
for await (const table of tablesOf(parseSeeds(flags.seeds), drivers)) {
  totals[table.reads.length > 0 ? "tables" : "unreadableByJava"]++;
  if (flags["generate-only"] || table.reads.length === 0) continue;
  const verdict = await new Trial(runtime, table).run();
  const mirror = await new MirrorTrial(runtime, table).run();
  verdict.differences.push(...mirror.differences);
  add(tablesWith, Object.fromEntries(traitsOf(table).map((trait) => [trait, 1])));
  add(checksOf, verdict.counts);
  add(mirrored, mirror.counts);
  totals.systemTablesUnreadableByJava += table.javaFailures.filter((failure) => failure.startsWith("$")).length;
  report(table, verdict);
  totals.states += table.reads.length;
  totals.checks += verdict.checks;
  if (verdict.refusals.length > 0) totals.withRefusals++;
  if (verdict.differences.length > 0) totals.withDifferences++;
}
await Promise.all([drivers.close(), runtime.close()]);
console.log(JSON.stringify({ ...totals, tablesWith, checksOf, mirrored }));
if (totals.withDifferences + totals.withRefusals > 0) process.exitCode = 1;
