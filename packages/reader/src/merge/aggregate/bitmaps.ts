import { hasCode, messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import { containersOf, type RoaringContainer, writeRoaring32 } from "../../selection/roaring.ts";
import type { Field } from "../../types/data-type.ts";
import { type Rule, skippingNulls } from "./aggregator.ts";

/** The union of portable Roaring bitmaps. A lone input is not looked into, as in Java. */
export function unionOfBitmaps(field: Field): Rule<Uint8Array> {
  return {
    add: skippingNulls((current, input) => {
      try {
        return writeRoaring32(united(containersOf(current), containersOf(input)));
      } catch (cause) {
        if (!hasCode(cause, "CORRUPT")) throw cause;
        const message = `Column "${field.name}" has a value that rbm32 cannot merge. ${messageOf(cause)}`;
        throw new PaimonScanError("MERGE_FAILED", message, { cause });
      }
    }),
  };
}

/** One container at a time, since a dense bitmap's runs take 64 times its bytes. */
function* united(left: Generator<RoaringContainer>, right: Generator<RoaringContainer>): Generator<RoaringContainer> {
  let other = right.next();
  for (const own of left) {
    for (; !other.done && other.value.key < own.key; other = right.next()) yield other.value;
    if (other.done || other.value.key > own.key) yield own;
    else {
      yield { key: own.key, values: own.values.union(other.value.values), isRuns: own.isRuns || other.value.isRuns };
      other = right.next();
    }
  }
  if (!other.done) yield other.value;
  yield* right;
}
