import type { Batch } from "@paimon-scan/reader/column/column";
import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { ReadContext } from "@paimon-scan/reader/scan/read-context";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { readRows } from "../../packages/reader/src/scan/two-pass.ts";
import type { FormatFile } from "../../packages/reader/src/source/row-source.ts";
import { bindFilter } from "../../packages/reader/test/support/bind-filter.ts";
import { parseSql } from "../../packages/reader/test/support/parse-sql.ts";

/** Scans an open file as a worker does: pruned, then in two passes. */
export function scanRows(file: FormatFile, columns: readonly Field[], where?: string): AsyncGenerator<Batch> {
  const predicate = where === undefined ? TRUE : bindFilter(parseSql(where), file.fields);
  const context = { settings: {}, metrics: {} } as ReadContext;
  return readRows(file, RowSelection.range(0, file.rowCount), { columns: [...columns], predicate }, context);
}
