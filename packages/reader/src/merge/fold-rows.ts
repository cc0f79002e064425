import { needed } from "@paimon-scan/base/option-parsers";
import { isValid } from "../column/bitmap.ts";
import { allocateFixed, type Column } from "../column/column.ts";
import { take } from "../column/take.ts";
import { hasIdOf, type MergeRules, type SequenceGroup } from "../scan/merge-rules.ts";
import type { Field } from "../types/data-type.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../types/system-fields.ts";
import type { Aggregator } from "./aggregate/aggregator.ts";
import { groupMember } from "./aggregate/choosing.ts";
import { aggregatorOf } from "./aggregate/functions.ts";
import type { Histories } from "./histories.ts";
import { positionsOfOnes } from "./pick-rows.ts";
import { type Records, retracts } from "./records.ts";
import { ADD, LATE, RESET, RETRACT, type Steps, stepsOf } from "./steps.ts";

/** The sequence groups that bear on these fields, or on whether there is a row at all. */
export function groupsFor(rules: MergeRules, fields: readonly Field[]): SequenceGroup[] {
  const groups = rules.sequenceGroups;
  // Groups that go field by field depend on each other.
  if (groups.some((group) => !group.lead)) return groups;
  return groups.filter((group) => group.removesRow || fields.some((field) => isIn(group, field)));
}

function isIn({ ordering, members }: SequenceGroup, field: Field): boolean {
  return ordering.some(hasIdOf(field)) || members.some(hasIdOf(field));
}

/** The rows of a window, under an engine that builds each from several records. Their columns can be made one by one. */
export class Folding {
  readonly rowCount: number;
  /** The keys that give a row, as positions among the window's. */
  private readonly keys: Int32Array;
  private readonly steps: Steps;

  constructor(
    window: Records,
    private readonly histories: Histories,
    private readonly rules: MergeRules,
    fields: readonly Field[],
    keepRetractions: boolean,
  ) {
    this.steps = stepsOf(window, histories, rules, groupsFor(rules, fields));
    const { kinds } = this.steps;
    const isKept = new Uint8Array(histories.keyCount);
    for (let key = 0; key < isKept.length; key++) isKept[key] = +(keepRetractions || !retracts(kinds[key]));
    this.keys = positionsOfOnes(isKept);
    this.rowCount = this.keys.length;
  }

  /** `stored` has the field's value in each record of the window. */
  column(field: Field, stored: Column): Column {
    const { keys, histories, steps, rules } = this;
    if (field.id === VALUE_KIND.id)
      return take({ ...allocateFixed(field.type, 0), length: histories.keyCount, values: steps.kinds }, keys);
    if (field.id === SEQUENCE_NUMBER.id || rules.constantNames.includes(field.name))
      return take(stored, newestOf(histories, keys));
    return foldField(field, stored, histories, steps, keys, rules);
  }
}

function newestOf({ starts, records }: Histories, keys: Int32Array): Int32Array {
  const newest = new Int32Array(keys.length);
  for (let row = 0; row < keys.length; row++) newest[row] = records[starts[keys[row] + 1] - 1];
  return newest;
}

function foldField(
  field: Field,
  column: Column,
  histories: Histories,
  steps: Steps,
  keys: Int32Array,
  rules: MergeRules,
): Column {
  const ownSteps = steps.grouped.get(field.id) ?? steps.plain;
  const given = needed(rules.functions[field.id]);
  if (given) return fold(aggregatorOf(given, field, column), histories, ownSteps, keys);
  const isMember = rules.sequenceGroups.some(({ members }) => members.some(hasIdOf(field)));
  if (isMember) return fold(groupMember(column), histories, ownSteps, keys);
  return take(column, lastGiven(column, histories, ownSteps, keys));
}

/** Partial-update's plain rule. For each key, the last record that reset the row or added a value; else -1. */
function lastGiven(
  { validity }: Column,
  { starts, records }: Histories,
  steps: Uint8Array,
  keys: Int32Array,
): Int32Array {
  const chosen = new Int32Array(keys.length).fill(-1);
  for (let row = 0; row < keys.length; row++) {
    for (let at = starts[keys[row] + 1] - 1; at >= starts[keys[row]]; at--) {
      const record = records[at];
      if (steps[record] === 0 || (steps[record] === ADD && !isValid(validity, record))) continue;
      chosen[row] = record;
      break;
    }
  }
  return chosen;
}

function fold<T>(
  aggregator: Aggregator<T>,
  { starts, records }: Histories,
  steps: Uint8Array,
  keys: Int32Array,
): Column {
  for (let row = 0; row < keys.length; row++) {
    const start = starts[keys[row]];
    const end = starts[keys[row] + 1];
    if (end - start === 1) {
      aggregator.results.keep(records[start]);
      continue;
    }
    let value: T | null = null;
    aggregator.restart?.();
    for (let at = start; at < end; at++) {
      const step = steps[records[at]];
      if (step === 0) continue;
      const input = aggregator.load(records[at]);
      if (step & RESET) value = input;
      if (step & ADD) value = step & LATE ? aggregator.addLate(value, input) : aggregator.add(value, input);
      else if (step & RETRACT) value = aggregator.retract(value, input, (step & LATE) !== 0);
    }
    aggregator.results.push(value);
  }
  return aggregator.results.build();
}
