import { inFile } from "@paimon-scan/base/errors";
import type { FormatFile, OpenFormatFile } from "../../source/row-source.ts";
import type { Field } from "../../types/data-type.ts";
import { parquetCalendar } from "../calendar-marks.ts";
import { openColumns } from "./columns-reader.ts";
import { FileHandle } from "./footer.ts";
import { prune } from "./prune.ts";

export const openParquetFile: OpenFormatFile = async (source, { metrics, pause }): Promise<FormatFile> => {
  const fail = (error: unknown): never => {
    throw inFile(error, source.path);
  };
  const file = await FileHandle.open(source, metrics, pause).catch(fail);
  const { rowCount, groups, schema, properties, createdBy } = file.metadata;
  let fields: Field[] | undefined;
  return {
    rowCount,
    groupEnds: groups.map((group) => group.end),
    get fields(): Field[] {
      try {
        fields ??= schema.fields;
        return fields;
      } catch (error) {
        return fail(error);
      }
    },
    hasField: (name) => schema.has(name),
    typeOf: (name) => schema.find(name)?.type,
    calendar: parquetCalendar(properties, createdBy),
    prune: (predicate, rows) => prune(file, predicate, rows).catch(fail),
    openColumns: (wanted, rows) => openColumns(file, wanted, rows).catch(fail),
  };
};
