import { corrupt, PaimonScanError } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import { joinPath } from "@paimon-scan/storage/paths";
import type { PlannerContext } from "../context.ts";
import type { EarlyManifests } from "../manifest/early-manifests.ts";
import { type Snapshot, snapshotIdentity } from "../metadata/snapshot.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import { ManagedSchemas, ManagedSnapshots } from "./managed-history.ts";
import { checkName, listNames } from "./metadata-files.ts";
import { SchemaHistory } from "./schema-history.ts";
import { SnapshotHistory } from "./snapshot-history.ts";

export const MAIN_BRANCH = "main";

/** A snapshot, and the branch's newest schema, which is at least as new. */
export interface Head {
  schema: TableSchema;
  snapshot: Snapshot | undefined;
}

/** One line of a table's history. Manifests and data are shared by all, under the table's root. */
export class Branch {
  readonly folder: string;
  readonly schemas: SchemaHistory;
  readonly snapshots: SnapshotHistory;
  private lastHead: { head: Head; askedAt: number } | undefined;

  constructor(
    readonly context: PlannerContext,
    readonly root: string,
    readonly name: string,
    readonly earlyManifests?: EarlyManifests,
  ) {
    this.folder = name === MAIN_BRANCH ? root : joinPath(root, "branch", `branch-${checkName("branch", name)}`);
    const { managed: table } = context;
    const managed = table && { context, table, name: name === MAIN_BRANCH ? undefined : name, folder: this.folder };
    this.schemas = managed ? new ManagedSchemas(managed) : new SchemaHistory(context, this.folder);
    this.snapshots = managed ? new ManagedSnapshots(managed) : new SnapshotHistory(context.store, this.folder);
  }

  /** The latest state, or one that was the latest no more than `maxStaleMillis` ago. */
  async head(maxStaleMillis = 0): Promise<Head> {
    const askedAt = performance.now();
    const last = this.lastHead;
    if (last && askedAt - last.askedAt < maxStaleMillis) return last.head;
    const head = await this.withSchema(this.snapshots.latest());
    if (last?.head.snapshot && !mayFollow(last.head.snapshot, head.snapshot)) this.schemas.forgetOlder();
    if (!this.lastHead || this.lastHead.askedAt < askedAt) this.lastHead = { head, askedAt };
    return head;
  }

  /** For when the latest state is known to have changed. */
  forgetHead(): void {
    this.lastHead = undefined;
  }

  /** Looks for the newest schema while the snapshot is on its way. */
  async withSchema(finding: Promise<Snapshot | undefined>): Promise<Head> {
    // Settled together, so that a missing branch is reported as such and not as a missing snapshot.
    const [first, second] = await Promise.allSettled([this.latestSchema(), finding]);
    if (first.status === "rejected") throw first.reason;
    if (second.status === "rejected") throw second.reason;
    const snapshot = second.value;
    if (!snapshot || snapshot.schemaId <= first.value.id) return { schema: first.value, snapshot };
    const schema = await this.latestSchema();
    if (snapshot.schemaId <= schema.id) return { schema, snapshot };
    const path = joinPath(this.folder, "schema", `schema-${snapshot.schemaId}`);
    throw corrupt(`The schema of snapshot ${snapshot.id} is missing.`, path);
  }

  async latestSchema(): Promise<TableSchema> {
    const schema = await this.schemas.latest();
    if (schema) return schema;
    const { store } = this.context;
    if (this.name === MAIN_BRANCH) throw await (await import("../catalog/not-a-table.ts")).notATable(store, this.root);
    const near = suggestNames(this.name, [MAIN_BRANCH, ...(await branchNames(this.context, this.root))]);
    throw new PaimonScanError("NOT_FOUND", `The table has no branch ${JSON.stringify(this.name)}.${near}`, {
      file: this.folder,
    });
  }
}

/** Those besides the main one. */
export async function branchNames({ store, managed, sharedSignal }: PlannerContext, root: string): Promise<string[]> {
  const served = await managed?.names("branches", undefined, sharedSignal);
  return served?.filter((name) => name !== MAIN_BRANCH) ?? listNames(store, joinPath(root, "branch"), "branch-");
}

function mayFollow(earlier: Snapshot, later: Snapshot | undefined): boolean {
  if (later === earlier) return true;
  return later !== undefined && (later.id > earlier.id || snapshotIdentity(later) === snapshotIdentity(earlier));
}
