import type { ReadingSettings } from "@paimon-scan/base/settings";
import type { Listing, ListingKind } from "./catalog/listings.ts";
import type { FollowRequest, FollowStep } from "./changes/follow.ts";
import type { ChangesRequest } from "./changes/plan-changes.ts";
import type { FollowPosition } from "./changes/position.ts";
import type { PlannerContext } from "./context.ts";
import { LookupState } from "./lookup-state.ts";
import type { TableSchema } from "./metadata/table-schema.ts";
import { inBackground } from "./pacing.ts";
import type { PlanRequest, StateSelector } from "./plan.ts";
import { planAhead } from "./scan/plan-ahead.ts";
import { type Branch, MAIN_BRANCH } from "./table/branch.ts";
import { lookupKeyOf } from "./table/lookup-key.ts";
import { blameExpiry, type PinnedPlan, type PinSource, pinned, pinsOfState } from "./table/pins.ts";
import type { TableState } from "./table/state.ts";
import { Table } from "./table/table.ts";

export type PinnedStep = FollowStep & { plan: PinnedPlan };

/** Turns the metadata of one table into plans. Each call sees the commits made before it. */
export class TablePlanner {
  private lastState: TableState | undefined;

  private constructor(
    private readonly table: Table,
    readonly opening: { branch: Branch; schema: TableSchema },
  ) {}

  /** `location` is a store path. */
  static async open(location: string, context: PlannerContext, { branch }: ReadingSettings): Promise<TablePlanner> {
    const table = new Table(context, location);
    return new TablePlanner(table, await table.open(branch));
  }

  async plan(request: PlanRequest): Promise<PinnedPlan> {
    const resolving = this.table.resolve(request, request.settings);
    const planning = inBackground(planAhead(this.table, resolving, this.lastState, request));
    const state = await resolving;
    if (state.branch.name === this.opening.branch.name) this.lastState = state;
    return pinned(this.table, planning, state, request.signal);
  }

  /** Gives `known` again if the same selector and settings gave it, and nothing has changed since. */
  async lookupState(at: StateSelector, settings: ReadingSettings, known?: LookupState): Promise<LookupState> {
    // Lookups are gathered over a turn of the event loop already, and must not queue behind the plans of scans.
    const state = await this.table.resolveAtOnce(at, settings);
    return known?.isAt(state)
      ? known
      : new LookupState(this.table, state, await lookupKeyOf(state.schema, this.opening));
  }

  async planChanges(request: ChangesRequest): Promise<PinnedPlan> {
    const [{ planChanges }, { pinsFor, pinsOfRange }] = await Promise.all([
      import("./changes/plan-changes.ts"),
      import("./changes/range-pins.ts"),
    ]);
    // Planning says best what is wrong with a range.
    const range = await pinsOfRange(this.branchOf(request), request).catch(() => ({ states: [], commits: [] }));
    const plan = await this.blaming(planChanges(this.table, request), () => pinsFor(range), request.signal);
    return { ...plan, pins: pinsFor(range, plan) };
  }

  async planFollowStart(request: FollowRequest): Promise<PinnedStep> {
    const { planFollowStart } = await import("./changes/follow.ts");
    const state = await this.table.resolve(request, request.settings);
    const pins = pinsOfState(state);
    const { plan, position } = await this.blaming(planFollowStart(this.table, request), () => pins, request.signal);
    // A commit may have come in between.
    const { snapshotId, identity } = position;
    return { position, plan: { ...plan, pins: [{ ...pins[0], branch: state.branch.name, snapshotId, identity }] } };
  }

  /** Resolves to `undefined` if the next commit is not written yet. */
  async planFollowNext(position: FollowPosition, request: PlanRequest): Promise<PinnedStep | undefined> {
    const [{ planFollowNext }, { pinsFor, pinsOfCommit, pinsOfUnplannedCommit }] = await Promise.all([
      import("./changes/follow.ts"),
      import("./changes/range-pins.ts"),
    ]);
    const branch = this.branchOf(request);
    const planning = planFollowNext(this.table, position, request);
    const step = await this.blaming(planning, () => pinsOfUnplannedCommit(branch, position), request.signal);
    if (!step) return undefined;
    const pins = pinsFor(pinsOfCommit(branch.name, position, step.position), step.plan);
    return { ...step, plan: { ...step.plan, pins } };
  }

  async list(kind: ListingKind, at: StateSelector, settings: ReadingSettings): Promise<Listing> {
    return (await import("./catalog/listings.ts")).listTable(this.table, kind, at, settings);
  }

  private blaming<T>(work: Promise<T>, pins: PinSource, signal: AbortSignal | undefined): Promise<T> {
    return work.catch((error) => blameExpiry(error, this.table, pins, signal));
  }

  private branchOf({ branch, settings }: PlanRequest): Branch {
    const named = branch ?? settings.branch;
    return named === undefined ? this.opening.branch : this.table.branch(named.trim() || MAIN_BRANCH);
  }
}
