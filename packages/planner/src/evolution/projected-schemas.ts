import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import { impliedStatsColumns, type TableSchema } from "../metadata/table-schema.ts";
import { mayBeMiscopied, type StatsHolder } from "./copied-stats.ts";
import { isSideFile } from "./row-groups.ts";
import { heldColumns } from "./written-columns.ts";

/** What decides which columns a file holds, and where their statistics are. An absent list means all, unlike an empty one. */
export interface FileLayoutKey {
  readonly schemaId: number;
  readonly writtenColumns: readonly string[] | undefined;
  readonly statsColumns: readonly string[] | undefined;
}

/** How one field of the table stands in a file. `field` has the name and type that the file was written with. */
export type FieldState =
  { kind: "absent" } | { kind: "present"; field: Field } | { kind: "stats"; field: Field; position: number };

export interface ProjectedSchema {
  /** The fields that the file holds, by ID. */
  readonly fields: ReadonlyMap<number, Field>;
  /** By field ID, for the filter's fields alone. */
  readonly states: ReadonlyMap<number, FieldState>;
  /** Those of the filter's fields that have statistics. */
  readonly withStats: readonly { type: DataType; position: number }[];
}

const NO_COLUMNS: readonly string[] = [];

/**
 * The projections of one scan: a table of thousands of files has a handful of layouts.
 * It needs no locking, since one scan on one thread owns it and no method awaits.
 */
export class ProjectedSchemaCache {
  /** How many projections were built. */
  misses = 0;
  private readonly projections = new Map<string, ProjectedSchema>();
  private readonly listIdsByContent = new Map<string, number>();
  private readonly listIds = new Map<readonly string[] | undefined, number>();
  /** Neighbouring files have one layout, as a rule. */
  private last: (FileLayoutKey & { projection: ProjectedSchema }) | undefined;

  constructor(
    private readonly schemaOf: (schemaId: number) => TableSchema,
    private readonly filterFields: readonly Field[],
    private readonly enabled = true,
  ) {}

  /** Given a manifest entry, it leaves out statistics that cannot be relied on. */
  of(file: FileLayoutKey | (FileLayoutKey & StatsHolder)): ProjectedSchema {
    const projection = this.ofLayout(file);
    const { withStats } = projection;
    if (withStats.length === 0 || !("fileName" in file)) return projection;
    if (file.isOrdinary || (!isSideFile(file) && !mayBeMiscopied(file, withStats))) return projection;
    return this.ofLayout({ schemaId: file.schemaId, writtenColumns: file.writtenColumns, statsColumns: NO_COLUMNS });
  }

  private ofLayout(layout: FileLayoutKey): ProjectedSchema {
    if (!this.enabled) return this.project(layout);
    const { schemaId, writtenColumns, statsColumns } = layout;
    const { last } = this;
    if (last?.schemaId === schemaId && last.writtenColumns === writtenColumns && last.statsColumns === statsColumns) {
      return last.projection;
    }
    const key = `${schemaId} ${this.idOf(writtenColumns)} ${this.idOf(statsColumns)}`;
    let projection = this.projections.get(key);
    if (projection === undefined) {
      projection = this.project(layout);
      this.projections.set(key, projection);
    }
    this.last = { schemaId, writtenColumns, statsColumns, projection };
    return projection;
  }

  /** Entries of one manifest share their lists, so a thousand names are hashed once a manifest, not once a file. */
  private idOf(list: readonly string[] | undefined): number {
    let id = this.listIds.get(list);
    if (id === undefined) {
      const content = JSON.stringify(list ?? null);
      id = this.listIdsByContent.get(content) ?? this.listIdsByContent.size;
      this.listIdsByContent.set(content, id);
      this.listIds.set(list, id);
    }
    return id;
  }

  private project({ schemaId, writtenColumns, statsColumns }: FileLayoutKey): ProjectedSchema {
    this.misses++;
    const schema = this.schemaOf(schemaId);
    const held = heldColumns(schema, writtenColumns);
    const written = held && new Set(held);
    const fields = new Map<number, Field>();
    for (const field of schema.fields) if (!written || written.has(field.name)) fields.set(field.id, field);
    const slots = statsColumns ?? held ?? impliedStatsColumns(schema);
    const stateOf = (field: Field | undefined): FieldState => {
      if (field === undefined) return { kind: "absent" };
      const position = slots.indexOf(field.name);
      return position < 0 ? { kind: "present", field } : { kind: "stats", field, position };
    };
    const states = new Map(this.filterFields.map(({ id }) => [id, stateOf(fields.get(id))]));
    const withStats = [...states.values()].flatMap((state) =>
      state.kind === "stats" ? { type: state.field.type, position: state.position } : [],
    );
    return { fields, states, withStats };
  }
}
