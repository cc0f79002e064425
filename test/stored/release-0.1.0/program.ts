// Uses every name, method, setting and result field of `paimon-scan` 0.1.0. It must compile, and run.

import assert from "node:assert/strict";
import { open, readdir, readFile, stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import type * as P from "paimon-scan";
import { and, col, createRuntime, not, or, PaimonScanError } from "paimon-scan";

/** An argument with the whole of its released type, so that a narrower parameter does not compile. */
export const given = <T>(value: T): T => value;
/** The same for a setting, which may be given as `undefined`. */
export const optional = <T>(value?: T): T | undefined => value;

/** A result must be there, and be a `T`. `any` is refused, as that is what a broken declaration turns into. */
export function gives<T>(): <V extends T>(value: V, ...notAny: unknown extends V ? [never] : []) => void {
  return (value, ..._) => assert.notEqual(value, undefined);
}

type Literal = string | number | bigint | boolean | Date | Uint8Array | null;
type Parameter = Literal | readonly Literal[];
type Params = readonly Parameter[] | Readonly<Record<string, Parameter>>;
type Options = Readonly<Record<string, string | number | boolean | undefined>>;
type Key = Literal | readonly Literal[] | Readonly<Record<string, Literal>>;
type Point = number | bigint | string;
type Value = null | boolean | number | bigint | string | Uint8Array | Value[] | Map<Value, Value> | ValueRow;
type ValueRow = { [column: string]: Value };

export const ERROR_CODES = [
  ...(["INVALID_ARGUMENT", "INVALID_OPTION", "INVALID_FILTER", "UNKNOWN_COLUMN", "NOT_FOUND", "NOT_A_TABLE"] as const),
  ...(["SNAPSHOT_NOT_FOUND", "SNAPSHOT_EXPIRED", "FORBIDDEN", "THROTTLED", "TIMED_OUT", "UNAVAILABLE"] as const),
  ...(["IO_ERROR", "CORRUPT", "UNSUPPORTED", "LIMIT_EXCEEDED", "MERGE_FAILED", "ABORTED", "CLOSED"] as const),
  ...(["WORKER_FAILED", "INTERNAL"] as const),
] satisfies P.ErrorCode[];

given<P.Literal>(given<Literal>(1));
given<P.SqlParams>(given<Params>([]));
given<P.Options>(given<Options>({}));
given<P.Key>(given<Key>(1));
given<P.SnapshotOrTag>(given<Point>(1));
given<P.RowValue>(given<Value>(1));
given<P.Row>(given<ValueRow>({}));

// Settings are spelt out in each call, because TypeScript reports an unknown property only in a literal.
const signal = optional<AbortSignal>(new AbortController().signal);
const options = optional<Options>({ "read.late-prefetch": true, "scan.max-staleness": 0, branch: undefined });
const columns = optional<readonly string[]>(["id"]);
const where = optional<string | P.Filter>("id >= ?");
const params = optional<Params>([0]);
const limit = optional<number>(100);
const snapshot = optional<number | bigint>(2n);
const tag = optional<string>();
const asOf = optional<Date | number | string>();
const branch = optional<string>("main");
const shard = optional<{ index: number; count: number }>({ index: 0, count: 1 });
const from = given<Point>(1);
const to = optional<Point>(2);
const mode = optional<"auto" | "delta" | "changelog" | "diff">("delta");
const checkpoint = optional<string>();
const wait = optional<boolean>(false);
const pollMillis = optional<number>(10);

given<P.Abortable>({ signal });
given<P.OpenSettings>({ signal, options });
given<P.QuerySettings>({ signal, options, columns, where, params, limit });
given<P.StateSettings>({ snapshot, tag, asOf, branch });
given<P.Shard>({ index: given<number>(0), count: given<number>(1) });
given<P.ScanSettings>({ signal, options, columns, where, params, limit, snapshot, tag, asOf, branch, shard });
given<P.ChangesSettings>({ signal, options, columns, where, params, limit, branch, from, to, mode });
given<P.FollowSettings>({ signal, options, columns, where, params, branch, checkpoint, from, wait, pollMillis });
given<P.GetSettings>({ signal, options, columns, snapshot, tag, asOf, branch });
given<[P.RuntimeSettings, P.ScanSettings, P.FollowSettings, P.GetSettings]>([{}, {}, {}, {}]);

const local = (path: string): string => path.replace("mine://host", "");
const mine: P.Store = {
  read: (path: string, signal?: AbortSignal): Promise<Uint8Array> => readFile(local(path), { signal }),
  async readInto(path: string, offset: number, target: Uint8Array, _signal?: AbortSignal): Promise<void> {
    const file = await open(local(path));
    await file.read(target, 0, target.length, offset).finally(() => file.close());
  },
  size: async (path: string, _signal?: AbortSignal): Promise<number> => (await stat(local(path))).size,
  async list(path: string, _signal?: AbortSignal): Promise<{ name: string; isDirectory: boolean }[]> {
    const entries = await readdir(local(path), { withFileTypes: true }).catch(() => []);
    return entries.map((entry): P.StoreEntry => ({ name: entry.name, isDirectory: entry.isDirectory() }));
  },
};
const cache: P.MetadataCache = {
  get: async (_key: string): Promise<Uint8Array | undefined> => undefined,
  set: async (_key: string, _value: Uint8Array): Promise<void> => {},
};

/** `warehouse` is the fixtures, and `location` the stored table. */
export async function useEverything(warehouse: string, location: string): Promise<void> {
  const [workers, stores] = [optional<number>(1), optional<Readonly<Record<string, P.Store>>>({ mine })];
  given<P.RuntimeSettings>({ workers, options, stores, cache: optional(cache) });
  gives<() => Promise<P.Runtime>>()(createRuntime);
  const runtime = await createRuntime({ workers, options, stores, cache: optional(cache) });
  gives<P.Runtime>()(runtime);
  try {
    await useCatalog(runtime, warehouse);
    gives<P.Table>()(await runtime.openTable(`mine://host${location}`));
    const table = await runtime.openTable(given<string | URL>(pathToFileURL(location)), { signal, options });
    await useTable(table);
    await useChanges(table);
    await useFilters(table);
    await useSplits(runtime, table.scan());
    useErrors();
  } finally {
    gives<Promise<void>>()(runtime.close());
    await given<AsyncDisposable>(runtime)[Symbol.asyncDispose]();
  }
}

async function useCatalog(runtime: P.Runtime, warehouse: string): Promise<void> {
  gives<P.Catalog>()(runtime.openCatalog(warehouse));
  const catalog = runtime.openCatalog(given<string | URL>(pathToFileURL(warehouse)), { options });
  gives<string>()(catalog.location);
  for (const names of [catalog.databases(), catalog.databases({ signal })]) gives<string[]>()(await names);
  for (const names of [catalog.tables("tables"), catalog.tables("tables", { signal })]) gives<string[]>()(await names);
  gives<P.Table>()(await catalog.openTable("tables.pk_changelog_input"));
  gives<P.Table>()(await catalog.openTable(given<string>("tables.pk_changelog_input"), { signal, options }));
}

async function useTable(table: P.Table): Promise<void> {
  gives<string>()(table.location);
  useSchema(table.schema);
  await useScan(table.scan({ signal, options, columns, where, params, limit, snapshot, tag, asOf, branch, shard }));
  gives<number>()(await table.scan({ asOf: new Date(2 ** 42) }).count());
  const key = given<Key>({ id: 1 });
  gives<P.Row | undefined>()(await table.get(key));
  gives<P.Row | undefined>()(await table.get(key, { signal, options, columns, snapshot, tag, asOf, branch }));
  const keys = given<readonly Key[]>([1, [2], { id: 3 }]);
  gives<(P.Row | undefined)[]>()(await table.getMany(keys));
  gives<(P.Row | undefined)[]>()(await table.getMany(keys, { signal, options, columns, snapshot, tag, asOf, branch }));
  for (const listing of ["snapshots", "tags", "branches", "partitions", "files"] as const) {
    gives<P.Row[]>()(await table[listing]());
  }
  await table.snapshots({ signal, branch });
  await table.tags({ signal, branch });
  await table.branches({ signal });
  await table.partitions({ signal, snapshot, tag, asOf, branch });
  await table.files({ signal, snapshot, tag, asOf, branch });
}

function useSchema(schema: P.TableSchema): void {
  gives<string[]>()(schema.partitionKeys);
  gives<string[]>()(schema.primaryKeys);
  gives<P.ColumnInfo[]>()(schema.columns);
  gives<string>()(schema.columns[0].name);
  gives<string>()(schema.columns[0].type);
  gives<boolean>()(schema.columns[0].nullable);
}

async function useScan(scan: P.Scan): Promise<void> {
  for await (const batch of given<AsyncIterable<RecordBatch>>(scan)) gives<number>()(batch.numRows);
  gives<ArrowTable>()(await scan.toArrow());
  gives<Schema>()(await scan.schema());
  gives<number>()(await scan.count());
  const rows = scan.rows();
  gives<P.Rows>()(rows);
  for await (const row of given<AsyncIterable<P.Row>>(rows)) gives<P.RowValue>()(row.id);
  gives<P.Row[]>()(await given<Promise<P.Row[]>>(scan.rows()));
  gives<P.Explanation>()(await scan.explain());
  useExplanation(await scan.explain({ analyze: optional<boolean>(true) }));
  gives<Record<string, number>>()(scan.metrics());
  await given<AsyncDisposable>(scan)[Symbol.asyncDispose]();
}

function useExplanation(explanation: P.Explanation): void {
  gives<string>()(explanation.location);
  gives<number | null>()(explanation.snapshotId);
  gives<string[]>()(explanation.columns);
  gives<string | null>()(explanation.filter);
  gives<string[]>()(explanation.indexes);
  gives<number>()(explanation.splitCount);
  gives<number>()(explanation.fileCount);
  gives<number>()(explanation.fileBytes);
  gives<Record<string, number> | undefined>()(explanation.metrics);
  gives<string>()(explanation.toString());
  gives<P.ExplainedStage[]>()(explanation.stages);
  for (const stage of explanation.stages) {
    gives<string>()(stage.name);
    gives<string>()(stage.unit);
    gives<number>()(stage.before);
    gives<number>()(stage.kept);
  }
}

async function useChanges(table: P.Table): Promise<void> {
  gives<P.Scan>()(table.changes({ from }));
  await useScan(table.changes({ signal, options, columns, where, params, limit, branch, from, to, mode }));
  gives<() => AsyncGenerator<P.Commit, void>>()(table.follow);
  const commits = table.follow({
    signal,
    options,
    columns,
    where,
    params,
    branch,
    checkpoint,
    from: optional(from),
    wait,
    pollMillis,
  });
  const { value: commit } = await commits.next();
  assert(commit);
  gives<number | null>()(commit.snapshotId);
  gives<boolean>()(commit.initial);
  gives<string>()(commit.checkpoint);
  await useScan(commit);
  await commits.return();
  assert((await table.follow({ checkpoint: commit.checkpoint, wait }).next()).done);
}

async function useFilters(table: P.Table): Promise<void> {
  const [id, city] = [col(given<string>("id")), col("city")];
  gives<P.ColumnRef>()(id);
  const [value, text] = [given<Literal>(1), given<string>("Oslo")];
  const filters = [
    ...[id.eq(value), id.ne(value), id.lt(value), id.le(value), id.gt(value), id.ge(value), id.between(value, value)],
    ...[id.in(given<readonly Literal[]>([value])), id.isNull(), id.isNotNull()],
    ...[city.like(text), city.startsWith(text), city.endsWith(text), city.contains(text)],
  ];
  for (const filter of [...filters, and(), or(), and(...filters), or(...filters), not(filters[0])]) {
    gives<P.Filter>()(filter);
    await table.scan({ where: filter }).count();
  }
}

async function useSplits(runtime: P.Runtime, scan: P.Scan): Promise<void> {
  const plan = await scan.plan();
  gives<P.ScanPlan>()(plan);
  gives<number | null>()(plan.snapshotId);
  gives<P.ScanSplit[]>()(plan.splits);
  const [split] = plan.splits;
  gives<number>()(split.version);
  gives<P.SplitFile[]>()(split.files);
  gives<string>()(split.files[0].path);
  gives<number>()(split.files[0].size);
  gives<number>()(split.files[0].rowCount);
  await useScan(runtime.readSplit(split));
  await useScan(runtime.readSplit(given<P.ScanSplit | string>(JSON.stringify(split)), { signal, options }));

  gives<P.DataFile>()(await runtime.openFile(split.files[0].path));
  const file = await runtime.openFile(given<string | URL>(pathToFileURL(split.files[0].path)), { signal, options });
  gives<string>()(file.location);
  useSchema(file.schema);
  gives<P.Scan>()(file.scan());
  await useScan(file.scan({ signal, options, columns, where, params, limit }));
}

function useErrors(): void {
  gives<Error>()(new PaimonScanError("INTERNAL", "message"));
  for (const code of ERROR_CODES) {
    const [file, option, cause] = [optional<string>("file"), optional<string>("option"), given<unknown>("cause")];
    const error: unknown = new PaimonScanError(code, given<string>("message"), { file, option, cause });
    assert(error instanceof PaimonScanError);
    gives<P.ErrorCode>()(error.code);
    gives<string | undefined>()(error.file);
    gives<string | undefined>()(error.option);
    assert.deepEqual([error.name, error.code, error.cause], ["PaimonScanError", code, cause]);
  }
}
