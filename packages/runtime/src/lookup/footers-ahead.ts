import type { Metrics } from "@paimon-scan/base/metrics";
import type { Plan, PlanRequest } from "@paimon-scan/planner/plan";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { fieldsOf, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { DataFile } from "@paimon-scan/reader/scan/split";
import { distinctFields } from "@paimon-scan/reader/types/data-type";
import { isRemote } from "@paimon-scan/storage/paths";
import { plannedTable } from "../api/planned-table.ts";
import type { OpenedTable } from "../changes/read-changes.ts";
import { execute } from "../engine/execute.ts";
import type { ReadSettings } from "../pool/protocol.ts";

/** One lookup may be all that a program wants. */
const LOOKUPS_BEFORE_FETCHING = 2;
/** The footers of so many files, and of so many bytes of files, fit a worker's cache. */
const MAX_TABLE = { files: 128, bytes: 4 * 2 ** 30 };
/** Nobody waits for them, so they must not keep the process alive for long. */
const MAX_MILLIS = 2000;

/**
 * On object storage, an index lookup in a file that no lookup has touched spends a round trip on its footer. Once a table
 * is seen to serve such lookups, the footers of all its files are fetched in the background, if they can be held.
 */
export class FootersAhead {
  private slowLookups = 0;

  constructor(private readonly table: OpenedTable) {}

  /** To be told of each scan that has been read to its end. */
  notice(plan: Plan, metrics: Metrics, request: Pick<PlanRequest, "settings">, options: ReadSettings): void {
    if (!metrics["read.footer-cache.misses"] || !isRemote(this.table.location)) return;
    const stage = plan.stages.find(({ name }) => name === "global index");
    if (!stage || stage.before > MAX_TABLE.files || ++this.slowLookups !== LOOKUPS_BEFORE_FETCHING) return;
    // A lookup that needs a footer meets the same failure, and reports it.
    this.fetch(plan, request, options).catch(() => {});
  }

  private async fetch({ query }: Plan, request: Pick<PlanRequest, "settings">, settings: ReadSettings): Promise<void> {
    const { engine, context, planner, location } = this.table;
    const signals = [AbortSignal.timeout(MAX_MILLIS)];
    const columns = distinctFields([...query.columns, ...fieldsOf(query.predicate)]);
    const bind = () => ({ columns, predicate: TRUE });
    const whole = { ...request, limit: undefined, bind, metrics: {} };
    const plan = await engine.run(signals, (signal) => context.query(signal, () => planner.plan({ ...whole, signal })));
    const units = plan.splits.flatMap((split) =>
      split.files.filter(isParquet).map(({ deletionVector, ...file }) => ({
        split: { ...split, kind: "plain" as const, files: [file] },
        // To cut a slice a reader opens the file, and with no columns it goes no further.
        slice: { index: 0, count: 1 },
      })),
    );
    const bytes = units.reduce((total, { split }) => total + split.files[0].size, 0);
    if (units.length > MAX_TABLE.files || bytes > MAX_TABLE.bytes) return;
    const workload = plannedTable(engine, location, plan).workload({ columns: [], predicate: TRUE });
    const execution = {
      sink: { kind: "count" },
      rowKinds: undefined,
      settings,
      metrics: {},
      signals,
      keepsAll: false,
    } as const;
    // One task, which an idle pool gives to the same worker as it does a lookup.
    for await (const _ of execute(engine, { ...workload, shares: [{ units, bytes }] }, execution));
  }
}

/** Only its footers are kept. */
function isParquet({ path }: DataFile): boolean {
  return extensionOf(path) === "parquet";
}
