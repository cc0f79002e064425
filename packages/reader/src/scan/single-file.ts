import { addMetric } from "@paimon-scan/base/metrics";
import type { ByteSource } from "@paimon-scan/storage/byte-source";
import type { Batch } from "../column/column.ts";
import { MatchedFile } from "../foreign/matched-file.ts";
import { hasPaimonName } from "../foreign/provenance.ts";
import { formatOfSingleFile } from "../formats/formats.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { FormatFile } from "../source/row-source.ts";
import { inChosenUnit, namingUnitOption } from "../source/timestamp-unit.ts";
import type { Field } from "../types/data-type.ts";
import { columnsNamedBy, openSource, type ReadContext, type ReadQuery } from "./read-context.ts";
import { rowsOfSlice, type Slice } from "./split.ts";
import { readRows } from "./two-pass.ts";

/** A Parquet or ORC file outside any table. */
export interface SingleFile {
  path: string;
  size: number;
  /** The only positions to read, as the `bounds` of a row selection. */
  rows?: number[];
}

export interface FileSummary {
  fields: Field[];
  rowCount: number;
}

export async function describeFile(file: SingleFile, context: ReadContext): Promise<FileSummary> {
  const source = openSource({ ...file, immutable: false }, context);
  try {
    const { fields, rowCount } = await openFormat(source, context);
    return { fields: inChosenUnit(fields, context.settings.timestampUnit), rowCount };
  } finally {
    source.close();
  }
}

export async function* readFile(
  file: SingleFile,
  slice: Slice,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const source = openSource({ path: file.path, size: file.size, immutable: false }, context);
  try {
    const format = await openFormat(source, context);
    addMetric(context.metrics, "read.files");
    const rules = { columns: columnsNamedBy(query), partitionKeys: [] };
    const rows = format.calendar ? new MatchedFile(format, rules, file.path) : format;
    yield* readRows(rows, file.rows ? RowSelection.fromBounds(file.rows) : rowsOfSlice(format, slice), query, context);
  } catch (error) {
    throw namingUnitOption(error);
  } finally {
    source.close();
  }
}

async function openFormat(source: ByteSource, { metrics, pause }: ReadContext): Promise<FormatFile> {
  const open = await formatOfSingleFile(source);
  return open(source, { options: {}, metrics, pause, inTable: false, isForeign: !hasPaimonName(source.path) });
}
