import type { Split } from "@paimon-scan/reader/scan/split";
import type { Plan, PlanRequest } from "../plan.ts";
import { checkScanOptions } from "../planner-options.ts";
import { knownRowCount } from "../row-count.ts";
import type { TableState } from "../table/state.ts";
import type { Table } from "../table/table.ts";
import { beginPlan, finishPlan } from "./layout.ts";
import type { PlanWork } from "./snapshot-scan.ts";
import { splitsOfState } from "./splits-of-state.ts";

/** Plans a read of one whole state of the table. */
export async function planScan(table: Table, state: TableState, request: PlanRequest): Promise<Plan> {
  checkScanOptions(state.settings);
  const work = await beginPlan(state, request);
  if (state.settings.fallbackBranch || state.settings.primaryBranch) {
    const plan = await (await import("./fallback-branch.ts")).planWithOtherBranch(table, state, work);
    if (plan) return plan;
  }
  const splits = await splitsOfState(state, work);
  return finishPlan(state, work, enoughSplits(splits, state, work));
}

/** The first splits, up to where they are certain to fill the limit. */
function enoughSplits(splits: Split[], state: TableState, { query, stages }: PlanWork): Split[] {
  if (query.limit === undefined || query.predicate.op !== "true") return splits;
  let rows = 0;
  let count = 0;
  while (count < splits.length && rows < query.limit) {
    rows += knownRowCount(splits[count++], state.schema.primaryKeys.length > 0) ?? 0;
  }
  if (count === splits.length) return splits;
  const kept = splits.slice(0, count);
  const files = (some: Split[]): number => some.reduce((sum, split) => sum + split.files.length, 0);
  stages.push({ name: "limit", unit: "files", before: files(splits), kept: files(kept) });
  return kept;
}
