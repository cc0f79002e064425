import { mapped } from "@paimon-scan/base/arrays";
import { isValid } from "../column/bitmap.ts";
import type { BytesColumn, Column, FixedColumn, ListColumn, StructColumn } from "../column/column.ts";
import { compareScalars } from "../types/scalar.ts";
import { compareBytes, wordsOf } from "./value-set.ts";

/** Orders a row of one set of columns against a row of another. */
export type RowOrder = (left: number, right: number) => number;

/** Column by column, with nulls first in either direction. */
export function rowOrder(left: readonly Column[], right: readonly Column[] = left, descending = false): RowOrder {
  const orders = mapped(left, (column, i) => columnOrder(column, right[i], descending));
  if (orders.length === 1) return orders[0];
  return (a, b) => {
    let difference = 0;
    for (let i = 0; i < orders.length && difference === 0; i++) difference = orders[i](a, b);
    return difference;
  };
}

function columnOrder(left: Column, right: Column, descending: boolean): RowOrder {
  const order = valueOrder(left, right);
  if (left.validity === null && right.validity === null && !descending) return order;
  return (a, b) => {
    const [hasLeft, hasRight] = [isValid(left.validity, a), isValid(right.validity, b)];
    if (!hasLeft || !hasRight) return +hasLeft - +hasRight;
    return descending ? -order(a, b) : order(a, b);
  };
}

function valueOrder(left: Column, right: Column): RowOrder {
  switch (left.layout) {
    case "fixed":
      return fixedOrder(left, right as FixedColumn);
    case "bytes": {
      const { data, offsets } = right as BytesColumn;
      return (a, b) => compareBytes(left.data, left.offsets[a], left.offsets[a + 1], data, offsets[b], offsets[b + 1]);
    }
    case "list":
      return listOrder(left, right as ListColumn);
    case "struct":
      return rowOrder(left.children, (right as StructColumn).children);
  }
}

function fixedOrder(left: FixedColumn, right: FixedColumn): RowOrder {
  if (!(left.values instanceof BigInt64Array)) return (a, b) => compareScalars(left.values[a], right.values[b]);
  const [leftWords, rightWords, size] = [wordsOf(left), wordsOf(right), left.width / 4];
  return (a, b) => {
    let word = size - 1;
    while (word > 0 && leftWords[a * size + word] === rightWords[b * size + word]) word--;
    // Only the top word has a sign; flipping the sign bit of the others lets them be compared alike.
    const bias = word === size - 1 ? 0 : 1 << 31;
    const x = leftWords[a * size + word] ^ bias;
    const y = rightWords[b * size + word] ^ bias;
    return +(x > y) - +(x < y);
  };
}

function listOrder(left: ListColumn, right: ListColumn): RowOrder {
  const order = columnOrder(left.child, right.child, false);
  return (a, b) => {
    const [leftLength, rightLength] = [left.offsets[a + 1] - left.offsets[a], right.offsets[b + 1] - right.offsets[b]];
    for (let i = 0; i < Math.min(leftLength, rightLength); i++) {
      const difference = order(left.offsets[a] + i, right.offsets[b] + i);
      if (difference !== 0) return difference;
    }
    return leftLength - rightLength;
  };
}
