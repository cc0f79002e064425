import { keepsValues, leafForFileType } from "@paimon-scan/reader/cast/type-change";
import { statsAsRead, withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import {
  allOf,
  type ColumnStats,
  conjunctsOf,
  fieldsOf,
  mapLeaves,
  type Predicate,
} from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { type ProjectedSchema, ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { readStats, StatsInPlace } from "../manifest/stats.ts";
import type { FileStats } from "../plan.ts";
import { integerSpansOf, liesOutside } from "./integer-spans.ts";
import { restrictTo } from "./partition-filter.ts";
import type { ScanScope } from "./scope.ts";

const MAX_KEY_ALTERNATIVES = 64;

type StatsReader = (entry: ManifestEntry) => ColumnStats;

/** Tests files against the filter by their value statistics. */
export class StatsFilter {
  private readonly predicate: Predicate;
  private readonly projections: ProjectedSchemaCache;
  private readonly tests = new Map<ProjectedSchema, (entry: ManifestEntry) => boolean>();
  private last: { projection: ProjectedSchema; test: (entry: ManifestEntry) => boolean } | undefined;

  constructor(
    private readonly scope: ScanScope,
    predicate: Predicate,
  ) {
    this.predicate = withoutAlteredTimes(restrictTo(predicate, scope.schema.fields));
    this.projections = new ProjectedSchemaCache((id) => scope.schemaOf(id), fieldsOf(this.predicate));
  }

  mayMatch(entry: ManifestEntry): boolean {
    if (this.predicate.op === "true") return true;
    const projection = this.projections.of(entry);
    if (projection !== this.last?.projection) {
      this.last = { projection, test: this.tests.get(projection) ?? this.testFor(projection) };
    }
    return this.last.test(entry);
  }

  /** Settles all that files of one layout share, as a plan may test hundreds of thousands. */
  private testFor(projection: ProjectedSchema): (entry: ManifestEntry) => boolean {
    const predicate = mapLeaves(this.predicate, (leaf) => {
      const fileField = projection.fields.get(leaf.field.id);
      return fileField ? leafForFileType(leaf, fileField) : leaf;
    });
    const columns: { read: StatsReader; entry?: ManifestEntry; stats?: ColumnStats }[] = [];
    for (const field of fieldsOf(predicate)) columns[field.id] = { read: statsReader(field, projection, this.scope) };
    let current: ManifestEntry;
    const statsOf = ({ id }: Field): ColumnStats | undefined => {
      const column = columns[id];
      if (column.entry !== current) column.stats = column.read(current);
      column.entry = current;
      return column.stats;
    };
    const spans = integerSpansOf(predicate, ({ field }) => {
      const state = projection.states.get(field.id);
      const isPartition = this.scope.schema.fields.some(
        ({ id, name }) => id === field.id && this.scope.schema.partitionKeys.includes(name),
      );
      return state?.kind === "stats" && !isPartition ? state.position : undefined;
    });
    const test = (entry: ManifestEntry): boolean => {
      for (let i = 0; i < spans.length; i++) {
        const stats = entry.valueStats;
        if (stats instanceof StatsInPlace && liesOutside(stats, spans[i], entry.rowCount)) return false;
      }
      current = entry;
      return judge(predicate, statsOf) !== "none";
    };
    this.tests.set(projection, test);
    return test;
  }
}

function statsReader({ id, name }: Field, projection: ProjectedSchema, scope: ScanScope): StatsReader {
  // Rows take a partition column's value from the manifest. The file itself may hold null there, or lack the column.
  const position = scope.schema.partitionKeys.indexOf(name);
  if (position >= 0) return (entry) => constantStats(scope.splitBase(entry).partition[position], entry.rowCount);
  const state = projection.states.get(id);
  if (state?.kind === "absent") return ({ rowCount }) => constantStats(null, rowCount);
  if (state?.kind !== "stats") return ({ rowCount }) => ({ rowCount });
  const { type } = state.field;
  return ({ valueStats, rowCount, fileName }) =>
    statsAsRead(readStats(valueStats, state.position, type, rowCount), type, fileName);
}

/** What a file's entry says of these fields, as they are read. */
export function fileStatsReader(scope: ScanScope, fields: readonly Field[]): (entry: ManifestEntry) => FileStats {
  const projections = new ProjectedSchemaCache((id) => scope.schemaOf(id), fields);
  return (entry) => {
    const projection = projections.of(entry);
    const known = fields.filter(({ id, type }) => keepsValues(projection.fields.get(id)?.type ?? type, type));
    const columns = new Map(known.map((field) => [field.id, statsReader(field, projection, scope)(entry)]));
    return { columns, isExact: entry.writer === undefined };
  };
}

function constantStats(value: Scalar | null, rowCount: number): ColumnStats {
  return value === null ? { rowCount, nullCount: rowCount } : { rowCount, nullCount: 0, min: value, max: value };
}

/** Decodes a column's statistics once, however many leaves name it. */
export function onceEach(read: (field: Field) => ColumnStats): (field: Field) => ColumnStats {
  const known = new Map<number, ColumnStats>();
  return (field) => {
    const stats = known.get(field.id) ?? read(field);
    known.set(field.id, stats);
    return stats;
  };
}

/** For when keys are matched by search: judging a long OR of keys on each file would take far longer and add nothing. */
export function withoutLongAlternatives(predicate: Predicate): Predicate {
  return allOf(
    conjunctsOf(predicate).filter((part) => part.op !== "or" || part.children.length <= MAX_KEY_ALTERNATIVES),
  );
}
