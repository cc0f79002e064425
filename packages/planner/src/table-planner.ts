import type { ReadingSettings } from "@paimon-scan/base/settings";
import type { Listing, ListingKind } from "./catalog/listings.ts";
import type { FollowRequest, FollowStep } from "./changes/follow.ts";
import type { ChangesRequest } from "./changes/plan-changes.ts";
import type { FollowPosition } from "./changes/position.ts";
import type { PlannerContext } from "./context.ts";
import type { Described, DescribeRequest, RowShape, ShapeRequest } from "./describe/describe.ts";
import { LookupState } from "./lookup-state.ts";
import type { TableSchema } from "./metadata/table-schema.ts";
import { inBackground } from "./pacing.ts";
import type { PlanRequest, StateSelector } from "./plan.ts";
import { planAhead } from "./scan/plan-ahead.ts";
import type { SystemTable } from "./system/system-table.ts";
import type { Branch } from "./table/branch.ts";
import { lookupKeyOf } from "./table/lookup-key.ts";
import { type PinnedPlan, pinned } from "./table/pins.ts";
import type { TableState } from "./table/state.ts";
import { Table } from "./table/table.ts";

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
    const opening = table.open(branch);
    table.earlyManifests.list();
    return new TablePlanner(table, await opening);
  }

  async plan(request: PlanRequest): Promise<PinnedPlan> {
    const resolving = this.table.resolve(request, request.settings);
    this.table.earlyManifests.fetch(this.opening.schema.settings);
    const planning = inBackground(planAhead(this.table, resolving, this.lastState, request));
    const state = await resolving;
    if (state.branch.name === this.opening.branch.name) this.lastState = state;
    return pinned(this.table, planning, state, request.signal);
  }

  /** Gives `known` again if the same selector and settings gave it, and nothing has changed since. */
  async lookupState(at: StateSelector, settings: ReadingSettings, known?: LookupState): Promise<LookupState> {
    // Lookups are gathered over a turn of the event loop already, and must not queue behind the plans of scans.
    const resolving = this.table.resolveAtOnce(at, settings);
    this.table.earlyManifests.fetch(this.opening.schema.settings);
    const state = await resolving;
    return known?.isAt(state)
      ? known
      : new LookupState(this.table, state, await lookupKeyOf(state.schema, this.opening));
  }

  async planChanges(request: ChangesRequest): Promise<PinnedPlan> {
    return (await import("./changes/plan-changes.ts")).planChanges(this.table, request);
  }

  /** What comes after `position`, or first of all if there is none. */
  async planFollow(position: FollowPosition | undefined, request: FollowRequest): Promise<FollowStep> {
    return (await import("./changes/follow.ts")).planFollow(this.table, position, request);
  }

  async system(name: string): Promise<SystemTable> {
    return (await import("./system/system-tables.ts")).openSystemTable(this.table, name, this.opening.schema);
  }

  async describe(request: DescribeRequest): Promise<Described> {
    return (await import("./describe/describe.ts")).describeTable(this.table, request);
  }

  /** It reads no manifest. */
  async rowShape(request: ShapeRequest): Promise<RowShape> {
    return (await import("./describe/describe.ts")).rowShapeOf(this.table, request);
  }

  async list(kind: ListingKind, at: StateSelector, settings: ReadingSettings): Promise<Listing> {
    return (await import("./catalog/listings.ts")).listTable(this.table, kind, at, settings);
  }
}
