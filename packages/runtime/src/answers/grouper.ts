import { freeBuffers } from "@paimon-scan/base/spares";
import type { Steps } from "@paimon-scan/base/steps";
import { type Batch, buffersOf, type Column, type DictionaryColumn } from "@paimon-scan/reader/column/column";
import type { Aggregate, Grouping } from "@paimon-scan/reader/expression/answer";
import { type ColumnOf, columnsByField, evaluate } from "@paimon-scan/reader/expression/evaluate";
import type { Expression } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { type Accumulator, accumulatorOf } from "./accumulators.ts";
import { Membership } from "./membership.ts";
import { sorted } from "./runs.ts";
import { ASCENDING, sortKeysOf } from "./sort-keys.ts";
import { GroupIds } from "./value-ids.ts";

/** A task gives up its groups at this size, and starts afresh. */
const MAX_HELD = { groups: 64 * 1024, bytes: 8 * 1024 * 1024 };

export interface GroupReduction {
  kind: "group";
  grouping: Grouping;
}

/**
 * A run of groups: their sort keys, their keys and their aggregates' states. With `distinctOf`, it is the values of that
 * aggregate instead, as sort keys alone: a group's key, and then one of its values.
 */
export interface PartialGroups extends Batch {
  distinctOf?: number | undefined;
}

/** Groups as a sorted run. Their keys are canonical, and may repeat. */
export function* partialGroups(keys: readonly Column[], states: readonly Column[], rowCount: number): Steps<Batch> {
  return yield* sorted({ rowCount, columns: [ascendingKeys(keys, rowCount), ...keys, ...states] });
}

function ascendingKeys(keys: readonly Column[], rowCount: number): Column {
  const directions = keys.map(() => ASCENDING);
  return sortKeysOf(keys, directions, rowCount);
}

/** Aggregates a task's batches, which may hold dictionary codes, in hash tables. */
export class Grouper implements Disposable {
  private readonly rows = new Membership();
  private readonly tables: GroupTable[];

  constructor(
    { grouping: { keys, aggregates } }: GroupReduction,
    private readonly fields: readonly Field[],
  ) {
    const distincts = aggregates.flatMap(({ kind, argument }, i) =>
      kind === "distinct" ? new GroupTable([...keys, argument as Expression], [], i) : [],
    );
    this.tables = [new GroupTable(keys, aggregates), ...distincts];
  }

  *add({ rowCount, columns }: Batch): Steps<PartialGroups[]> {
    const columnOf = columnsByField(this.fields, columns);
    const runs: PartialGroups[] = [];
    this.rows.resize(rowCount);
    for (const table of this.tables) {
      yield* table.add(columnOf, this.rows);
      if (table.isFull) runs.push(...(yield* table.flush()));
    }
    return runs;
  }

  *finish(): Steps<PartialGroups[]> {
    const runs: PartialGroups[] = [];
    for (const table of this.tables) runs.push(...(yield* table.flush()));
    return runs;
  }

  [Symbol.dispose](): void {
    this.rows[Symbol.dispose]();
  }
}

/** A plain column keeps its dictionary. */
function* valuesOf(expression: Expression, columnOf: ColumnOf, rowCount: number): Steps<Column | DictionaryColumn> {
  return expression.op === "column" ? columnOf(expression.field) : yield* evaluate(expression, columnOf, rowCount);
}

class GroupTable {
  private held: { ids: GroupIds; accumulators: Accumulator[] } | undefined;

  constructor(
    private readonly keys: readonly Expression[],
    private readonly aggregates: readonly Aggregate[],
    private readonly distinctOf?: number,
  ) {}

  get isFull(): boolean {
    if (!this.held) return false;
    const { ids, accumulators } = this.held;
    return (
      ids.count > MAX_HELD.groups ||
      accumulators.reduce((total, { bytes }) => total + bytes, ids.bytes) > MAX_HELD.bytes
    );
  }

  *add(columnOf: ColumnOf, rows: Membership): Steps<void> {
    this.held ??= {
      ids: new GroupIds(this.keys.map(({ type }) => type)),
      accumulators: this.aggregates.map(accumulatorOf),
    };
    const { ids, accumulators } = this.held;
    const columns: (Column | DictionaryColumn)[] = [];
    for (const key of this.keys) columns.push(yield* valuesOf(key, columnOf, rows.rowCount));
    ids.assign(columns, rows);
    for (const [i, { kind, argument }] of this.aggregates.entries()) {
      yield;
      if (kind !== "distinct")
        accumulators[i].add(rows, ids.count, argument && (yield* valuesOf(argument, columnOf, rows.rowCount)));
    }
  }

  *flush(): Steps<PartialGroups[]> {
    if (!this.held) return [];
    const { ids, accumulators } = this.held;
    const { distinctOf } = this;
    this.held = undefined;
    const states = accumulators.map((accumulator) => accumulator.states(ids.count));
    const keys = ids.toColumns();
    const columns = [ascendingKeys(keys, ids.count), ...(distinctOf === undefined ? [...keys, ...states] : [])];
    const run = yield* sorted({ rowCount: ids.count, columns });
    // The collector would let several such copies pile up.
    freeBuffers(buffersOf({ rowCount: ids.count, columns: [columns[0], ...keys] }));
    return [{ ...run, distinctOf }];
  }
}
