import { testScalar } from "../predicate/meaning.ts";
import { allOf, conjunctsOf, FALSE, isLeaf, mapLeaves, oneOf, type Predicate } from "../predicate/predicate.ts";
import type { Field } from "../types/data-type.ts";
import { distinctAscending } from "../types/scalar.ts";
import { hasIdOf } from "./merge-rules.ts";
import type { KeyColumns, TableShape } from "./split.ts";

/** What files are sorted by: the primary key without the partition keys. */
export function sortKeyOf({ fields, primaryKeys, partitionKeys }: TableShape): Field[] {
  const names = primaryKeys.filter((name) => !partitionKeys.includes(name));
  return names.map((name) => fields.find((field) => field.name === name) as Field);
}

/**
 * A filter that names no values but those of these keys. Among rows with one of the keys it passes the same as
 * `predicate`, and among others no more. It starts with a list for each column, which leaves few rows for the rest.
 */
export function narrowedToKeys(predicate: Predicate, fields: readonly Field[], keys: KeyColumns): Predicate {
  const conjuncts = conjunctsOf(predicate);
  const leaves = conjuncts.filter(isLeaf);
  const lists = fields.map((field, i) => {
    const own = leaves.filter((leaf) => leaf.field.id === field.id);
    const values = distinctAscending([...keys[i]]).filter((value) => own.every((leaf) => testScalar(leaf, value)));
    return oneOf(field, values);
  });
  const withoutOtherKeys = (conjunct: Predicate): Predicate =>
    mapLeaves(conjunct, (leaf) => {
      const list = lists[fields.findIndex(hasIdOf(leaf.field))];
      return leaf.op === "eq" && list && isLeaf(list) && !testScalar(list, leaf.value) ? FALSE : leaf;
    });
  const others = conjuncts.filter((conjunct) => !isLeaf(conjunct) || !fields.some(hasIdOf(conjunct.field)));
  return allOf([...lists, ...others.map(withoutOtherKeys)]);
}
