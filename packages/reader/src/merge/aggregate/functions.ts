import { PaimonScanError } from "@paimon-scan/base/errors";
import { COLUMN, columnOptionName } from "@paimon-scan/base/option-table";
import type { Column } from "../../column/column.ts";
import type { Aggregate, FieldFunction } from "../../scan/merge-rules.ts";
import type { Field } from "../../types/data-type.ts";
import type { Value } from "../../types/scalar.ts";
import { type Aggregator, type Rule, recordStorage, type Storage, valueStorage } from "./aggregator.ts";
import { amountStorage, product, sum } from "./arithmetic.ts";
import { unionOfBitmaps } from "./bitmaps.ts";
import { extreme, firstValue, LAST_NON_NULL_VALUE, LAST_VALUE } from "./choosing.ts";
import { collect, listagg, MERGE_MAP, mergeMapWithKeyTime } from "./collections.ts";
import { nestedPartialUpdate, nestedUpdate } from "./nested.ts";

type Definition = Storage<unknown> & Rule<unknown>;

export function aggregatorOf(given: FieldFunction, field: Field, column: Column): Aggregator<unknown> {
  const { add, addLate, retract, ...rest } = definitionOf(given, field, column);
  const swapped: typeof add = (current, input) => add(input, current);
  // Java's wrapper for ignore-retract also loses the function's own way with late records.
  if (given.ignoresRetractions) return { ...rest, add, addLate: swapped, retract: (current) => current };
  const refuse = (): never => {
    const option = columnOptionName(field.name, COLUMN.ignoreRetract);
    const message = `The table retracts a value of column "${field.name}", which ${given.name} cannot undo. Set ${option} to skip it.`;
    throw new PaimonScanError("MERGE_FAILED", message, { option });
  };
  return { ...rest, add, addLate: addLate ?? swapped, retract: retract ?? refuse };
}

function definitionOf(given: Aggregate, field: Field, column: Column): Definition {
  const choosing = (rule: Rule<number>): Definition => erase(recordStorage(column), rule);
  const computing = <T extends Value>(rule: Rule<T>): Definition => erase(valueStorage<T>(column, field.type), rule);
  switch (given.name) {
    case "last_value":
      return choosing(LAST_VALUE);
    case "last_non_null_value":
      return choosing(LAST_NON_NULL_VALUE);
    case "first_value":
      return choosing(firstValue(false));
    case "first_non_null_value":
    case "first_not_null_value":
      return choosing(firstValue(true));
    case "min":
    case "bool_and":
      return choosing(extreme(column, "least"));
    case "max":
    case "bool_or":
      return choosing(extreme(column, "greatest"));
    case "sum":
      return erase(amountStorage(column, field.type), sum(field, given.failsOnOverflow));
    case "product":
      return erase(amountStorage(column, field.type), product(field, given.failsOnOverflow));
    case "listagg":
      return computing(listagg(given.delimiter, given.distinct));
    case "collect":
      return computing(collect(given.distinct));
    case "rbm32":
      return computing(unionOfBitmaps(field));
    case "merge_map":
      return computing(MERGE_MAP);
    case "merge_map_with_keytime":
      return computing(mergeMapWithKeyTime(given.timePosition));
    case "nested_update":
      return computing(nestedUpdate(field, given));
    case "nested_partial_update":
      return computing(nestedPartialUpdate(field, given));
  }
}

/** Checks that a storage and a rule agree on `T`, which then concerns no one else. */
function erase<T>(storage: Storage<T>, rule: Rule<T>): Definition {
  return { ...storage, ...rule } as Definition;
}
