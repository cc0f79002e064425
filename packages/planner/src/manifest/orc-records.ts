import { corrupt } from "@paimon-scan/base/errors";
import { valueAt } from "@paimon-scan/reader/column/values";
import { openOrcFile } from "@paimon-scan/reader/formats/orc/orc-file";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { type DataType, type Field, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import type { Value } from "@paimon-scan/reader/types/scalar";
import type { ByteSource } from "@paimon-scan/storage/byte-source";
import { MetadataRecord, textOf } from "../metadata/record.ts";
import { pause } from "../pacing.ts";

const ROWS_PER_STEP = 256;

/** Visits the rows of an ORC metadata file, in the shapes that the Avro reader gives. */
export async function visitOrc(
  bytes: Uint8Array,
  path: string,
  visit: (record: MetadataRecord) => unknown,
): Promise<void> {
  const file = await openOrcFile(sourceOf(bytes, path), { options: {}, metrics: {}, inTable: true });
  const rows = RowSelection.range(0, file.rowCount);
  if (rows.isEmpty) return;
  const reader = await file.openColumns(file.fields, rows);
  try {
    for (const chunk of rows.chunks(ROWS_PER_STEP)) {
      await pause();
      const columns = await reader.read(chunk);
      for (let row = 0; row < chunk.count; row++) {
        const values = file.fields.map((field, i) => valueAt(columns[i], field.type, row));
        await visit(new MetadataRecord(toRecord(file.fields, values)));
      }
    }
  } finally {
    reader.close();
  }
}

function toRecord(fields: readonly Field[], values: Value[]): object {
  return Object.fromEntries(fields.map((field, i) => [field.name, toPlain(field.type, values[i])]));
}

function toPlain(type: DataType, value: Value): unknown {
  if (value === null) return null;
  switch (type.kind) {
    case "string":
      return textOf(value as Uint8Array);
    case "timestamp":
      return ((value as bigint) * 1000n) / UNITS_PER_SECOND[timestampUnit(type.precision)];
    case "list":
      return (value as Value[]).map((item) => toPlain(type.element, item));
    case "struct":
      return toRecord(type.fields, value as Value[]);
    default:
      return value;
  }
}

function sourceOf(bytes: Uint8Array, path: string): ByteSource {
  const ignore = (): void => undefined;
  return {
    path,
    size: bytes.length,
    cacheKey: undefined,
    remote: false,
    prefetch: ignore,
    close: ignore,
    read: async (ranges) => {
      const views = ranges.map(({ offset, length }) => {
        if (offset < 0 || offset + length > bytes.length) throw corrupt("The file ends early.", path);
        return bytes.subarray(offset, offset + length);
      });
      return { views, release: ignore };
    },
  };
}
