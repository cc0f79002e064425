import { mapped } from "@paimon-scan/base/arrays";
import { assert, inFile, PaimonScanError } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import type { ByteRange, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Column, DictionaryColumn } from "../../column/column.ts";
import { concatColumns } from "../../column/concat.ts";
import { ReadAllowance } from "../../column/sizes.ts";
import { columnFromValues } from "../../column/values.ts";
import { Workspace } from "../../kernels/workspace.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import { type ColumnsReader, misledByIndex } from "../../source/row-source.ts";
import type { Field } from "../../types/data-type.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import { WantedRows, wrongRowCount } from "./data-page.ts";
import type { FileHandle } from "./footer.ts";
import type { Compression } from "./format.ts";
import { IndexedWalk } from "./indexed-walk.ts";
import { LeafReader } from "./leaf-reader.ts";
import type { RowGroup } from "./metadata.ts";
import { loadPageCodec, type PageCodec } from "./page-codec.ts";
import { loadPageIndexes, slotCountsOf } from "./page-index.ts";
import { consumeAll, type PageWalk, runSteps, type Step } from "./page-walk.ts";
import { SequentialWalk } from "./sequential-walk.ts";
import { addParts, assemble, type LeafShape, leavesOf, type Parts, type Shape, shapeOfField } from "./shape.ts";

/** A chunk this small that is read whole is not worth an offset index. */
const SMALL_CHUNK_BYTES = 128 * 1024;

export async function openColumns(
  file: FileHandle,
  fields: readonly Field[],
  rows: RowSelection,
): Promise<ColumnsReader> {
  const { metadata } = file;
  const shapes = fields.map((field) => shapeOfField(metadata.schema, field));
  const leaves = leavesOf(shapes);
  const groups: GroupRead[] = [];
  for (const group of metadata.groups) {
    if (!rows.overlaps(group.start, group.end)) continue;
    groups.push({ group, chunks: mapped(leaves, ({ leaf }) => metadata.chunk(group, leaf)), walks: undefined });
  }
  const toLocate: ColumnChunk[] = [];
  const compressions = new Set<Compression>();
  for (const { group, chunks } of groups) {
    const isWhole = rows.bounds.length === 2 && rows.start <= group.start && rows.end >= group.end;
    const needsIndexes = !isWhole || chunks.some((chunk) => chunk.end - chunk.start > SMALL_CHUNK_BYTES);
    for (const chunk of chunks) {
      compressions.add(chunk.compression);
      if (needsIndexes) toLocate.push(chunk);
    }
  }
  const codecs = new Map<Compression, PageCodec>();
  const loadCodecs = async (): Promise<void> => {
    for (const compression of compressions) codecs.set(compression, await loadPageCodec(compression, metadata.writer));
  };
  await (toLocate.length > 0 ? Promise.all([loadPageIndexes(file, toLocate), loadCodecs()]) : loadCodecs());
  return new ParquetColumnsReader(file, fields, shapes, groups, codecs, rows.end);
}

interface GroupRead {
  group: RowGroup;
  /** One for each leaf, as are the walks. */
  chunks: ColumnChunk[];
  walks: PageWalk[] | undefined;
}

/** What one read has finished so far. */
interface Results {
  parts: Parts;
  /** Absent unless columns may stay encoded. */
  encoded: Map<Shape, DictionaryColumn> | undefined;
}

class ParquetColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;
  readonly heldBytes: number;
  private readonly workspace = new Workspace();
  private readonly wanted = new WantedRows(this.workspace);
  private readonly allowance = new ReadAllowance();
  private readonly leaves: LeafShape[];
  private readonly readers: LeafReader[];
  /** The first of `groups` that reads have not left behind. */
  private position = 0;
  private isClosed = false;

  constructor(
    private readonly file: FileHandle,
    private readonly fields: readonly Field[],
    private readonly shapes: readonly Shape[],
    private readonly groups: readonly GroupRead[],
    private readonly codecs: ReadonlyMap<Compression, PageCodec>,
    private readonly readEnd: number,
  ) {
    this.leaves = leavesOf(shapes);
    this.readers = mapped(
      this.leaves,
      ({ leaf, conversion }) =>
        new LeafReader(leaf, conversion, this.workspace, this.wanted, file.metrics, readEnd, this.allowance),
    );
    const rowBytes = ({ chunks }: GroupRead): number =>
      chunks.reduce((total, chunk) => total + chunk.decodedBytes / chunk.rowCount, 0);
    this.bytesPerRow = groups.reduce((largest, group) => Math.max(largest, rowBytes(group)), 1);
    const pageBytes = ({ chunks }: GroupRead): number => chunks.reduce((total, chunk) => total + chunk.heldBytes, 0);
    this.heldBytes = groups.reduce((largest, group) => Math.max(largest, pageBytes(group)), 0);
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    if (this.file.isInMemory) return;
    const ranges: ByteRange[] = [];
    for (const read of this.groupsOf(rows)) {
      const part = rows.within(read.group.start, read.group.end);
      for (const walk of this.walksOf(read)) for (const range of walk.announce(part)) ranges.push(range);
    }
    if (ranges.length > 0) this.file.source.prefetch(ranges, phase);
  }

  read(rows: RowSelection): Promise<Column[]> {
    return this.readRows(rows, false) as Promise<Column[]>;
  }

  readEncoded(rows: RowSelection): Promise<(Column | DictionaryColumn)[]> {
    return this.readRows(rows, true);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.leaveGroup();
    this.workspace.release();
  }

  private async readRows(rows: RowSelection, mayStayEncoded: boolean): Promise<(Column | DictionaryColumn)[]> {
    if (rows.isEmpty) return this.fields.map((field) => columnFromValues(field.type, []));
    const groups = this.groupsOf(rows);
    const inGroups = groups.reduce((total, { group }) => total + rows.within(group.start, group.end).count, 0);
    const isAhead = rows.end <= this.readEnd && inGroups === rows.count;
    assert(isAhead, "Rows were read out of order, or outside those that were opened.");
    this.allowance.reset(rows.count);
    try {
      if (groups.length === 1) return await this.readGroup(groups[0], rows, mayStayEncoded);
      const isUnindexed = ({ chunks }: GroupRead): boolean => chunks.every((chunk) => !chunk.locations);
      if (this.file.isInMemory && groups.every(isUnindexed)) return await this.readAcross(groups, rows);
      const pieces: Column[][] = [];
      for (const read of groups) {
        pieces.push((await this.readGroup(read, rows.within(read.group.start, read.group.end), false)) as Column[]);
      }
      return this.shapes.map((_, i) => concatColumns(pieces.map((piece) => piece[i])));
    } catch (error) {
      throw inFile(error, this.file.source.path);
    }
  }

  /** With nothing to fetch and no index that may mislead, each leaf goes through all the groups into one column. */
  private async readAcross(groups: readonly GroupRead[], rows: RowSelection): Promise<Column[]> {
    const results: Results = { parts: new Map(), encoded: undefined };
    this.enterGroup(groups[0]);
    this.wanted.set(rows);
    for (let leaf = 0; leaf < this.readers.length; leaf++) {
      try {
        this.checkOpen();
        for (const _ of this.pagesAcross(leaf, groups)) {
          const turn = this.file.pause?.();
          if (turn) await turn;
          this.checkOpen();
        }
        this.finishLeaf(leaf, results);
      } catch (error) {
        throw this.naming(leaf, error);
      }
    }
    // The readers have left these already, and may hold a page of the last.
    for (const read of groups.slice(0, -1)) read.walks = undefined;
    for (const read of groups) this.enterGroup(read);
    return this.shapes.map((shape) => assemble(shape, results.parts, rows.count));
  }

  private *pagesAcross(leaf: number, groups: readonly GroupRead[]): Generator<void> {
    const reader = this.readers[leaf];
    reader.begin(groups[0].chunks[leaf]);
    for (let i = 0; i < groups.length; i++) {
      const walk = this.walksOf(groups[i])[leaf];
      if (i === 0) walk.resume();
      else reader.nextChunk();
      while (!walk.isDone) for (const step of walk.plan()) yield* step.consume(this.file.held(step));
    }
  }

  private async readGroup(
    read: GroupRead,
    rows: RowSelection,
    mayStayEncoded: boolean,
  ): Promise<(Column | DictionaryColumn)[]> {
    this.enterGroup(read);
    try {
      return await this.walkGroup(read, rows, mayStayEncoded);
    } catch (error) {
      await this.dropMisleadingIndex(read, error);
      this.leaveGroup();
      for (const reader of this.readers) reader.gathered.clear();
      return this.readGroup(read, rows, mayStayEncoded);
    }
  }

  /** Throws, unless an offset index caused the error and no row has yet been skipped or returned on its word. */
  private async dropMisleadingIndex({ chunks, walks = [] }: GroupRead, error: unknown): Promise<void> {
    const position = walks.findIndex((walk) => walk instanceof IndexedWalk && walk.isMisled);
    if (position < 0) throw error;
    const [chunk, walk] = [chunks[position], walks[position] as IndexedWalk];
    const counts = await slotCountsOf(this.file, walk.locations);
    // Headers that do not add up to the chunk are themselves at fault.
    if (counts && counts.reduce((total, count) => total + count, 0) !== chunk.slotCount) throw error;
    chunk.locations = null;
    this.file.distrust(chunk, "offset index");
    if (walk.hasSkipped || this.file.prunedChunks.has(chunk)) {
      throw misledByIndex(`The offset index of column ${chunk.leaf.path} misplaces rows, and some were skipped by it.`);
    }
  }

  private async walkGroup(
    read: GroupRead,
    rows: RowSelection,
    mayStayEncoded: boolean,
  ): Promise<(Column | DictionaryColumn)[]> {
    const walks = this.walksOf(read);
    const results: Results = { parts: new Map(), encoded: mayStayEncoded ? new Map() : undefined };
    this.wanted.set(rows);
    for (const [i, reader] of this.readers.entries()) reader.begin(read.chunks[i]);
    // A leaf is resumed and finished next to its steps, so that one at a time takes up memory and cache.
    let unfinished = [...walks.keys()];
    for (let isFirstRound = true; unfinished.length > 0; isFirstRound = false) {
      const steps: Step[] = [];
      for (const i of unfinished) for (const step of this.stepsOf(i, walks[i], isFirstRound, results)) steps.push(step);
      const { file } = this;
      if (file.isInMemory)
        await consumeAll(
          steps,
          steps.map((step) => file.held(step)),
          file.pause,
        );
      else await runSteps(steps, file.source, file.pause);
      unfinished = unfinished.filter((i) => !walks[i].isDone);
    }
    return this.shapes.map((shape) => results.encoded?.get(shape) ?? assemble(shape, results.parts, rows.count));
  }

  private stepsOf(leaf: number, walk: PageWalk, isFirstRound: boolean, results: Results): Step[] {
    const steps = this.planOf(leaf, walk);
    const run = (position: number, pages: Iterable<void>): Iterable<void> =>
      this.decode(
        leaf,
        walk,
        pages,
        position === 0 && isFirstRound,
        position >= steps.length - 1 ? results : undefined,
      );
    if (steps.length === 0) for (const _ of run(0, []));
    return mapped(steps, ({ offset, length, consume }, position) => ({
      offset,
      length,
      consume: (bytes) => run(position, consume(bytes)),
    }));
  }

  /** One step of a leaf. Its last gets the `results`. */
  private *decode(
    leaf: number,
    walk: PageWalk,
    pages: Iterable<void>,
    isFirst: boolean,
    results: Results | undefined,
  ): Generator<void> {
    try {
      this.checkOpen();
      if (isFirst) walk.resume();
      for (const _ of pages) {
        yield;
        this.checkOpen();
      }
      if (results && walk.isDone) this.finishLeaf(leaf, results);
    } catch (error) {
      throw this.naming(leaf, error);
    }
  }

  private finishLeaf(leaf: number, { parts, encoded }: Results): void {
    const reader = this.readers[leaf];
    const shape = this.leaves[leaf];
    const column = encoded && this.shapes.includes(shape) ? reader.toEncoded() : undefined;
    if (column && column.length !== reader.rows.count) throw wrongRowCount();
    if (column) encoded?.set(shape, column);
    else addParts(parts, shape, reader.gathered);
    this.allowance.spend(reader.gathered.bytes);
    reader.gathered.clear();
    reader.page.endRead();
  }

  private checkOpen(): void {
    if (this.isClosed) throw new PaimonScanError("CLOSED", "The reader is closed.");
  }

  private planOf(leaf: number, walk: PageWalk): Step[] {
    try {
      this.checkOpen();
      return walk.plan();
    } catch (error) {
      throw this.naming(leaf, error);
    }
  }

  /** The error, with the name of the column. */
  private naming(leaf: number, error: unknown): unknown {
    if (!(error instanceof PaimonScanError)) return error;
    const message = `Cannot read column ${this.leaves[leaf].leaf.path}. ${error.message}`;
    return new PaimonScanError(error.code, message, { cause: error.cause });
  }

  private groupsOf(rows: RowSelection): GroupRead[] {
    const found: GroupRead[] = [];
    for (let i = this.position; i < this.groups.length && this.groups[i].group.start < rows.end; i++) {
      const { start, end } = this.groups[i].group;
      if (rows.overlaps(start, end)) found.push(this.groups[i]);
    }
    return found;
  }

  private walksOf(read: GroupRead): PageWalk[] {
    read.walks ??= mapped(read.chunks, (chunk, i) => {
      const codec = this.codecs.get(chunk.compression) as PageCodec;
      const chunkRead = { chunk, firstRow: read.group.start, codec, reader: this.readers[i] };
      const { locations } = chunk;
      return locations
        ? new IndexedWalk(chunkRead, locations)
        : new SequentialWalk(chunkRead, (read.group.fileStart ?? 0) + read.group.dataEnd);
    });
    return read.walks;
  }

  private enterGroup(read: GroupRead): void {
    for (; this.groups[this.position] !== read; this.position++) this.leaveGroup();
    const { visitedGroups, metrics } = this.file;
    if (!visitedGroups.has(read.group.start)) addMetric(metrics, "read.row-groups");
    visitedGroups.add(read.group.start);
  }

  private leaveGroup(): void {
    const read = this.groups[this.position];
    if (!read?.walks) return;
    for (const walk of read.walks) walk.finish();
    for (const reader of this.readers) reader.leaveChunk();
    read.walks = undefined;
  }
}
