import type { Warn } from "@paimon-scan/planner/changes/losses";
import { TablePlanner } from "@paimon-scan/planner/table-planner";
import { isRemote } from "@paimon-scan/storage/paths";
import { type CommitScan, followCommits } from "../changes/follower.ts";
import { type OpenedTable, scanChanges } from "../changes/read-changes.ts";
import { scanSettings } from "../engine/caller-options.ts";
import type { Engine } from "../engine/engine.ts";
import { givenKeys } from "../lookup/given-key.ts";
import type { ScanListener } from "../lookup/key-reads.ts";
import { Lookups } from "../lookup/lookups.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import { batchOf, type Listing } from "../results/listing.ts";
import { rowsOf } from "../results/rows.ts";
import type { Result } from "../sinks/sink.ts";
import { checkShard, shardOf } from "../splits/shard.ts";
import {
  ANSWER_SETTINGS,
  checkSettings,
  notInParts,
  QUERY_SETTINGS,
  STATE_SETTINGS,
  stateSelector,
} from "./arguments.ts";
import { plannedTable } from "./planned-table.ts";
import { columnInfo, parseQuery } from "./query.ts";
import { awaitableRows } from "./rows.ts";
import { ScanImpl } from "./scan.ts";
import { searchTable } from "./search.ts";
import { traced } from "./tracing.ts";
import type {
  Abortable,
  ChangesSettings,
  FollowSettings,
  GetSettings,
  Key,
  Row,
  ScanSettings,
  SearchSettings,
  StateSettings,
  Table,
  TableSchema,
} from "./types.ts";

const LISTING_SETTINGS = {
  snapshots: ["branch"],
  tags: ["branch"],
  branches: [],
  partitions: STATE_SETTINGS,
  files: STATE_SETTINGS,
} as const;

export type TableListing = keyof typeof LISTING_SETTINGS;
type ListSettings = Abortable & StateSettings;

export async function openTableAt(
  location: string,
  engine: Engine,
  options: ReadSettings,
  signal: AbortSignal | undefined,
): Promise<TableImpl> {
  if (isRemote(location)) engine.actor.expectRemote();
  const context = engine.plannerContext(options.backend);
  const open = (): Promise<TablePlanner> => TablePlanner.open(location, context, options.reading);
  const planner = await engine.run([signal], (signal) => context.query(signal, open));
  return new TableImpl({ location, engine, context, planner, options });
}

export class TableImpl implements Table {
  readonly location: string;
  readonly schema: TableSchema;
  readonly #opened: OpenedTable;
  readonly #lookups: Lookups;

  constructor(opened: OpenedTable) {
    const { fields, partitionKeys, primaryKeys } = opened.planner.opening.schema;
    this.location = opened.location;
    this.schema = { columns: fields.map(columnInfo), partitionKeys: [...partitionKeys], primaryKeys: [...primaryKeys] };
    this.#opened = opened;
    this.#lookups = new Lookups(opened);
  }

  scan(settings: ScanSettings = {}): ScanImpl {
    checkSettings(settings, [...QUERY_SETTINGS, ...ANSWER_SETTINGS, ...STATE_SETTINGS, "shard"], "scan()");
    const { engine, context, planner } = this.#opened;
    const options = scanSettings(this.#opened.options, settings.options);
    const { bind, isAnswer, limit } = parseQuery(settings, options.reading.timeZone);
    const shard = checkShard(settings.shard);
    if (shard && isAnswer) throw notInParts("a shard");
    // A limit would cut the plan short before it is shared out.
    const request = {
      ...stateSelector(settings),
      limit: shard ? undefined : limit,
      isSharded: shard !== undefined,
      settings: options.reading,
    };
    return new ScanImpl(engine, {
      location: this.location,
      source: "table",
      options,
      signal: settings.signal,
      plan: async (metrics, signal) => {
        const whole = await context.query(signal, () => planner.plan({ ...request, bind, metrics, signal }));
        const plan = shard ? { ...whole, ...shardOf(whole, shard), query: { ...whole.query, limit } } : whole;
        return plannedTable(engine, this.location, plan);
      },
    });
  }

  search(settings: SearchSettings): ScanImpl {
    return searchTable(this.#opened, settings);
  }

  /** `warn` is not public. */
  changes(settings: ChangesSettings, warn?: Warn): ScanImpl {
    return scanChanges(this.#opened, settings, warn);
  }

  /** `warn` is not public. */
  follow(settings: FollowSettings = {}, warn?: Warn): AsyncGenerator<CommitScan, void> {
    return followCommits(this.#opened, settings, warn);
  }

  get(key: Key, settings: GetSettings = {}): Promise<Row | undefined> {
    const find = async (): Promise<Row | undefined> => (await this.#lookups.find(givenKeys([key]), settings))[0];
    return traced({ kind: "get", location: this.location }, find);
  }

  getMany(keys: readonly Key[], settings: GetSettings = {}): Promise<(Row | undefined)[]> {
    const find = async (): Promise<(Row | undefined)[]> => this.#lookups.find(givenKeys(keys), settings);
    return traced({ kind: "getMany", location: this.location }, find);
  }

  snapshots(settings: ListSettings = {}): Promise<Row[]> {
    return this.#listRows("snapshots", settings);
  }

  tags(settings: ListSettings = {}): Promise<Row[]> {
    return this.#listRows("tags", settings);
  }

  branches(settings: Abortable = {}): Promise<Row[]> {
    return this.#listRows("branches", settings);
  }

  partitions(settings: ListSettings = {}): Promise<Row[]> {
    return this.#listRows("partitions", settings);
  }

  files(settings: ListSettings = {}): Promise<Row[]> {
    return this.#listRows("files", settings);
  }

  /** Not public. */
  readKeys(keys: readonly Key[], settings: GetSettings, onScan: ScanListener): Promise<Result> {
    return this.#lookups.readOnce(givenKeys(keys), settings, onScan);
  }

  /** Not public. */
  async list(kind: TableListing, settings: ListSettings): Promise<Listing> {
    checkSettings(settings, ["signal", ...LISTING_SETTINGS[kind]], `${kind}()`);
    const state = stateSelector(settings);
    const { engine, context, planner, options } = this.#opened;
    return engine.run([settings.signal], (signal) =>
      context.query(signal, () => planner.list(kind, state, options.reading)),
    );
  }

  #listRows(kind: TableListing, settings: ListSettings): Promise<Row[]> {
    return traced({ kind, location: this.location }, async () => {
      const listing = await this.list(kind, settings);
      return awaitableRows(() => rowsOf(listing.fields, batchOf(listing)));
    });
  }
}
