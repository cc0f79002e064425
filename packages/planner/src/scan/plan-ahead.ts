import { onAbort, sharedController } from "@paimon-scan/base/abort";
import { snapshotIdentity } from "../metadata/snapshot.ts";
import { inBackground } from "../pacing.ts";
import type { Plan, PlanRequest } from "../plan.ts";
import type { TableState } from "../table/state.ts";
import { stateAt, type Table } from "../table/table.ts";
import { travelOfSelector, travelOfSettings } from "../table/time-travel.ts";
import { hasKeyIndexes } from "./plan-keyed.ts";
import { planScan } from "./plan-scan.ts";

/**
 * Plans the state that `resolving` gives. An index search waits for the store even when all manifests are held, so it
 * starts on the `previous` plan's state at once, and is thrown away if the table turns out to have changed.
 */
export async function planAhead(
  table: Table,
  resolving: Promise<TableState>,
  previous: TableState | undefined,
  request: PlanRequest,
): Promise<Plan> {
  if (!previous || !isWorthGuessing(previous, request)) return planScan(table, await resolving, request);
  const guessing = sharedController();
  using _ = onAbort(request.signal, (error) => guessing.abort(error));
  const guess = stateAt(previous, request.settings);
  const guessed = inBackground(planScan(table, guess, { ...request, signal: guessing.signal }));
  try {
    const early = await Promise.race([resolving.then(() => undefined), guessed.catch(() => undefined)]);
    if (early) request.onGuess?.(early);
    const state = await resolving;
    if (isSameState(state, guess)) return await guessed;
    guessing.abort();
    return await planScan(table, state, request);
  } catch (error) {
    guessing.abort();
    throw error;
  }
}

function isWorthGuessing({ snapshot, travel, branch, schema, settings }: TableState, request: PlanRequest): boolean {
  if (snapshot?.indexManifest === undefined || travel) return false;
  if (!(schema.primaryKeys.length > 0 ? hasKeyIndexes(settings) : settings.dataEvolution)) return false;
  const isSameBranch = (request.branch ?? request.settings.branch ?? branch.name) === branch.name;
  return isSameBranch && !travelOfSelector(request) && !travelOfSettings(request.settings);
}

/** A schema stays the same object for as long as its file is found unchanged. */
function isSameState(a: TableState, b: TableState): boolean {
  if (a.branch !== b.branch || a.schema !== b.schema || a.travel || !a.snapshot || !b.snapshot) return false;
  return (
    snapshotIdentity(a.snapshot) === snapshotIdentity(b.snapshot) &&
    a.snapshot.indexManifest === b.snapshot.indexManifest
  );
}
