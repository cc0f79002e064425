import { type ReadingSettings, tableSettings } from "@paimon-scan/base/settings";
import type { PlannerContext } from "../context.ts";
import { EarlyManifests } from "../manifest/early-manifests.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import { inBackground, pause } from "../pacing.ts";
import type { StateSelector } from "../plan.ts";
import { checkBranchIsGuarded, checkTableKind } from "../planner-options.ts";
import { Branch, type Head, MAIN_BRANCH } from "./branch.ts";
import { type TableState, underOwnRules } from "./state.ts";
import { type Travel, travelOfSelector, travelOfSettings, travelTo } from "./time-travel.ts";

const MAX_HELD_BRANCHES = 64;

/** A table's branches, and the choice of a state by selectors and options. */
export class Table {
  readonly earlyManifests: EarlyManifests;
  private readonly branches = new Map<string, Branch>();
  private lastMain: { isGuarded: boolean; askedAt: number } | undefined;

  constructor(
    readonly context: PlannerContext,
    readonly root: string,
  ) {
    this.earlyManifests = new EarlyManifests(context, root);
  }

  branch(name: string): Branch {
    let branch = this.branches.get(name);
    if (!branch) {
      if (this.branches.size >= MAX_HELD_BRANCHES) this.branches.clear();
      branch = new Branch(this.context, this.root, name, this.earlyManifests);
      this.branches.set(name, branch);
    }
    return branch;
  }

  /** Applies `look` to the branch that the caller names, else to the one that the table's own options name. */
  async onBranch<T extends Pick<Head, "schema">>(
    named: string | undefined,
    look: (branch: Branch) => Promise<T>,
    maxStaleMillis = 0,
  ): Promise<T & { branch: Branch }> {
    const branch = this.branch(named?.trim() || MAIN_BRANCH);
    const isManaged = this.context.managed !== undefined;
    const guarding = isManaged && branch.name !== MAIN_BRANCH && inBackground(this.isMainGuarded(maxStaleMillis));
    const found = await look(branch);
    checkTableKind(found.schema.settings, isManaged);
    if (guarding && (await guarding)) checkBranchIsGuarded(found.schema.settings, branch.name);
    const stored = named === undefined ? found.schema.settings.branch : undefined;
    return stored && stored !== branch.name ? this.onBranch(stored, look, maxStaleMillis) : { ...found, branch };
  }

  private async isMainGuarded(maxStaleMillis: number): Promise<boolean> {
    const askedAt = performance.now();
    if (this.lastMain && askedAt - this.lastMain.askedAt < maxStaleMillis) return this.lastMain.isGuarded;
    const isGuarded = (await this.branch(MAIN_BRANCH).latestSchema()).settings.queryAuth;
    this.lastMain = { isGuarded, askedAt };
    return isGuarded;
  }

  /** Reads the branch's newest schema, and with it the hint that the first plan will need. */
  open(named: string | undefined): Promise<{ branch: Branch; schema: TableSchema }> {
    return this.onBranch(named, async (branch) => {
      branch.snapshots.prepare();
      return { schema: await branch.latestSchema() };
    });
  }

  async resolve(selector: StateSelector, caller: ReadingSettings): Promise<TableState> {
    // A local table may answer with no I/O to wait for, and a loop of queries must not starve the event loop.
    const turn = pause();
    if (turn) await turn;
    return this.resolveAtOnce(selector, caller);
  }

  /** A selector outranks the caller's options, which outrank the stored ones. */
  resolveAtOnce(selector: StateSelector, caller: ReadingSettings): Promise<TableState> {
    const travel = travelOfSelector(selector) ?? travelOfSettings(caller);
    return this.resolveTravel(selector.branch ?? caller.branch, travel, caller);
  }

  async resolveTravel(
    name: string | undefined,
    asked: Travel | undefined,
    caller: ReadingSettings,
  ): Promise<TableState> {
    const head = await this.onBranch(
      name,
      (branch) => (asked ? branch.withSchema(travelTo(branch.snapshots, asked)) : branch.head(caller.maxStaleMillis)),
      asked ? 0 : caller.maxStaleMillis,
    );
    const { branch, schema: latestSchema } = head;
    const stored = asked ? undefined : travelOfSettings(latestSchema.settings);
    const snapshot = stored ? await travelTo(branch.snapshots, stored) : head.snapshot;
    const travel = asked ?? stored;
    const state = { ...stateAt({ ...head, snapshot }, caller), travel };
    if (!travel || !snapshot) return state;
    return underOwnRules({ ...state, schema: await branch.schemas.byId(snapshot.schemaId) });
  }
}

/** The head of a branch as a state, whatever the stored selectors say. */
export function stateAt(head: Head & { branch: Branch }, caller: ReadingSettings): TableState {
  const { branch, snapshot, schema } = head;
  return {
    branch,
    snapshot,
    schema,
    latestSchema: schema,
    stored: schema.options,
    caller,
    settings: tableSettings(schema.options, caller),
    ownFields: [],
    travel: undefined,
  };
}
