import { corrupt } from "@paimon-scan/base/errors";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Column, DictionaryColumn } from "../column/column.ts";
import { allOf, anyOf, isLeaf, type Junction, type Predicate } from "../predicate/predicate.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { rootOf } from "../types/field-path.ts";
import type { ReadContext } from "./read-context.ts";
import type { Split, TableLayout } from "./split.ts";
import { storedField } from "./table-columns.ts";
import { openTableFile, type TableFile } from "./table-file.ts";

export async function openStitchedFiles(
  split: Split,
  layout: TableLayout,
  context: ReadContext,
): Promise<StitchedFiles> {
  const [newest] = split.files;
  for (const file of split.files) {
    if (file.rowCount === newest.rowCount && file.firstRowId === newest.firstRowId) continue;
    throw corrupt(`The file does not cover the same row IDs as ${newest.path}, with which it overlaps.`, file.path);
  }
  const files = await Promise.all(split.files.map((file) => openTableFile(file, split, layout, context)));
  return new StitchedFiles(files, split, layout);
}

/** The position of the file that a field is read from. System columns, and fields that none holds, fall to the newest. */
export function supplierIn({ files }: Split, field: Field, layout: TableLayout): number {
  return Math.max(
    0,
    files.findIndex((file) => storedField(rootOf(field), file, layout)),
  );
}

/** Files over the same rows, joined by position. Each field comes from the newest file that holds it. */
class StitchedFiles implements RowSource {
  readonly rowCount: number;
  readonly liveRows: RowSelection;

  constructor(
    private readonly files: readonly TableFile[],
    private readonly split: Split,
    private readonly layout: TableLayout,
  ) {
    this.rowCount = files[0].rowCount;
    this.liveRows = files.map((file) => file.liveRows).reduce((a, b) => a.intersect(b));
  }

  get groupEnds(): readonly number[] {
    return this.files.map((file) => file.groupEnds).reduce((a, b) => (b.length > a.length ? b : a));
  }

  /** Only the file that supplies a field may prune by it: an older file's values are no longer the rows'. */
  async prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    if (isLeaf(predicate)) return this.supplierOf(predicate.field).prune(predicate, rows);
    if (predicate.op === "true" || predicate.op === "residual") return rows;
    if (predicate.op === "false") return RowSelection.EMPTY;
    const kept = await Promise.all(this.bySupplier(predicate).map(([source, part]) => source.prune(part, rows)));
    return kept.reduce((a, b) => (predicate.op === "and" ? a.intersect(b) : a.union(b)));
  }

  async openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
    const shares = new Map<TableFile, number[]>();
    for (const [position, field] of fields.entries()) {
      const file = this.supplierOf(field);
      shares.set(file, [...(shares.get(file) ?? []), position]);
    }
    const opening = [...shares].map(async ([file, positions]) => {
      const supplied = positions.map((position) => fields[position]);
      return { positions, reader: await file.openColumns(supplied, rows) };
    });
    return new StitchedColumnsReader(await Promise.all(opening));
  }

  close(): void {
    for (const file of this.files) file.close();
  }

  private supplierOf(field: Field): TableFile {
    return this.files[supplierIn(this.split, field, this.layout)];
  }

  private bySupplier({ op, children }: Junction): [RowSource, Predicate][] {
    const join = op === "and" ? allOf : anyOf;
    const leaves = children.filter(isLeaf);
    const nested = children.filter((child) => !isLeaf(child)).map((child): [RowSource, Predicate] => [this, child]);
    const suppliers = new Set(leaves.map((leaf) => this.supplierOf(leaf.field)));
    const direct = [...suppliers].map((file): [RowSource, Predicate] => [
      file,
      join(leaves.filter((leaf) => this.supplierOf(leaf.field) === file)),
    ]);
    return [...direct, ...nested];
  }
}

interface Share {
  reader: ColumnsReader;
  /** Where its columns go in the result. */
  positions: number[];
}

class StitchedColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;

  constructor(private readonly shares: readonly Share[]) {
    this.bytesPerRow = shares.reduce((total, share) => total + share.reader.bytesPerRow, 0);
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    for (const { reader } of this.shares) reader.prefetch(rows, phase);
  }

  read(rows: RowSelection): Promise<Column[]> {
    return this.gather((reader) => reader.read(rows));
  }

  readEncoded(rows: RowSelection): Promise<(Column | DictionaryColumn)[]> {
    return this.gather((reader) => reader.readEncoded?.(rows) ?? reader.read(rows));
  }

  close(): void {
    for (const { reader } of this.shares) reader.close();
  }

  private async gather<T>(read: (reader: ColumnsReader) => Promise<T[]>): Promise<T[]> {
    const parts = await allFinished(this.shares.map((share) => read(share.reader)));
    const columns: T[] = [];
    for (const [i, { positions }] of this.shares.entries()) {
      for (const [j, position] of positions.entries()) columns[position] = parts[i][j];
    }
    return columns;
  }
}

/** As `Promise.all`, but a failure waits for the rest: a reader must not be closed while it decodes. */
async function allFinished<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
