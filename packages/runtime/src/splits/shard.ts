import type { Plan } from "@paimon-scan/planner/plan";
import { fileCount } from "@paimon-scan/planner/scan/snapshot-scan";
import { checkSettings, invalidArgument, wholeNumber } from "../api/arguments.ts";
import type { Shard } from "../api/types.ts";
import { splitBytes } from "../engine/split-sizes.ts";

export function checkShard(shard: Shard | undefined): Shard | undefined {
  if (shard === undefined) return undefined;
  checkSettings(shard, ["index", "count"], "shard");
  const index = wholeNumber(shard.index, "A shard's index", 0);
  const count = wholeNumber(shard.count, "The count of shards", 1);
  if (index === undefined || count === undefined) throw invalidArgument("shard needs both an index and a count.");
  if (index < count) return { index, count };
  throw invalidArgument(`Shards are numbered from 0, so with ${count} the last is ${count - 1}, not ${index}.`);
}

/**
 * One shard of a plan. Splits go, largest first, to the shard with the fewest bytes; ties go by position. Shards of one
 * job may run different releases, so this rule is fixed.
 */
export function shardOf(plan: Plan, { index, count }: Shard): Plan {
  const sizes = plan.splits.map(splitBytes);
  const loads = new Float64Array(Math.min(count, sizes.length));
  const owners = new Int32Array(sizes.length);
  for (const position of [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a] || a - b)) {
    let lightest = 0;
    for (let shard = 1; shard < loads.length; shard++) if (loads[shard] < loads[lightest]) lightest = shard;
    loads[lightest] += sizes[position];
    owners[position] = lightest;
  }
  const splits = plan.splits.filter((_, position) => owners[position] === index);
  const [before, kept] = [plan.splits, splits].map((some) => fileCount(some.map((split) => split.files)));
  return { ...plan, splits, stages: [...plan.stages, { name: "shard", unit: "files", before, kept }] };
}
