import { readPythonRow } from "../binary-row/read.ts";
import { writeRow } from "../binary-row/write.ts";
import type { MetadataRecord } from "../metadata/record.ts";
import { fieldsNamed, type TableSchema } from "../metadata/table-schema.ts";
import type { PartitionFinder, SoughtFile } from "../paths/partition-finder.ts";
import { partitionFolder } from "../paths/partition-names.ts";
import type { Writer } from "./writers.ts";

/** What is known better than the entry of a writer other than Java states it. */
export interface Corrections {
  writer: Writer;
  partition: Uint8Array;
  hidesRetractions: boolean;
}

export async function correctionsOf(
  entry: MetadataRecord,
  guessed: Writer,
  schema: TableSchema,
  finder: PartitionFinder,
): Promise<Corrections> {
  const hidesRetractions = schema.primaryKeys.length > 0 && guessed.hidesRetractions(schema);
  const fields = fieldsNamed(schema, schema.partitionKeys);
  const stored = entry.bytes("_PARTITION");
  if (fields.length === 0) return { writer: guessed, partition: stored, hidesRetractions };
  const types = fields.map(({ type }) => type);
  const file: SoughtFile = {
    settings: schema.settings,
    fields,
    stated: readPythonRow(stored, fields),
    bucket: entry.number("_BUCKET"),
    fileName: entry.record("_FILE").string("_FILE_NAME"),
  };
  const storedAs = (values: SoughtFile["stated"]): Uint8Array =>
    types.some(guessed.misstates) ? writeRow(types, values) : stored;
  for (const writer of writersToTry(guessed, file)) {
    const values = await finder.valuesOf(file, writer.folders);
    if (values) return { writer, partition: storedAs(values), hidesRetractions };
  }
  return { writer: guessed, partition: storedAs(file.stated), hidesRetractions };
}

/** None, and so no listing, where the entry alone tells the file's folder. */
function writersToTry(writer: Writer, { fields, stated, settings }: SoughtFile): Writer[] {
  const { lookalike } = writer;
  const folderBy = (one: Writer): string => partitionFolder(fields, stated, settings, one.folders);
  if (lookalike && folderBy(lookalike) !== folderBy(writer)) return [writer, lookalike];
  return fields.some(({ type }) => type.kind === "timestamp" && writer.misstates(type)) ? [writer] : [];
}
