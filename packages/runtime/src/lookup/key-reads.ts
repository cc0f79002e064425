import type { Metrics } from "@paimon-scan/base/metrics";
import type { CacheUser } from "@paimon-scan/planner/cache/metadata-cache";
import type { HomeFile, Homes } from "@paimon-scan/planner/keys/homes";
import type { Key } from "@paimon-scan/planner/keys/sections";
import type { LookupState } from "@paimon-scan/planner/lookup-state";
import { pause } from "@paimon-scan/planner/pacing";
import type { Permit } from "@paimon-scan/planner/plan";
import type { PinnedPlan } from "@paimon-scan/planner/table/pins";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { valueAt } from "@paimon-scan/reader/column/values";
import { type Output, outputFields } from "@paimon-scan/reader/expression/answer";
import { allOf, inputsOf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { fetchesBlobs, type Query } from "@paimon-scan/reader/scan/read-context";
import { columnOf } from "@paimon-scan/reader/sql/bind-value";
import { distinctFields, type Field } from "@paimon-scan/reader/types/data-type";
import { rootOf } from "@paimon-scan/reader/types/field-path";
import { invalidArgument } from "../api/arguments.ts";
import { plannedTable } from "../api/planned-table.ts";
import { parseQuery } from "../api/query.ts";
import { ScanImpl } from "../api/scan.ts";
import type { Row } from "../api/types.ts";
import type { OpenedTable } from "../changes/read-changes.ts";
import { batchOf } from "../results/listing.ts";
import { hasHandles, objectReader } from "../results/rows.ts";
import { FoundRows } from "./found-rows.ts";
import type { KeyRange } from "./home.ts";
import { keysPredicate, MAX_EXACT_KEYS, rangePredicate } from "./key-terms.ts";
import { KeyedRows, keyColumnsOf } from "./keyed-rows.ts";

export type ScanListener = (metrics: () => Metrics) => void;

/** The reads behind lookups in one state of a table. Each is an ordinary scan, which goes first as short work. */
export class KeyReads {
  /** The columns of the primary key that are partition keys. */
  readonly partitionKey: Field[];
  /** They come first in every batch of rows. */
  readonly columns: Field[];
  /** The same, as the caller named them. */
  readonly shown: Field[];
  /** What is given in place of `columns`, if one of them is masked. */
  private readonly masked: Output[] | undefined;

  constructor(
    private readonly table: OpenedTable,
    readonly state: LookupState,
    named: readonly string[] | undefined,
    readonly permit: Permit | undefined,
    private readonly onScan?: ScanListener,
  ) {
    const { bind } = parseQuery({ columns: named });
    const { columns, outputs } = state.columns(bind);
    if (
      outputs &&
      (outputs.length !== columns.length || outputs.some(({ expression }) => expression.op !== "column"))
    ) {
      throw invalidArgument(
        "get() returns columns and the members of rows, each once. For an element, return its whole column. For a part of a variant, leave out the cast.",
      );
    }
    this.columns = columns;
    const isMasked = permit && columns.some((field) => permit.masks.has(rootOf(field).id));
    this.masked = isMasked ? state.columns(bind, permit).outputs : undefined;
    const shown = this.masked ?? outputs;
    this.shown = shown ? outputFields(shown) : columns;
    this.partitionKey = state.key.fields.filter((field) => !state.sortKey.includes(field));
  }

  /** Where the row of each primary key is, if it has one. */
  async rowsOf(keys: readonly Key[], signal: AbortSignal | undefined): Promise<FoundRows> {
    const { fields } = this.state.key;
    const found = await FoundRows.for(keys, fields);
    const columns = distinctFields([...this.columns, ...fields]);
    // A filter on more keys would let other rows by, and fetch their blobs.
    const step = fields.length > 1 && fetchesBlobs(columns) ? MAX_EXACT_KEYS : Number.POSITIVE_INFINITY;
    for (let start = 0; start < keys.length; start += step) {
      const query = this.queryOf(columns, await keysPredicate(fields, keys.slice(start, start + step)));
      const batches = await this.read((user) => this.state.plan(query, this.permit, undefined, user), signal);
      for await (const batch of batches) await found.add(batch, keyReaderOf(batch, columns, fields));
    }
    return found;
  }

  /** The row of each primary key, if it has one. */
  async objectsOf(keys: readonly Key[], signal: AbortSignal): Promise<(Row | undefined)[]> {
    const found = await this.rowsOf(keys, signal);
    const { engine, options, location } = this.table;
    const handles = hasHandles(this.shown)
      ? new (await import("../results/blob-handles.ts")).BlobHandles(engine, options, { location, isKeyed: true })
      : undefined;
    const rows = await found.map(({ columns }) => objectReader(this.shown, columns, handles?.handleOf));
    await handles?.findSizes(signal);
    return rows;
  }

  /** `partition` holds the values of `partitionKey`. */
  homesOf(partition: Key, signal: AbortSignal): Promise<Homes> {
    return this.table.context.query(signal, async () =>
      this.state.homes(await keysPredicate(this.partitionKey, [partition]), { metrics: {}, signal }),
    );
  }

  /** All rows of a home within a range of sort keys. Absent if they take more than `maxBytes`. */
  async rowsIn(
    { partition, bucket, range }: { partition: Key; bucket: number | undefined; range: KeyRange },
    maxBytes: number,
    signal: AbortSignal,
  ): Promise<KeyedRows | undefined> {
    const { state } = this;
    const predicate = allOf([
      await keysPredicate(this.partitionKey, [partition]),
      rangePredicate(state.sortKey, range),
    ]);
    const columns = distinctFields([...this.columns, ...state.sortKey]);
    const query = this.queryOf(columns, predicate);
    const batch = await joined(
      await this.read((user) => state.plan(query, this.permit, bucket, user), signal),
      columns,
      maxBytes,
    );
    return batch && KeyedRows.of(batch, columns, state.sortKey);
  }

  /** The sort keys of all of a file's records. Absent if they take more than `maxBytes`. */
  async keysOf({ split }: HomeFile, maxBytes: number, signal: AbortSignal): Promise<KeyedRows | undefined> {
    const { state } = this;
    const batch = await joined(
      await this.read((user) => state.planKeysOf(split, user), signal),
      state.sortKey,
      maxBytes,
    );
    return batch && KeyedRows.of(batch, state.sortKey, state.sortKey);
  }

  /** The sort keys that cut a file into parts of equal length, its first and last among them. */
  async samplesOf({ split }: HomeFile, parts: number, signal: AbortSignal): Promise<Key[]> {
    const { state } = this;
    const [file] = split.files;
    const positions = Array.from({ length: parts + 1 }, (_, i) => Math.floor((i * (file.rowCount - 1)) / parts));
    const rows = [...new Set(positions)].flatMap((position) => [position, position + 1]);
    const sampled = { ...split, files: [{ ...file, rows }] };
    const samples: Key[] = [];
    for await (const batch of await this.read((user) => state.planKeysOf(sampled, user), signal)) {
      const keyAt = keyReaderOf(batch, state.sortKey, state.sortKey);
      for (let row = 0; row < batch.rowCount; row++) samples.push(keyAt(row));
    }
    return samples;
  }

  /** `columns` start with those that were asked for. The rest are of the key, which has no mask. */
  private queryOf(columns: Field[], predicate: Predicate): Query {
    const { masked } = this;
    if (!masked) return { columns, predicate };
    const outputs = columns.map((field, at) => masked[at] ?? { name: field.name, expression: columnOf(field) });
    return { columns: inputsOf(...outputs.map(({ expression }) => expression)), outputs, predicate };
  }

  private async read(
    plan: (user: CacheUser) => Promise<PinnedPlan>,
    signal: AbortSignal | undefined,
  ): Promise<AsyncIterable<Batch> | Iterable<Batch>> {
    const { engine, context, location, options } = this.table;
    const scan = new ScanImpl(engine, {
      location,
      source: "table",
      options,
      signal,
      plan: async (metrics, signal) =>
        plannedTable(engine, location, await context.query(signal, () => plan({ metrics, signal })), true),
    });
    this.onScan?.(() => scan.metrics());
    return (await scan.result()).into({ kind: "batches" });
  }
}

function keyReaderOf(batch: Batch, fields: readonly Field[], keyFields: readonly Field[]): (row: number) => Key {
  const keyColumns = keyColumnsOf(batch, fields, keyFields);
  return (row) => keyColumns.map((column, i) => valueAt(column, keyFields[i].type, row)) as Key;
}

async function joined(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  fields: Field[],
  maxBytes: number,
): Promise<Batch | undefined> {
  const parts: Batch[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    bytes += batchBytes(batch);
    if (bytes > maxBytes) return undefined;
    parts.push(batch);
  }
  if (parts.length === 0) return batchOf({ fields, rows: [] });
  // Joining a block and indexing it take milliseconds each, and many loads may end in one turn.
  await pause();
  const whole = concatBatches(parts);
  await pause();
  return whole;
}
