import type { DataType } from "@paimon-scan/reader/types/data-type";
import { writeRow } from "../binary-row/write.ts";
import { heldColumns } from "../evolution/written-columns.ts";
import { impliedStatsColumns, type TableSchema } from "../metadata/table-schema.ts";
import type { ColumnInfo } from "./record-packer.ts";
import { readStats } from "./stats.ts";

/** The wanted columns that a list of statistics has. */
interface Cut {
  names: string[];
  types: DataType[];
  positions: number[];
}

/** Cuts the statistics of one schema's files down to some columns, as if the writer had recorded no others. */
export class StatsCutter {
  private readonly cuts = new Map<readonly string[], Cut>();
  private readonly impliedNames: readonly string[];

  constructor(
    private readonly schema: TableSchema,
    private readonly fieldIds: readonly number[],
  ) {
    this.impliedNames = impliedStatsColumns(schema);
  }

  cut({ valueStats, statsColumns, writtenColumns }: ColumnInfo, rowCount: number): ColumnInfo {
    const { names, types, positions } = this.cutOf(
      statsColumns ?? heldColumns(this.schema, writtenColumns) ?? this.impliedNames,
    );
    const columns = positions.map((position, i) => readStats(valueStats, position, types[i], rowCount));
    const mins = columns.map(({ min }) => min ?? null);
    const maxes = columns.map(({ max }) => max ?? null);
    const nullCounts = columns.map(({ nullCount }) => nullCount ?? Number.NaN);
    const kept = { minValues: writeRow(types, mins), maxValues: writeRow(types, maxes), nullCounts };
    return { valueStats: kept, statsColumns: names, writtenColumns };
  }

  private cutOf(recorded: readonly string[]): Cut {
    let cut = this.cuts.get(recorded);
    if (!cut) {
      const fields = this.schema.fields.filter(({ id, name }) => this.fieldIds.includes(id) && recorded.includes(name));
      const names = fields.map((field) => field.name);
      cut = { names, types: fields.map((field) => field.type), positions: names.map((name) => recorded.indexOf(name)) };
      this.cuts.set(recorded, cut);
    }
    return cut;
  }
}
