import type { Column } from "../../column/column.ts";
import { rowOrder } from "../../predicate/compare-rows.ts";
import { type Aggregator, type Combine, type Rule, recordStorage, skippingNulls } from "./aggregator.ts";

// Functions whose result is one of their inputs.

const keepCurrent: Combine<number> = (current) => current;
const takeInput: Combine<number> = (_, input) => input;

export const LAST_VALUE = { add: takeInput, addLate: keepCurrent, retract: () => null } satisfies Rule<number>;

export const LAST_NON_NULL_VALUE = {
  add: (current, input) => input ?? current,
  addLate: (current, input) => current ?? input,
  retract: (current, input) => (input === null ? current : null),
} satisfies Rule<number>;

export function firstValue(skipsNulls: boolean): Rule<number> {
  let isSet = false;
  return {
    restart: () => {
      isSet = false;
    },
    add: (current, input) => {
      if (isSet || (skipsNulls && input === null)) return current;
      isSet = true;
      return input;
    },
  };
}

export function extreme(column: Column, wanted: "least" | "greatest"): Rule<number> {
  const order = rowOrder([column]);
  const wantsLeast = wanted === "least";
  return { add: skippingNulls((current, input) => (order(current, input) < 0 === wantsLeast ? current : input)) };
}

/** What partial-update does to a member of a sequence group that has no function. */
export function groupMember(column: Column): Aggregator<number> {
  return { ...recordStorage(column), ...LAST_VALUE, retract: (current, _, isLate) => (isLate ? current : null) };
}
