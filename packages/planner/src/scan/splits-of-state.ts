import type { Split } from "@paimon-scan/reader/scan/split";
import type { TableState } from "../table/state.ts";
import { planAppend } from "./plan-append.ts";
import { batchVisibility, planKeyed, type Visibility } from "./plan-keyed.ts";
import { type PlanWork, SnapshotScan } from "./snapshot-scan.ts";

export async function splitsOfState(state: TableState, work: PlanWork, isVisible?: Visibility): Promise<Split[]> {
  if (!state.snapshot || work.query.predicate.op === "false" || work.query.limit === 0) return [];
  const scan = new SnapshotScan(state, state.snapshot, work);
  if (state.schema.primaryKeys.length > 0) {
    if (work.query.answer?.search) await (await import("../index/passed-over.ts")).sortOutIndexes(scan);
    return planKeyed(scan, isVisible ?? batchVisibility(state.settings));
  }
  if (!state.settings.dataEvolution) return planAppend(scan);
  return (await import("../evolution/plan-evolution.ts")).planDataEvolution(scan);
}
