import { isValid } from "../column/bitmap.ts";
import type { Column } from "../column/column.ts";
import { type RowOrder, rowOrder } from "../predicate/compare-rows.ts";
import { type MergeRules, refusedRetraction, type SequenceGroup } from "../scan/merge-rules.ts";
import type { Histories } from "./histories.ts";
import { DELETE, INSERT, type Records, retracts } from "./records.ts";

// What each record does to the row being built is decided once, so that columns can then be folded one by one.

export const ADD = 1;
export const RETRACT = 2;
/** Beside ADD or RETRACT: the record is older than its sequence group's current values. */
export const LATE = 4;
/** Before anything else, the row takes the record's values as they are. */
export const RESET = 8;

export interface Steps {
  /** By key: the kind of the resulting row. */
  kinds: Int8Array;
  /** By record: for the fields in no sequence group. */
  plain: Uint8Array;
  /** By field ID, then by record: for the fields of sequence groups. */
  grouped: Map<number, Uint8Array>;
}

/** Follows `groups` only, which must include those that can remove a row. */
export function stepsOf(window: Records, histories: Histories, rules: MergeRules, groups: SequenceGroup[]): Steps {
  const { keyCount, starts, records } = histories;
  const kinds = new Int8Array(keyCount);
  const plain = new Uint8Array(window.count);
  const orderings = new Map(groups.flatMap(({ ordering }) => ordering).map((field) => [field.id, field]));
  const tracked = new Map([...orderings].map(([id, field]) => [id, new OrderingTracker(window.column(field))]));
  const trackers = groups.map((group) => new GroupTracker(group, tracked, window.count));
  for (let key = 0; key < keyCount; key++) {
    if (starts[key + 1] - starts[key] === 1) {
      // A lone record never reaches the engine.
      kinds[key] = histories.kinds[records[starts[key]]];
      reset(records[starts[key]], plain, trackers);
    } else if (rules.engine === "aggregation") kinds[key] = aggregate(histories, key, rules, plain);
    else kinds[key] = updatePartially(histories, key, rules, plain, trackers);
  }
  const grouped = new Map([...tracked].map(([id, { steps }]) => [id, steps]));
  for (const { group, steps } of trackers) for (const { id } of group.members) grouped.set(id, steps);
  return { kinds, plain, grouped };
}

function aggregate(histories: Histories, key: number, rules: MergeRules, steps: Uint8Array): number {
  const { starts, records, kinds, superseded } = histories;
  let isRemoved = false;
  for (let at = starts[key]; at < starts[key + 1]; at++) {
    const record = records[at];
    if (superseded[record]) continue;
    isRemoved = rules.removeOnDelete && kinds[record] === DELETE;
    steps[record] = isRemoved ? RESET : retracts(kinds[record]) ? RETRACT : ADD;
  }
  return isRemoved ? DELETE : INSERT;
}

function updatePartially(
  histories: Histories,
  key: number,
  rules: MergeRules,
  plain: Uint8Array,
  trackers: GroupTracker[],
): number {
  const { starts, records, kinds, superseded } = histories;
  let isFirst = true;
  let wasAdded = false;
  let isRemoved = false;
  for (const tracker of trackers) tracker.restart();
  for (let at = starts[key]; at < starts[key + 1]; at++) {
    const record = records[at];
    if (superseded[record]) continue;
    if (retracts(kinds[record])) {
      if (isFirst) reset(record, plain, trackers);
      if (!rules.ignoreDelete && retract(record, kinds[record], rules, trackers)) {
        reset(record, plain, trackers);
        isRemoved = true;
      }
    } else {
      plain[record] = ADD;
      // A row that a sequence group removed comes back only by a record that is not late in such a group.
      if (rules.sequenceGroups.length === 0) isRemoved = false;
      for (const tracker of trackers) if (tracker.apply(record, ADD) && tracker.group.removesRow) isRemoved = false;
      wasAdded = true;
    }
    isFirst = false;
  }
  return isRemoved || !wasAdded ? DELETE : INSERT;
}

/** True if the retraction removes the whole row. */
function retract(record: number, kind: number, rules: MergeRules, trackers: GroupTracker[]): boolean {
  if (rules.sequenceGroups.length === 0) {
    if (!rules.removeOnDelete) throw refusedRetraction(rules.engine);
    return kind === DELETE;
  }
  let removes = false;
  for (const tracker of trackers) if (tracker.apply(record, RETRACT) && tracker.group.removesRow) removes = true;
  return removes && kind === DELETE;
}

function reset(record: number, plain: Uint8Array, trackers: GroupTracker[]): void {
  plain[record] = RESET;
  for (const tracker of trackers) tracker.reset(record);
}

const NO_RECORD = -1;

/** Follows one ordering field, which several groups may share. */
class OrderingTracker {
  readonly steps: Uint8Array;
  /** The record whose value the row has. */
  current = NO_RECORD;
  /** The last record that a group has settled for this field. */
  settled = NO_RECORD;
  private readonly order: RowOrder;

  constructor(readonly column: Column) {
    this.steps = new Uint8Array(column.length);
    this.order = rowOrder([column]);
  }

  compare(record: number): number {
    return this.current === NO_RECORD ? +isValid(this.column.validity, record) : this.order(record, this.current);
  }

  take(record: number): void {
    this.steps[record] = RESET;
    this.current = record;
    this.settled = record;
  }
}

class GroupTracker {
  /** For the group's members. */
  readonly steps: Uint8Array;
  private readonly ordering: OrderingTracker[];
  private readonly lead: OrderingTracker | undefined;

  constructor(
    readonly group: SequenceGroup,
    tracked: ReadonlyMap<number, OrderingTracker>,
    count: number,
  ) {
    this.steps = new Uint8Array(count);
    this.ordering = group.ordering.map(({ id }) => tracked.get(id) as OrderingTracker);
    this.lead = group.lead && tracked.get(group.lead.id);
  }

  restart(): void {
    for (const field of this.ordering) field.current = NO_RECORD;
  }

  reset(record: number): void {
    this.steps[record] = RESET;
    for (const field of this.ordering) {
      field.take(record);
      field.settled = NO_RECORD;
    }
  }

  /** True if the record moves the group on. One with no ordering values leaves the group alone. */
  apply(record: number, step: number): boolean {
    const { ordering, lead } = this;
    if (lead?.settled === record) return false;
    if (!ordering.some(({ column }) => isValid(column.validity, record))) {
      for (const field of ordering) field.settled = record;
      return false;
    }
    let order = 0;
    for (let i = 0; i < ordering.length && order === 0; i++) order = ordering[i].compare(record);
    this.steps[record] |= order < 0 ? step | LATE : step;
    if (order >= 0 && lead) for (const field of ordering) field.take(record);
    return order >= 0;
  }
}
