// Readers, buffers and promises for a file of a hundred rows cost more than its pages do. So small files that are read
// alike are joined into one source, of which they are the row groups.
import { mapped } from "@paimon-scan/base/arrays";
import { hasCode } from "@paimon-scan/base/errors";
import type { Batch } from "../column/column.ts";
import { sliceBatch } from "../column/take.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { FormatFile } from "../source/row-source.ts";
import { POSITION } from "../types/system-fields.ts";
import { columnsNamedBy, type ReadContext, type ReadQuery } from "./read-context.ts";
import { type DataFile, isSmallAndWhole, mayRetract, RUN_FILES, type Split, type TableLayout } from "./split.ts";
import { originOf } from "./table-columns.ts";
import { TableFile } from "./table-file.ts";
import { readRows } from "./two-pass.ts";

/** The files from `first` on that are worth opening together: none, or enough. The query is sure to open them all. */
export function runAt(
  first: number,
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
): DataFile[] {
  const { files } = split;
  const model = files[first];
  if (files.length - first < RUN_FILES.least || context.remote || query.limit !== undefined || query.threshold)
    return [];
  const isAlike = (file: DataFile): boolean =>
    isSmallAndWhole(file) &&
    file.schemaId === model.schemaId &&
    file.writtenFieldIds === model.writtenFieldIds &&
    file.members === undefined &&
    (layout.primaryKeys.length === 0 || mayRetract(file) === mayRetract(model));
  let end = first;
  while (end < files.length && end - first < RUN_FILES.most && isAlike(files[end])) end++;
  if (end - first < RUN_FILES.least) return [];
  // Row IDs, sequence numbers and positions are counted from each file's own start.
  const origins = columnsNamedBy(query).map((field) =>
    field.id === POSITION.id ? "tracking" : originOf(field, model, split, layout).from,
  );
  return origins.includes("file") && !origins.includes("tracking") ? files.slice(first, end) : [];
}

/** The rows of a run's files, in order. */
export async function* readJoined(
  run: readonly DataFile[],
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const files = mapped(
    run,
    (file) => new TableFile(file, split, layout, context, RowSelection.range(0, file.rowCount)),
  );
  try {
    // A failure is raised when its file's turn comes.
    const opened = await Promise.allSettled(mapped(files, (file) => file.open()));
    const formats = mapped(opened, (outcome) => (outcome.status === "fulfilled" ? outcome.value.format : undefined));
    for (let start = 0, end = 1; start < files.length; start = end++) {
      const first = formats[start];
      const follows = (next: FormatFile | undefined, { provenance }: TableFile): boolean =>
        next !== undefined && provenance === files[start].provenance && first?.isJoinable?.(next) === true;
      while (end < files.length && follows(formats[end], files[end])) end++;
      const format = end - start > 1 ? first?.join?.(formats.slice(start + 1, end) as FormatFile[]) : undefined;
      const alike = files.slice(start, end);
      yield* format
        ? readOrAlone(files[start].joinedAs(format), alike, query, context)
        : readEach(alike, query, context);
    }
  } finally {
    for (const file of files) file.close();
  }
}

async function* readEach(files: readonly TableFile[], query: ReadQuery, context: ReadContext): AsyncGenerator<Batch> {
  for (const file of files) yield* readRows(file, file.liveRows, query, context);
}

/** Only a file that is read alone can be named in an error. And its own indexes may spare it a page that fails. */
async function* readOrAlone(
  joined: TableFile,
  files: readonly TableFile[],
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  let givenRows = 0;
  try {
    for await (const batch of readRows(joined, joined.liveRows, query, context)) {
      givenRows += batch.rowCount;
      yield batch;
    }
  } catch (error) {
    if (hasCode(error, "ABORTED") || hasCode(error, "CLOSED")) throw error;
    // A batch of dictionary codes cannot be cut.
    for await (const batch of readEach(files, { ...query, takesCodes: false }, context)) {
      const dropped = Math.min(givenRows, batch.rowCount);
      givenRows -= dropped;
      if (dropped < batch.rowCount) yield dropped === 0 ? batch : sliceBatch(batch, dropped, batch.rowCount);
    }
  }
}
