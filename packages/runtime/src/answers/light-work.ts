// On two cores, starting threads and warming up the code on each costs as much as they save of a third of a second's
// work. The command's own thread has nothing else to do, so it takes such an answer on alone.
import type { Plan } from "@paimon-scan/planner/plan";
import { hasResidual } from "@paimon-scan/reader/predicate/predicate";
import { columnsNamedBy, fetchesBlobs } from "@paimon-scan/reader/scan/read-context";
import { wantedRows } from "../engine/split-sizes.ts";
import type { Workload } from "../engine/workload.ts";
import type { PoolSettings } from "../pool/worker-pool.ts";
import { MAX_KEPT_ROWS } from "./ranker.ts";
import type { Reduction } from "./reduce.ts";

const MAX_WORKERS = 2;
const MOST = { files: 64, values: 24_000_000, bytes: 128 * 1024 * 1024 };
/** One wanted row costs its whole page. */
const PAGE_ROWS = 20_000;

/** The workload as one task for the calling thread, if that ends sooner. */
export function keptHomeIfLight(workload: Workload, reduction: Reduction, plan: Plan, pool: PoolSettings): Workload {
  if (!pool.isCommand || pool.size > MAX_WORKERS || !isCheap(reduction) || !isLight(workload, plan)) return workload;
  const units = workload.shares.flatMap((share) => share.units);
  const bytes = workload.shares.reduce((total, share) => total + share.bytes, 0);
  return { ...workload, shares: [{ units, bytes }], staysHome: true };
}

/** Whether it takes a few nanoseconds for a value. */
function isCheap(reduction: Reduction): boolean {
  if (reduction.kind === "rank") {
    const { order, limit = Number.POSITIVE_INFINITY, scoring, computed } = reduction;
    return (
      limit <= MAX_KEPT_ROWS && !scoring && !computed && order.every(({ expression }) => expression.op === "column")
    );
  }
  const { keys, aggregates } = reduction.grouping;
  return (
    keys.every(({ op }) => op === "column") &&
    aggregates.every(({ kind, argument }) => kind !== "distinct" && (!argument || argument.op === "column"))
  );
}

function isLight({ shares, query, remotePath }: Workload, plan: Plan): boolean {
  const columns = columnsNamedBy(query);
  if (shares.length === 0 || remotePath || fetchesBlobs(columns) || hasResidual(query.predicate)) return false;
  let [files, values, bytes] = [0, 0, 0];
  for (const unit of shares.flatMap(({ units }) => units)) {
    if (!("split" in unit) || unit.split.kind !== "plain") return false;
    const shareOfColumns = Math.min(1, columns.length / plan.layouts[unit.split.layout].fields.length);
    for (const file of unit.split.files) {
      const shareOfRows = Math.min(1, (wantedRows(file) * PAGE_ROWS) / (file.rowCount || 1)) / (unit.slice?.count ?? 1);
      files++;
      values += shareOfRows * file.rowCount * columns.length;
      bytes += shareOfRows * shareOfColumns * file.size;
    }
  }
  return files <= MOST.files && values <= MOST.values && bytes <= MOST.bytes;
}
