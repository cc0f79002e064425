import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import type { Steps } from "@paimon-scan/base/steps";
import type { Plan } from "@paimon-scan/planner/plan";
import { exactRowCount } from "@paimon-scan/planner/row-count";
import type { MadeRows } from "@paimon-scan/planner/system/columns";
import type { SystemPlan } from "@paimon-scan/planner/system/system-table";
import { blameExpiry } from "@paimon-scan/planner/table/pins";
import { Table } from "@paimon-scan/planner/table/table";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Subset } from "../answers/reading.ts";
import { holdsChanges } from "../changes/row-kinds.ts";
import { narrowLayouts, orderedWorkload, tableWorkload } from "../engine/cut-tasks.ts";
import type { Engine } from "../engine/engine.ts";
import { madeWorkload } from "../engine/pour-made.ts";
import { withSmallSplitsJoined } from "../engine/small-splits.ts";
import type { Workload } from "../engine/workload.ts";
import { blameMissingCatalog, storedPins, withNotes } from "../splits/split-notes.ts";
import { storeSplits } from "../splits/stored-split.ts";
import type { Planned } from "./scan.ts";
import type { ScanSplit } from "./types.ts";

/** A read that lookups wait for goes first whatever its filter, and is too short to be worth slicing. */
export function plannedTable(engine: Engine, location: string, plan: Plan | SystemPlan, forLookups = false): Planned {
  if ("made" in plan && plan.made) return plannedMetadata(engine, plan, plan.made);
  const { splits, snapshotId, query } = plan;
  const layouts = plan.layouts.map(({ options, ...forWorkers }) => forWorkers);
  const pins = "pins" in plan ? plan.pins : storedPins(plan);
  const capacity = engine.pool.settings;
  const workload = (asked: Query, subset?: Subset): Workload => {
    if (subset && "splits" in subset) return tableWorkload(subset.splits, layouts, asked, capacity, "reduction");
    if (forLookups) return tableWorkload(splits, layouts, asked, { ...capacity, size: 1 }, "lookups");
    if (!splits.some(holdsChanges)) {
      return tableWorkload(withSmallSplitsJoined(splits, asked, capacity.size), layouts, asked, capacity);
    }
    // The columns decide which rows of a bag cancel out, so even a count needs them.
    const columns = splits.some(({ kind }) => kind === "bag") ? query.columns : asked.columns;
    return orderedWorkload(splits, layouts, { ...asked, columns }, capacity);
  };
  return {
    plan,
    splits(table): Steps<ScanSplit[]> {
      const stored = narrowLayouts(layouts, query, splits).map((layout, i) =>
        withNotes({ ...layout, options: plan.layouts[i].options }, pins, table),
      );
      return storeSplits({ location, snapshotId, query }, splits, stored);
    },
    files: () => splits.map((split) => split.files),
    workload,
    exactCount: () => exactRowCount(plan),
    diagnose(error, { backend }, signal) {
      if (backend.catalog) concealValue(error);
      else blameMissingCatalog(error, plan);
      const context = engine.plannerContext(backend);
      return context.query(signal, () => blameExpiry(error, new Table(context, location), () => pins, signal));
    },
  };
}

function plannedMetadata(engine: Engine, plan: Plan, made: MadeRows): Planned {
  const { predicate, limit = made.rowCount } = plan.query;
  return {
    plan,
    splits(): never {
      throw unsupported("This system table is made from metadata, so it has no splits. Read it whole.");
    },
    files: () => [],
    workload: (query, subset) =>
      madeWorkload(engine, query, (signal) =>
        made.read(query, signal, subset && "rows" in subset ? subset.rows : undefined),
      ),
    exactCount: () => (predicate.op === "true" ? Math.min(made.rowCount, limit) : undefined),
    diagnose: (error) => Promise.reject(error),
  };
}

/** A failed cast after a change of type quotes its value, which a catalog's rules may hide. */
function concealValue(error: unknown): void {
  if (!(error instanceof PaimonScanError) || error.code !== "UNSUPPORTED") return;
  const [change, value] = error.message.split(", to which its value ");
  if (value) throw unsupported(`${change}, to which one of its values cannot be cast.`, { file: error.file });
}
