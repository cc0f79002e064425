// The decoder is our own because no npm package that we found gives both Arrow's layouts and a selection of rows.
import { mapped } from "@paimon-scan/base/arrays";
import { inFile } from "@paimon-scan/base/errors";
import { mentionsIn, type Predicate } from "../../predicate/predicate.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnsReader, FormatFile, LegacyCalendar, OpenFormatFile } from "../../source/row-source.ts";
import { type DataType, type Field, holdsType, isVariant } from "../../types/data-type.ts";
import { parquetCalendar } from "../calendar-marks.ts";
import { openColumns } from "./columns-reader.ts";
import { FileHandle } from "./footer.ts";
import { prune } from "./prune.ts";

export const openParquetFile: OpenFormatFile = async (source, { metrics, pause }): Promise<FormatFile> => {
  try {
    return new ParquetFile(await FileHandle.open(source, metrics, pause));
  } catch (error) {
    throw inFile(error, source.path);
  }
};

class ParquetFile implements FormatFile {
  readonly rowCount: number;
  readonly groupEnds: readonly number[];
  readonly calendar: LegacyCalendar | undefined;
  private parsedFields: Field[] | undefined;

  constructor(private readonly file: FileHandle) {
    const { rowCount, groups, properties, createdBy } = file.metadata;
    this.rowCount = rowCount;
    this.groupEnds = groups.map((group) => group.end);
    this.calendar = parquetCalendar(properties, createdBy);
  }

  get fields(): Field[] {
    try {
      this.parsedFields ??= this.file.metadata.schema.fields;
      return this.parsedFields;
    } catch (error) {
      return this.fail(error);
    }
  }

  hasField(name: string): boolean {
    return this.file.metadata.schema.has(name);
  }

  typeOf(name: string): DataType | undefined {
    return this.file.metadata.schema.find(name)?.type;
  }

  property(key: string): Uint8Array | undefined {
    return this.file.metadata.properties.get(key);
  }

  prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    return pruneAny(this.file, predicate, rows).catch((error) => this.fail(error));
  }

  openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
    return openAny(this.file, fields, rows).catch((error) => this.fail(error));
  }

  isJoinable(other: FormatFile): boolean {
    const { isInMemory, metadata } = this.file;
    return isInMemory && other instanceof ParquetFile && other.file.isInMemory && metadata.isLike(other.file.metadata);
  }

  join(others: readonly FormatFile[]): FormatFile {
    return new ParquetFile(FileHandle.joined(mapped([this, ...others], (one) => (one as ParquetFile).file)));
  }

  private fail(error: unknown): never {
    throw inFile(error, this.file.source.path);
  }
}

let variants: Promise<typeof import("./variants.ts")> | undefined;

function loadVariants(): NonNullable<typeof variants> {
  variants ??= import("./variants.ts");
  return variants;
}

function pruneAny(file: FileHandle, predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
  if (!mentionsIn(predicate).some(({ path }) => path?.extraction)) return prune(file, predicate, rows);
  return loadVariants().then(({ onShreddedLeaves }) => prune(file, onShreddedLeaves(file, predicate), rows));
}

function openAny(file: FileHandle, fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
  if (!fields.some(({ type }) => holdsType(type, isVariant))) return openColumns(file, fields, rows);
  return loadVariants().then(({ openWithVariants }) => openWithVariants(file, fields, rows));
}
