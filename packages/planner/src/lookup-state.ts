import { createHash } from "node:crypto";
import { serialize } from "node:v8";
import { assert } from "@paimon-scan/base/errors";
import { tableSettings } from "@paimon-scan/base/settings";
import { type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Split } from "@paimon-scan/reader/scan/split";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import { maskedKey } from "@paimon-scan/reader/sql/scope";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { rootOf } from "@paimon-scan/reader/types/field-path";
import { LRUCache } from "lru-cache";
import type { CacheUser } from "./cache/metadata-cache.ts";
import { Homes, isExactKey } from "./keys/homes.ts";
import { type Snapshot, snapshotIdentity } from "./metadata/snapshot.ts";
import type { Permit, Plan, PlanRequest } from "./plan.ts";
import { checkScanOptions } from "./planner-options.ts";
import { withBlobTypes } from "./scan/blob-uses.ts";
import { checkReadable, finishPlan, systemFieldsOf } from "./scan/layout.ts";
import { planScan } from "./scan/plan-scan.ts";
import { type PlanWork, SnapshotScan } from "./scan/snapshot-scan.ts";
import type { LookupKey } from "./table/lookup-key.ts";
import { blameExpiry, type PinnedPlan, pinned, pinsOfState } from "./table/pins.ts";
import { isGuarded, type TableState } from "./table/state.ts";
import type { Table } from "./table/table.ts";

const MAX_HELD_PERMITS = 64;

/** One state of a table, for any number of lookups by primary key. */
export class LookupState {
  /** Names its files. */
  readonly id: string;
  /**
   * Names all that decides its rows besides the files. Absent if its rows must not be kept: a second branch may give
   * some, or the caller has turned skipping off or sees only one bucket.
   */
  readonly rules: string | undefined;
  /** The primary key without the partition keys. */
  readonly sortKey: Field[];
  /** Whether ranges of keys have one meaning. */
  readonly isOrdered: boolean;
  /** Whether its lookups need a `permit`. */
  readonly isGuarded: boolean;
  /** By the columns that were asked about. */
  private permits: LRUCache<string, { permit: Permit; askedAt: number }> | undefined;

  constructor(
    private readonly table: Table,
    private readonly state: TableState,
    readonly key: LookupKey,
  ) {
    const { snapshot, schema, settings } = state;
    checkScanOptions(settings);
    this.id = filesId(snapshot);
    this.isGuarded = isGuarded(state);
    this.sortKey = sortKeyOf(schema);
    this.isOrdered = this.sortKey.length > 0 && key.fields.every(isExactKey);
    const isWholeBranch = !settings.fallbackBranch && !settings.primaryBranch && settings.onlyBucket === undefined;
    const mayKeep = snapshot && settings.pruning && isWholeBranch;
    this.rules = mayKeep ? rulesOf(state) : undefined;
  }

  /** For a state that the same selector and settings gave. A schema stays one object for as long as its file is unchanged. */
  isAt({ branch, schema, latestSchema, snapshot }: TableState): boolean {
    const { state } = this;
    const hasSameSchemas = schema === state.schema && latestSchema === state.latestSchema;
    return branch === state.branch && hasSameSchemas && filesId(snapshot) === this.id;
  }

  /** Whether a permit for one of the two is good for the other. */
  sharesPermitsWith({ state: other }: LookupState): boolean {
    const { branch, schema, latestSchema } = this.state;
    return branch === other.branch && schema === other.schema && latestSchema === other.latestSchema;
  }

  /** What the catalog lets a lookup of these columns see, now or within the caller's staleness. */
  async permit(columns: readonly Field[]): Promise<Permit> {
    const { state, key } = this;
    const named = [...columns.map(rootOf), ...key.fields];
    const [id, askedAt] = [named.map(({ id }) => id).join(), performance.now()];
    this.permits ??= new LRUCache({ max: MAX_HELD_PERMITS });
    const held = this.permits.get(id);
    if (held && askedAt - held.askedAt < (state.caller.maxStaleMillis ?? 0)) return held.permit;
    const permit = await (await import("./access/permit.ts")).permitFor(state, named);
    const masked = key.fields.find((field) => permit.masks.has(field.id));
    if (masked) throw maskedKey(masked, "and a lookup would tell which raw keys exist. Scan with a filter instead.");
    if ((this.permits.get(id)?.askedAt ?? 0) <= askedAt) this.permits.set(id, { permit, askedAt });
    return permit;
  }

  /** What a caller names, if it can be read. */
  columns(bind: PlanRequest["bind"], permit?: Permit): Pick<Query, "columns" | "outputs"> {
    const { state } = this;
    const maskOf = permit && (({ id }: Field) => permit.masks.get(id));
    const { columns, outputs } = bind(state.schema.fields, systemFieldsOf(state), undefined, [], maskOf);
    checkReadable(this.state, { columns, predicate: TRUE });
    return withBlobTypes(state, { columns, outputs });
  }

  /** An ordinary scan, of one bucket if that is given. `query` has the masks of `permit`, and is given its filter. */
  plan(query: Query, permit: Permit | undefined, bucket: number | undefined, user: CacheUser): Promise<PinnedPlan> {
    const { table, state } = this;
    assert(permit || !this.isGuarded, "A lookup was planned without its catalog's rules.");
    const narrowed = bucket === undefined ? state : inBucket(state, bucket);
    const planning = planScan(table, narrowed, { ...user, bind: () => query, permit, settings: state.caller });
    return pinned(table, planning, state, user.signal);
  }

  /** The sort keys of a split of this table, which need not be of this state. */
  async planKeysOf(split: Split, user: CacheUser): Promise<PinnedPlan> {
    const plan: Plan = await finishPlan(this.state, this.work(TRUE, user), [split]);
    return { ...plan, pins: [] };
  }

  /** For a state that has `rules`. */
  async homes(partition: Predicate, user: CacheUser): Promise<Homes> {
    const { table, state } = this;
    const scan = new SnapshotScan(state, state.snapshot as Snapshot, this.work(partition, user));
    const files = scan.liveFiles().catch((error) => blameExpiry(error, table, () => pinsOfState(state), user.signal));
    return Homes.of(scan, await files);
  }

  private work(predicate: Predicate, { metrics, signal }: CacheUser): PlanWork {
    return { query: { columns: this.sortKey, predicate }, metrics, signal, stages: [], indexes: [] };
  }
}

function inBucket(state: TableState, onlyBucket: number): TableState {
  return { ...state, settings: tableSettings(state.stored, { ...state.caller, onlyBucket }) };
}

function filesId(snapshot: Snapshot | undefined): string {
  return snapshot ? `${snapshotIdentity(snapshot)}/${snapshot.indexManifest}` : "";
}

/** An old state has rules of its own, so that it does not take turns with the latest. */
function rulesOf({ branch, schema, stored, ownFields, caller, travel, snapshot }: TableState): string {
  const table = [branch.context.store.id, branch.folder, travel && snapshot?.id];
  const shape = [schema.fields, schema.primaryKeys, schema.partitionKeys, ownFields];
  const reading = { ...caller, maxStaleMillis: undefined };
  return createHash("sha256")
    .update(serialize([table, shape, stored, reading]))
    .digest("base64");
}
