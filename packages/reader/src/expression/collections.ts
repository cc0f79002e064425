import { withinParent } from "../cast/cast-column.ts";
import { allocateBitmap, intersectBitmaps, isValid, setBit } from "../column/bitmap.ts";
import { allocateFixed, type Column, type FixedColumn, type ListColumn, type StructColumn } from "../column/column.ts";
import { take } from "../column/take.ts";
import { valueAt } from "../column/values.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import { unpadded } from "../predicate/padding.ts";
import type { Expression } from "../predicate/predicate.ts";
import { type DataType, isFloat, isNested, mayLosePadding } from "../types/data-type.ts";
import { isInteger } from "../types/integer-range.ts";
import type { Scalar } from "../types/scalar.ts";
import { commonType } from "./common-type.ts";
import { compareOperands } from "./comparisons.ts";
import { BOOLEAN, type Definition, type Definitions, INT, passesFor, Refusal } from "./signature.ts";

const NOT_FOUND = -1;

/** The type in which a value is looked for among elements or keys of a type. */
function searchType(held: DataType, wanted: Expression): DataType | undefined {
  const type = isNested(held) ? undefined : commonType([{ op: "coalesce", args: [], type: held }, wanted]);
  return type?.kind === "string" && mayLosePadding(held) ? held : type;
}

/** For each row, where among `items` the first of its own is that equals its wanted value. */
function search(lists: ListColumn, items: Column, wanted: Column, type: DataType): Int32Array {
  const { offsets, length } = lists;
  const valueIn = (column: Column, at: number): Scalar => {
    const value = valueAt(column, type, at) as Scalar;
    return mayLosePadding(type) ? unpadded(value as Uint8Array) : value;
  };
  const order =
    isFloat(type) || mayLosePadding(type)
      ? (at: number, row: number): number => compareOperands(valueIn(items, at), valueIn(wanted, row))
      : rowOrder([items], [wanted]);
  const found = new Int32Array(length).fill(NOT_FOUND);
  for (let row = 0; row < length; row++) {
    if (!isValid(lists.validity, row) || !isValid(wanted.validity, row)) continue;
    for (let at = offsets[row]; at < offsets[row + 1] && found[row] === NOT_FOUND; at++) {
      if (isValid(items.validity, at) && order(at, row) === 0) found[row] = at;
    }
  }
  return found;
}

/** The map with its keys in the type in which `key` is looked for. */
function searchedMap(map: Expression | undefined, key: Expression): { map: DataType; key: DataType } | undefined {
  if (map?.type.kind !== "map") return undefined;
  const type = searchType(map.type.key, key);
  return type && { map: { ...map.type, key: type }, key: type };
}

/** An index that the list lacks, like a key that the map lacks, gives null. */
function element(firstIndex: 0 | 1): Definition {
  return {
    takes: "an array and an index, or a map and a key",
    resolve([of, key, ...more]) {
      if (!key || more.length > 0) return undefined;
      const { type } = of;
      const searched = searchedMap(of, key);
      if (searched && type.kind === "map") {
        const onColumns = ([maps, wanted]: Column[]): Column => {
          const [keys, values] = ((maps as ListColumn).child as StructColumn).children;
          return take(values, search(maps as ListColumn, keys, wanted, searched.key));
        };
        return { params: [searched.map, searched.key], type: { ...type.value, nullable: true }, onColumns };
      }
      if (type.kind !== "list" || !passesFor(key, INT)) return undefined;
      const onColumns = ([lists, indexes]: Column[]): Column => {
        const { offsets, child } = lists as ListColumn;
        const positions = ((indexes as FixedColumn).values as Int32Array).map((index, row) => {
          if (!isValid(lists.validity, row) || !isValid(indexes.validity, row)) return NOT_FOUND;
          if (index === 0 && firstIndex === 1) throw new Refusal("element_at() counts from 1");
          const at = index < 0 && firstIndex === 1 ? offsets[row + 1] + index : offsets[row] + index - firstIndex;
          return at >= offsets[row] && at < offsets[row + 1] ? at : NOT_FOUND;
        });
        return take(child, positions);
      };
      return { params: [type, INT], type: { ...type.element, nullable: true }, onColumns };
    },
  };
}

/** By the member's ID. */
const member: Definition = {
  takes: "a row",
  resolve([of, id]) {
    const type = of?.type;
    if (type?.kind !== "struct" || id?.op !== "constant" || !isInteger(id.type)) return undefined;
    const at = type.fields.findIndex((field) => field.id === id.value);
    if (at < 0) return undefined;
    const onColumns = ([rows]: Column[]): Column => withinParent((rows as StructColumn).children[at], rows);
    return { params: [type, INT], type: { ...type.fields[at].type, nullable: true }, onColumns };
  },
};

const size: Definition = {
  takes: "an array or a map",
  resolve([of, ...more]) {
    if (more.length > 0 || (of?.type.kind !== "list" && of?.type.kind !== "map")) return undefined;
    const onColumns = ([lists]: Column[]): Column => {
      const { offsets, length, validity } = lists as ListColumn;
      const values = offsets.slice(1).map((end, row) => end - offsets[row]);
      return { layout: "fixed", length, validity, width: 4, values };
    };
    return { params: [of.type], type: INT, onColumns };
  },
};

/** Unknown if the value is not among the items but a null is. */
function containing(lists: ListColumn, items: Column, wanted: Column, type: DataType): Column {
  const { length, offsets } = lists;
  const [result, known] = [allocateFixed(BOOLEAN, length), allocateBitmap(length)];
  for (const [row, at] of search(lists, items, wanted, type).entries()) {
    let isKnown = true;
    for (let i = offsets[row]; at === NOT_FOUND && i < offsets[row + 1]; i++) isKnown &&= isValid(items.validity, i);
    result.values[row] = +(at !== NOT_FOUND);
    if (isKnown) setBit(known, row);
  }
  return { ...result, validity: intersectBitmaps(known, intersectBitmaps(lists.validity, wanted.validity)) };
}

const arrayContains: Definition = {
  takes: "an array, and a value like its elements",
  resolve([of, value, ...more]) {
    if (!value || more.length > 0 || of.type.kind !== "list") return undefined;
    const type = searchType(of.type.element, value);
    if (!type) return undefined;
    const onColumns = ([lists, wanted]: Column[]): Column =>
      containing(lists as ListColumn, (lists as ListColumn).child, wanted, type);
    return { params: [{ ...of.type, element: type }, type], type: BOOLEAN, onColumns };
  },
};

const mapContainsKey: Definition = {
  takes: "a map and a key",
  resolve([of, key, ...more]) {
    const searched = key && more.length === 0 ? searchedMap(of, key) : undefined;
    if (!searched) return undefined;
    const onColumns = ([maps, wanted]: Column[]): Column =>
      containing(maps as ListColumn, ((maps as ListColumn).child as StructColumn).children[0], wanted, searched.key);
    return { params: [searched.map, searched.key], type: BOOLEAN, onColumns };
  },
};

export const COLLECTION_FUNCTIONS: Definitions = {
  get: element(0),
  element_at: element(1),
  member,
  size,
  array_contains: arrayContains,
  map_contains_key: mapContainsKey,
};
