import { throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import type { Sized } from "@paimon-scan/planner/cache/metadata-cache";
import { type Batch, batchBytes, type FixedColumn } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { sliceBatch, takeBatch } from "@paimon-scan/reader/column/take";
import { columnsByField, selectRows } from "@paimon-scan/reader/expression/evaluate";
import { lowerBound, memoized } from "@paimon-scan/reader/predicate/meaning";
import { isLeaf, literalsOf, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import { columnsNamedBy } from "@paimon-scan/reader/scan/read-context";
import { mainFiles, narrowedSplit, type Split } from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { type Field, holdsType, isBlob } from "@paimon-scan/reader/types/data-type";
import { POSITION } from "@paimon-scan/reader/types/system-fields";
import type { Engine } from "../engine/engine.ts";
import { type Execution, execute } from "../engine/execute.ts";
import { splitBytes } from "../engine/split-sizes.ts";
import type { Workload } from "../engine/workload.ts";
import type { Piece } from "../pool/read-task.ts";
import { givesBatches, pour } from "../sinks/sink.ts";
import { type LookupCache, Slot, weightOf } from "./cache.ts";

const KIB = 1024;
/** A read with more rows, splits or terms in its filter is a scan, and leaves the cache alone. */
const MAX_ROWS = 1024;
const MAX_SPLITS = 64;
const MAX_TERMS = 1024;
const MAX_ANSWER_BYTES = 256 * KIB;
/** The calling thread copies held rows, so it leaves any more to the workers. */
const MAX_COPIED_BYTES = 1024 * KIB;
/** About a page of a file, which a read of one row would decode anyway. */
const BLOCK = { bytes: 2048 * KIB, maxRows: 16 * KIB, expansion: 3 };
const SLOT_BYTES = 96;

/** The live rows of a stretch of a split, unfiltered. */
interface Block {
  batch: Batch;
  /** Of each row within the stretch, ascending. */
  positions: Int32Array;
}

/** A split, and the rows that the index left of it. */
interface Candidates {
  split: Split;
  rows: RowSelection;
}

/** Those that lie in one block. */
interface Stretch extends Candidates {
  slot: Slot<Block>;
  start: number;
  end: number;
}

let lastId = 0;
const settingsTexts = new WeakMap<object, string>();

/** As `execute`, but an index lookup is answered from held rows where it can be. */
export function executeOrRecall(engine: Engine, workload: Workload, execution: Execution): AsyncGenerator<Piece> {
  const needsWorker =
    execution.rowKinds !== undefined || workload.query.outputs !== undefined || execution.sink.kind === "map";
  const mayRecall = workload.isLookup && !needsWorker && engine.lookupCache.limitBytes > 0;
  const wanted = mayRecall ? candidatesOf(workload) : undefined;
  return wanted ? new IndexLookup(engine, workload, execution).read(wanted) : execute(engine, workload, execution);
}

export function wantsFewRows(workload: Workload): boolean {
  return workload.isLookup && candidatesOf(workload) !== undefined;
}

function candidatesOf({ shares, query }: Workload): Candidates[] | undefined {
  // A stretch would bring its other rows' blobs along.
  if (columnsNamedBy(query).some(({ type }) => holdsType(type, isBlob))) return undefined;
  if (query.limit === 0 || termCount(query.predicate) > MAX_TERMS) return undefined;
  const found: Candidates[] = [];
  let rowCount = 0;
  for (const unit of shares.flatMap((share) => share.units)) {
    if (!("split" in unit) || unit.slice) return undefined;
    const { split } = unit;
    if (split.kind !== "stitch" && !(split.kind === "plain" && split.files.length === 1)) return undefined;
    let rows = RowSelection.range(0, split.files[0].rowCount);
    for (const file of mainFiles(split)) {
      if (!file.rows || file.rows.length > 2 * MAX_ROWS) return undefined;
      rows = rows.intersect(RowSelection.fromBounds(file.rows));
    }
    rowCount += rows.count;
    if (found.push({ split, rows }) > MAX_SPLITS || rowCount > MAX_ROWS) return undefined;
  }
  return found;
}

function termCount(predicate: Predicate): number {
  if (isLeaf(predicate)) return Math.max(1, literalsOf(predicate).length);
  if (predicate.op === "residual") return Number.POSITIVE_INFINITY;
  return "children" in predicate ? predicate.children.reduce((total, child) => total + termCount(child), 0) : 1;
}

/**
 * One read of rows that an index has named. A repeated one finds its answer, and rows whose block is held are filtered
 * here. The rest go to the workers. Files never change, so what is held is named by the split and by how it is read, and
 * outlasts any commit that leaves those alone.
 */
class IndexLookup {
  private readonly cache: LookupCache;
  /** What blocks hold: the query's columns and those of its filter. */
  private readonly fields: Field[];

  constructor(
    private readonly engine: Engine,
    private readonly workload: Workload,
    private readonly execution: Execution,
  ) {
    this.cache = engine.lookupCache;
    this.fields = columnsNamedBy(workload.query).sort((a, b) => a.id - b.id);
  }

  async *read(wanted: Candidates[]): AsyncGenerator<Piece> {
    const { cache, workload, execution } = this;
    const { signal, end } = this.engine.begin(execution.signals);
    try {
      const ids = wanted.map(({ split }) => this.idOf(split));
      const { columns, predicate, limit } = workload.query;
      const places = wanted.map(({ rows }, i) => `${ids[i]}:${rows.bounds.join()}`);
      const key = `answer ${places.join(" ")} ${exactJson([columns.map(({ id }) => id), predicate, limit])}`;
      const answer = cache.get<Batch[]>(key);
      if (answer) {
        this.count(wanted, []);
        yield* this.poured(answer.map(copyOf));
        return;
      }
      const stretches = wanted.flatMap((candidates, i) => this.stretchesOf(candidates, ids[i]));
      const { found, missed } = await this.recall(stretches, signal);
      const rest = joinedBySplit(missed);
      this.count(wanted, rest);
      const held = found.length === 0 ? [] : await this.filtered(concatBatches(found));
      throwIfAborted(signal);
      const left = limit === undefined ? undefined : limit - (held[0]?.rowCount ?? 0);
      if (rest.length === 0 || left === 0) return yield* this.poured(held);
      const recording = new Recording(held);
      for (const { slot } of missed) slot.readers++;
      try {
        yield* this.poured(held);
        const unheld = found.length === 0 ? workload : narrowed(workload, rest, left);
        for await (const piece of execute(this.engine, unheld, { ...execution, signals: [signal] })) {
          recording.add(this.batchOf(piece));
          yield piece;
        }
      } finally {
        for (const { slot } of missed) slot.readers--;
      }
      const recorded = recording.finish();
      if (recorded) cache.set(key, recorded.value, recorded.bytes);
    } finally {
      end();
    }
  }

  /** A number that stands for all that decides the split's rows: its files, deletion vector, schemas and settings. */
  private idOf(split: Split): number {
    const { cache, fields } = this;
    const { backend, reading } = this.execution.settings;
    const { fileSchemas, partitionKeys, primaryKeys, orc } = this.workload.layouts[split.layout];
    const files = split.files.map(({ rows, embeddedIndex, ...file }) => [file, fileSchemas[file.schemaId]]);
    const shape = exactJson([backend.id, split.partition, files, fields, partitionKeys, primaryKeys, orc]);
    const key = `split ${shape} ${memoized(settingsTexts, reading, () => exactJson(reading))}`;
    const known = cache.get<number>(key);
    if (known !== undefined) return known;
    cache.set(key, ++lastId, 0);
    return lastId;
  }

  private stretchesOf({ split, rows }: Candidates, id: number): Stretch[] {
    const { cache } = this;
    const { rowCount } = split.files[0];
    const rowBytes = BLOCK.expansion * split.files.reduce((total, file) => total + file.size / file.rowCount, 0);
    const fitting = Math.floor(Math.min(BLOCK.bytes, cache.blockBytes / 2) / rowBytes);
    const blockRows = Math.max(1, Math.min(BLOCK.maxRows, fitting));
    const stretches: Stretch[] = [];
    for (let left = rows; !left.isEmpty; ) {
      const start = left.start - (left.start % blockRows);
      const end = Math.min(start + blockRows, rowCount);
      const key = `block ${id} ${start}`;
      let slot = cache.get<Slot<Block>>(key);
      if (!slot) {
        slot = new Slot();
        cache.set(key, slot, SLOT_BYTES);
      }
      stretches.push({ split, rows: left.within(start, end), slot, start, end });
      left = left.within(end, rowCount);
    }
    return stretches;
  }

  /** Copies of the rows that are held, once the blocks that are worth it have been loaded. */
  private async recall(stretches: Stretch[], signal: AbortSignal): Promise<{ found: Batch[]; missed: Stretch[] }> {
    const { cache } = this;
    const loads = stretches.flatMap((stretch) => {
      const { slot } = stretch;
      if (cache.use(slot)) return [];
      return cache.miss(slot, 1, signal, (shared) => this.load(stretch, shared)) ?? [];
    });
    // A block may fail for a row that this lookup does not want, so its own read decides.
    if (loads.length > 0) await Promise.allSettled(loads);
    const [found, missed]: [Batch[], Stretch[]] = [[], []];
    let copiedBytes = 0;
    for (const stretch of stretches) {
      const { block } = stretch.slot;
      const share = block ? (block.bytes * stretch.rows.count) / (stretch.end - stretch.start) : 0;
      if (!block || copiedBytes + share > MAX_COPIED_BYTES) {
        missed.push(stretch);
        continue;
      }
      const batch = takeBatch(block.value.batch, indicesOf(stretch, block.value));
      copiedBytes += batchBytes(batch);
      found.push(batch);
    }
    return { found, missed };
  }

  private async load({ split, start, end }: Stretch, signal: AbortSignal): Promise<Sized<Block> | undefined> {
    const { engine, fields, execution } = this;
    const query = { columns: [POSITION, ...fields], predicate: TRUE };
    const workload = narrowed({ ...this.workload, query }, [{ split, rows: RowSelection.range(start, end) }]);
    const metrics: Metrics = {};
    const loading: Execution = { ...execution, sink: { kind: "batches" }, metrics, signals: [signal], keepsAll: false };
    const batches: Batch[] = [];
    let bytes = 0;
    try {
      for await (const piece of execute(engine, workload, loading)) {
        bytes += piece.bytes;
        if (bytes > this.cache.blockBytes) return undefined;
        batches.push(piece.value as Batch);
      }
    } finally {
      const reads = Object.entries(metrics).filter(([name]) => !name.startsWith("scan."));
      mergeMetrics(execution.metrics, Object.fromEntries(reads));
    }
    if (batches.length === 0) return undefined;
    const { rowCount, columns } = concatBatches(batches);
    const batch = { rowCount, columns: columns.slice(1) };
    const positions = Int32Array.from((columns[0] as FixedColumn).values as BigInt64Array, (at) => Number(at) - start);
    return { value: { batch, positions }, bytes: weightOf(batch) + positions.byteLength };
  }

  /** The query's columns of the rows that pass, within the limit. No batch is empty. */
  private async filtered({ rowCount, columns: held }: Batch): Promise<Batch[]> {
    const { columns, predicate, limit } = this.workload.query;
    const columnOf = columnsByField(this.fields, held);
    const passed = (await selectRows(predicate, columnOf, rowCount)).subarray(0, limit);
    const batch = { rowCount, columns: columns.map(columnOf) };
    if (passed.length === 0) return [];
    return [passed.length === rowCount ? batch : takeBatch(batch, passed)];
  }

  private async *poured(batches: readonly Batch[]): AsyncGenerator<Piece> {
    const { sink, metrics } = this.execution;
    for (const batch of batches) {
      const { rowCount } = batch;
      const { value, bytes } = await pour(sink, this.workload.query.columns, batch);
      addMetric(metrics, "scan.rows", rowCount);
      yield { kind: "piece", value, rowCount, bytes, places: [], workMillis: 0 };
    }
  }

  /** Absent if the sink has not kept the rows. */
  private batchOf({ value, rowCount }: Piece): Batch | undefined {
    if (this.workload.query.columns.length === 0) return { rowCount, columns: [] };
    return givesBatches(this.execution.sink) ? (value as Batch) : undefined;
  }

  private count(wanted: readonly Candidates[], unheld: readonly Candidates[]): void {
    const { metrics } = this.execution;
    const sum = (all: readonly Candidates[], of: (one: Candidates) => number): number =>
      all.reduce((total, one) => total + of(one), 0);
    const heldRows = sum(wanted, ({ rows }) => rows.count) - sum(unheld, ({ rows }) => rows.count);
    this.cache.count(Number(unheld.length === 0), Number(unheld.length > 0));
    if (heldRows === 0) return;
    const heldBytes = sum(wanted, ({ split }) => splitBytes(split)) - sum(unheld, ({ split }) => splitBytes(split));
    mergeMetrics(metrics, {
      "read.rows-held": heldRows,
      "scan.planned-bytes": heldBytes,
      "scan.finished-bytes": heldBytes,
    });
  }
}

/** Copies of a small answer's batches, made before the consumer can change them. */
class Recording {
  private batches: Batch[] | undefined = [];
  private bytes = 0;

  constructor(first: readonly Batch[]) {
    for (const batch of first) this.add(batch);
  }

  add(batch: Batch | undefined): void {
    if (!batch || this.bytes + batchBytes(batch) > MAX_ANSWER_BYTES) this.batches = undefined;
    if (!batch || !this.batches) return;
    const copy = copyOf(batch);
    this.batches.push(copy);
    this.bytes += weightOf(copy);
  }

  finish(): Sized<Batch[]> | undefined {
    return this.batches && { value: this.batches, bytes: this.bytes };
  }
}

function joinedBySplit(stretches: readonly Stretch[]): Candidates[] {
  const bySplit = new Map<Split, RowSelection>();
  for (const { split, rows } of stretches) bySplit.set(split, bySplit.get(split)?.union(rows) ?? rows);
  return [...bySplit].map(([split, rows]) => ({ split, rows }));
}

/** The workload with only these rows of these splits. */
function narrowed(workload: Workload, kept: readonly Candidates[], limit?: number): Workload {
  const rowsOf = new Map(kept.map(({ split, rows }) => [split, rows]));
  const shares = workload.shares.flatMap((share) => {
    const units = share.units.flatMap((unit) => {
      if (!("split" in unit) || !rowsOf.has(unit.split)) return [];
      const rows = rowsOf.get(unit.split) as RowSelection;
      // A split's keys stand for its filter, and a block must hold the rows of every key.
      const keys = workload.query.predicate.op === "true" ? undefined : unit.split.keys;
      return { split: narrowedSplit({ ...unit.split, keys }, rows) };
    });
    const bytes = units.reduce((total, { split }) => total + splitBytes(split), 0);
    return units.length === 0 ? [] : { ...share, units, bytes };
  });
  return { ...workload, shares, query: { ...workload.query, limit } };
}

/** Where the block has these rows. It lacks those that are deleted. */
function indicesOf({ rows, start }: Stretch, { positions }: Block): Int32Array {
  const wanted = rows.toIndices(start);
  return wanted.map((position) => lowerBound(positions, position)).filter((at, i) => positions[at] === wanted[i]);
}

function copyOf(batch: Batch): Batch {
  return sliceBatch(batch, 0, batch.rowCount);
}

/** Different plain data gives different text. Strings are marked, so that none passes for another type's value. */
function exactJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => {
    if (typeof part === "string") return `'${part}`;
    if (part instanceof Uint8Array) return `b${Buffer.from(part).toString("latin1")}`;
    if (typeof part === "bigint") return `${part}n`;
    if (typeof part !== "number" || (Number.isFinite(part) && !Object.is(part, -0))) return part;
    return part === 0 ? "-0" : String(part);
  });
}
