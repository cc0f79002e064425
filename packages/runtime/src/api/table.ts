import { unsupported } from "@paimon-scan/base/errors";
import type { Warn } from "@paimon-scan/planner/changes/losses";
import type { RowShape, RowTypes } from "@paimon-scan/planner/describe/describe";
import type { Plan } from "@paimon-scan/planner/plan";
import { isRemote } from "@paimon-scan/storage/paths";
import { type CommitScan, followCommits } from "../changes/follower.ts";
import { type OpenedTable, scanChanges } from "../changes/read-changes.ts";
import { scanSettings } from "../engine/caller-options.ts";
import { mayHaveGlobalIndexes, type NamedTable, shownLocation } from "../engine/open-table.ts";
import { givenKeys } from "../lookup/given-key.ts";
import type { KeyFinder } from "../lookup/key-finder.ts";
import type { ScanListener } from "../lookup/key-reads.ts";
import { Lookups } from "../lookup/lookups.ts";
import { batchOf, type Listing } from "../results/listing.ts";
import { rowsOf } from "../results/rows.ts";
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
  BranchRow,
  ChangesSettings,
  FileRow,
  FollowSettings,
  GetSettings,
  Key,
  PartitionRow,
  Row,
  ScanSettings,
  SearchSettings,
  SnapshotRow,
  StateSettings,
  Table,
  TableDescription,
  TableSchema,
  TagRow,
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

export class TableImpl implements Table {
  readonly location: string;
  readonly schema: TableSchema;
  readonly #opened: NamedTable;
  readonly #lookups: Lookups;

  constructor(opened: NamedTable) {
    const { fields, partitionKeys, primaryKeys } = opened.system?.shape ?? opened.planner.opening.schema;
    this.location = shownLocation(opened);
    this.schema = { columns: fields.map(columnInfo), partitionKeys: [...partitionKeys], primaryKeys: [...primaryKeys] };
    this.#opened = opened;
    this.#lookups = new Lookups(opened);
  }

  scan(settings: ScanSettings = {}): ScanImpl {
    checkSettings(settings, [...QUERY_SETTINGS, ...ANSWER_SETTINGS, ...STATE_SETTINGS, "shard"], "scan()");
    const { location, engine, context, planner, system } = this.#opened;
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
      plan: async (metrics, signal, readEarly) => {
        const mayBeLookup = settings.where !== undefined && mayHaveGlobalIndexes(planner.opening.schema.settings);
        if (isRemote(location) && !mayBeLookup) engine.getReadyFor("scan");
        const onGuess = (guess: Plan): void => {
          if (isRemote(location) && !shard && guess.splits.length > 0)
            readEarly?.(plannedTable(engine, location, guess));
        };
        const whole = await context.query(signal, () =>
          (system ?? planner).plan({ ...request, bind, metrics, signal, onGuess }),
        );
        const plan = shard ? { ...whole, ...shardOf(whole, shard), query: { ...whole.query, limit } } : whole;
        return plannedTable(engine, location, plan);
      },
    });
  }

  search(settings: SearchSettings): ScanImpl {
    return searchTable(this.#tableFor("search"), settings);
  }

  /** `warn` is not public. */
  changes(settings: ChangesSettings, warn?: Warn): ScanImpl {
    return scanChanges(this.#tableFor("changes"), settings, warn);
  }

  /** `warn` is not public. */
  follow(settings: FollowSettings = {}, warn?: Warn): AsyncGenerator<CommitScan, void> {
    return followCommits(this.#tableFor("follow"), settings, warn);
  }

  get(key: Key, settings: GetSettings = {}): Promise<Row | undefined> {
    const find = async (): Promise<Row | undefined> =>
      (await this.#lookupsFor("get").find(givenKeys([key]), settings))[0];
    return traced({ kind: "get", location: this.location }, find);
  }

  getMany(keys: readonly Key[], settings: GetSettings = {}): Promise<(Row | undefined)[]> {
    const find = async (): Promise<(Row | undefined)[]> => this.#lookupsFor("getMany").find(givenKeys(keys), settings);
    return traced({ kind: "getMany", location: this.location }, find);
  }

  describe(settings: ListSettings = {}): Promise<TableDescription> {
    return traced({ kind: "describe", location: this.location }, async () => {
      checkSettings(settings, ["signal", ...STATE_SETTINGS], "describe()");
      const { planner, system, options } = this.#opened;
      const request = { at: stateSelector(settings), settings: options.reading, system, bind: parseQuery({}).bind };
      const described = await this.#query(settings, (signal) => planner.describe({ ...request, signal }));
      return (await import("./describe.ts")).tableDescription(this.location, system !== undefined, described);
    });
  }

  snapshots(settings: ListSettings = {}): Promise<SnapshotRow[]> {
    return this.#listRows("snapshots", settings);
  }

  tags(settings: ListSettings = {}): Promise<TagRow[]> {
    return this.#listRows("tags", settings);
  }

  branches(settings: Abortable = {}): Promise<BranchRow[]> {
    return this.#listRows("branches", settings);
  }

  partitions(settings: ListSettings = {}): Promise<PartitionRow[]> {
    return this.#listRows("partitions", settings);
  }

  files(settings: ListSettings = {}): Promise<FileRow[]> {
    return this.#listRows("files", settings);
  }

  /** Not public. */
  keyFinder(settings: GetSettings, onScan: ScanListener): Promise<KeyFinder> {
    return this.#lookupsFor("get").finder(settings, onScan);
  }

  /** Not public. */
  async list(kind: TableListing, settings: ListSettings): Promise<Listing> {
    checkSettings(settings, ["signal", ...LISTING_SETTINGS[kind]], `${kind}()`);
    const state = stateSelector(settings);
    const { planner, options } = this.#tableFor(kind);
    return this.#query(settings, () => planner.list(kind, state, options.reading));
  }

  /** Not public. */
  rowShape(settings: ListSettings, types: RowTypes): Promise<RowShape> {
    const { planner, system, options } = this.#opened;
    const request = { at: stateSelector(settings), settings: options.reading, system, types };
    return this.#query(settings, () => planner.rowShape(request));
  }

  #query<T>(settings: Abortable, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { engine, context } = this.#opened;
    return engine.run([settings.signal], (signal) => context.query(signal, () => work(signal)));
  }

  /** For all that a system table does not have. */
  #tableFor(call: string): OpenedTable {
    const { system } = this.#opened;
    if (!system) return this.#opened;
    throw unsupported(`The system table $${system.name} can only be scanned. For ${call}, open the table itself.`);
  }

  #lookupsFor(call: string): Lookups {
    this.#tableFor(call);
    return this.#lookups;
  }

  #listRows<Listed extends Row>(kind: TableListing, settings: ListSettings): Promise<Listed[]> {
    return traced({ kind, location: this.location }, async () => {
      const listing = await this.list(kind, settings);
      return (await awaitableRows(() => rowsOf(listing.fields, batchOf(listing)))) as Listed[];
    });
  }
}
