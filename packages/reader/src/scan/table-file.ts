import { corrupt } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { needed } from "@paimon-scan/base/option-parsers";
import { type ByteSource, startingAt } from "@paimon-scan/storage/byte-source";
import { leafForFileType } from "../cast/type-change.ts";
import { type FileRules, MatchedFile } from "../foreign/matched-file.ts";
import { type Provenance, provenanceOf } from "../foreign/provenance.ts";
import { extensionOf, formatByExtension } from "../formats/formats.ts";
import { testScalar } from "../predicate/meaning.ts";
import { FALSE, fieldsOf, mapLeaves, type Predicate, TRUE } from "../predicate/predicate.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, FormatFile, RowSource } from "../source/row-source.ts";
import { type Field, isNested } from "../types/data-type.ts";
import { narrowedTo, pathField, rootOf, typeAt } from "../types/field-path.ts";
import { type Place, placeOf } from "./compacted-changelog.ts";
import { liveRowsOf } from "./deletion-vector.ts";
import { pruneByFileIndex } from "./file-index-pruning.ts";
import { openSource, type ReadContext } from "./read-context.ts";
import type { DataFile, Split, TableLayout } from "./split.ts";
import { type ColumnOrigin, originOf, type TableColumn, TableColumnsReader } from "./table-columns.ts";

export async function openTableFile(
  file: DataFile,
  split: Split,
  layout: TableLayout,
  context: ReadContext,
): Promise<TableFile> {
  return new TableFile(file, split, layout, context, await liveRowsOf(file, context));
}

/** A data file seen through the table's schema. The file itself is opened only once something is needed from it. */
export class TableFile implements RowSource {
  readonly rowCount: number;
  private source: ByteSource | undefined;
  private opening: Promise<MatchedFile> | undefined;
  private opened: MatchedFile | undefined;
  readonly provenance: Provenance;
  private readonly place: Place;

  constructor(
    private readonly file: DataFile,
    private readonly split: Split,
    private readonly layout: TableLayout,
    private readonly context: ReadContext,
    /** The rows that are not deleted, and that planning did not rule out. */
    readonly liveRows: RowSelection,
  ) {
    this.rowCount = file.rowCount;
    this.place = placeOf(file);
    this.provenance = layout.primaryKeys.length > 0 ? "paimon" : provenanceOf(file);
  }

  get groupEnds(): readonly number[] {
    return this.opened?.groupEnds ?? [this.rowCount];
  }

  async prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    const onFile = this.restate(predicate);
    if (onFile.op === "true") return rows;
    if (onFile.op === "false") return RowSelection.EMPTY;
    const indexed = await pruneByFileIndex(this.file, onFile, rows, this.context);
    if (indexed.rows.isEmpty) return indexed.rows;
    const matched = await this.open();
    for (const field of fieldsOf(onFile)) this.checkPresent(matched, field);
    return matched.prune(indexed.predicate, indexed.rows);
  }

  async openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
    const origins = fields.map((field) => this.narrowedOriginOf(field));
    const matched = origins.some((origin) => origin.from !== "constant") ? await this.open() : undefined;
    const stored: Field[] = [];
    const columns = origins.map((origin, i): TableColumn => {
      const isRead = matched !== undefined && origin.from !== "constant" && this.holds(matched, origin);
      return { field: fields[i], origin, position: isRead ? stored.push(origin.stored) - 1 : undefined };
    });
    const reader = stored.length === 0 ? undefined : await matched?.openColumns(stored, rows);
    return new TableColumnsReader(columns, reader, this.place.path);
  }

  /** Reads the footer, after which `groupEnds` are the file's own. */
  open(): Promise<MatchedFile> {
    this.opening ??= this.openFormat();
    return this.opening;
  }

  /** The rows of `format`, which joins this file with others that are read just as it is. */
  joinedAs(format: FormatFile): TableFile {
    const { split, layout, context } = this;
    const { rowCount } = format;
    const joined = new TableFile({ ...this.file, rowCount }, split, layout, context, RowSelection.range(0, rowCount));
    joined.opened = new MatchedFile(format, this.matchRules(), this.place.path);
    joined.opening = Promise.resolve(joined.opened);
    return joined;
  }

  close(): void {
    this.source?.close();
  }

  private async openFormat(): Promise<MatchedFile> {
    const { path, offset } = this.place;
    const { metrics, pause } = this.context;
    const loading = formatByExtension(path);
    this.source = startingAt(openSource(this.place, this.context), offset);
    const format = await (await loading)(this.source, {
      options: this.layout.orc,
      metrics,
      pause,
      inTable: true,
      // Java numbers the rows of its own files from 0, so only with one row can the last number be 0.
      isForeign: this.provenance === "foreign" || (this.provenance === "unsure" && this.rowCount > 1),
      rowCount: this.rowCount,
      schema: this.layout.fileSchemas[this.file.schemaId],
      writtenFieldIds: this.file.writtenFieldIds,
    });
    addMetric(metrics, "read.files");
    if (format.rowCount !== this.rowCount) {
      throw corrupt(`The file has ${format.rowCount} rows, but its manifest entry says ${this.rowCount}.`, path);
    }
    this.opened = new MatchedFile(format, this.matchRules(), path);
    return this.opened;
  }

  private matchRules(): FileRules {
    const { file, layout, provenance } = this;
    const isForeignOrc = provenance !== "paimon" && extensionOf(file.path) === "orc";
    return {
      byId: provenance === "foreign",
      mayLackMembers: provenance === "paimon" && file.writtenFieldIds !== undefined,
      byPosition: isForeignOrc && needed(layout.orc.positionalEvolution),
      columns: layout.fileSchemas[file.schemaId],
      partitionKeys: layout.partitionKeys,
    };
  }

  private originOf(field: Field): ColumnOrigin {
    return originOf(field, this.file, this.split, this.layout);
  }

  /** Of a nested column, only the members that are asked for. Another program's are tied to the table's by them all. */
  private narrowedOriginOf(field: Field): ColumnOrigin {
    const origin = this.originOf(field);
    if (origin.from !== "file" || !isNested(field.type)) return origin;
    const type = narrowedTo(origin.stored.type, [field.type], this.provenance !== "paimon");
    return type === origin.stored.type ? origin : { from: "file", stored: { ...origin.stored, type } };
  }

  /** The predicate on the file's own columns; it passes at least the rows that the original does. */
  private restate(predicate: Predicate): Predicate {
    return mapLeaves(predicate, (leaf) => {
      const { id, path } = leaf.field;
      const origin = this.originOf(rootOf(leaf.field));
      if (origin.from === "constant") return testScalar(leaf, origin.value) ? TRUE : FALSE;
      if (origin.from !== "file" || !path) return origin.from === "file" ? leafForFileType(leaf, origin.stored) : TRUE;
      const stored = { ...path, root: origin.stored };
      const type = typeAt(stored);
      if (type && path.extraction) return { ...leaf, field: { ...leaf.field, path: stored } };
      return type && !isNested(type) ? leafForFileType(leaf, pathField(id, stored, type)) : TRUE;
    });
  }

  private holds(matched: MatchedFile, { from, stored }: ColumnOrigin & { stored: Field }): boolean {
    if (from === "tracking") return matched.format.hasField(stored.name);
    this.checkPresent(matched, stored);
    return matched.holds(stored);
  }

  /** Paimon writes every column of a file's schema. */
  private checkPresent({ format }: MatchedFile, { name }: Field): void {
    if (this.provenance !== "paimon" || format.hasField(name)) return;
    throw corrupt(`The file lacks the column "${name}" of its schema.`, this.place.path);
  }
}
