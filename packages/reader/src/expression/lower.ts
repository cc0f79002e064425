// A test of a computed value becomes a test of columns wherever it can, as only those prune.
import { atOnce } from "@paimon-scan/base/steps";
import { fixedWidth } from "../column/column.ts";
import { escapeLike } from "../predicate/like.ts";
import { testScalar } from "../predicate/meaning.ts";
import {
  allOf,
  anyOf,
  type Expression,
  FALSE,
  isLeaf,
  type Leaf,
  literalsOf,
  mapLeaves,
  type Predicate,
  type Ranges,
  TRUE,
} from "../predicate/predicate.ts";
import { combined, inRanges, rangesAt, rangesOfLeaf } from "../predicate/ranges.ts";
import { type DataType, ELEMENT, type Field, type FieldPath, isFloat, isNested } from "../types/data-type.ts";
import { pathField, typeAt } from "../types/field-path.ts";
import { countedRange, type IntegerRange } from "../types/integer-range.ts";
import type { Scalar } from "../types/scalar.ts";
import { timeZone } from "../types/time-zone.ts";
import { compareOperands } from "./comparisons.ts";
import { signatureOf } from "./functions.ts";
import { constantText, isDateOrTimestamp, isZoned, type Operand, Refusal } from "./signature.ts";
import { WallClock } from "./wall-clock.ts";

/** Each takes two searches of 64 steps. */
const MAX_INVERTED_VALUES = 256;
/** No clocks have been set back by so much. */
const DAYS_OF_DOUBT = 2n;
/** From 0000-01-01 to 9999-12-31. */
const SQL_DAYS: IntegerRange = { min: -719_528n, max: 2_932_896n };

/** The rows in which the subject passes `test`, whose leaves are on a field that stands for it. */
export function lowered(subject: Expression, test: Predicate, newPathId: () => number): Predicate {
  if (subject.op === "column" && isLeaf(test) && test.field === subject.field) return test;
  return mapLeaves(test, (leaf) => loweredLeaf(subject, leaf, newPathId));
}

function loweredLeaf(subject: Expression, given: Leaf, newPathId: () => number): Predicate {
  if (subject.op === "column") return { ...given, field: subject.field };
  const test = isFloat(subject.type) ? atOneZero(given) : given;
  if (subject.op === "constant") return testScalar(test, subject.value === 0 ? 0 : subject.value) ? TRUE : FALSE;
  const residual: Predicate = { op: "residual", subject, test };
  const implies = onStrictCast(subject, test, newPathId) ?? onElements(subject, test, newPathId);
  if (implies) return { ...residual, implies };
  return (
    ofCoalesce(subject, test) ??
    ofTextFunction(subject, test, residual) ??
    ofRising(subject, test, residual) ??
    residual
  );
}

function atOneZero(leaf: Leaf): Leaf {
  if ("value" in leaf) return { ...leaf, value: (leaf.value as number) + 0 };
  return "values" in leaf ? { ...leaf, values: [...new Set(leaf.values)] } : leaf;
}

/** `coalesce(x, 0) > 5` is `x > 5`, and `coalesce(x, 9) > 5` takes the nulls too. */
function ofCoalesce(subject: Expression, test: Leaf): Predicate | undefined {
  const [first, second, ...more] = subject.op === "coalesce" ? subject.args : [];
  if (first?.op !== "column" || second?.op !== "constant" || more.length > 0) return undefined;
  if (isFloat(first.type) || (first.type.kind === "string" && first.type.fixed) || test.op === "isNull")
    return undefined;
  const { field } = first;
  return anyOf([{ ...test, field }, testScalar(test, second.value) ? { op: "isNull", field } : FALSE]);
}

const PATTERNS: Readonly<Record<string, (text: string) => string>> = {
  startswith: (text) => `${text}%`,
  endswith: (text) => `%${text}`,
  contains: (text) => `%${text}%`,
};

function ofTextFunction(subject: Expression, test: Leaf, residual: Predicate): Predicate | undefined {
  if (subject.op !== "call" || subject.args[0].op !== "column" || !("value" in test)) return undefined;
  const [{ field }, second] = subject.args as [Expression & { op: "column" }, Expression | undefined];
  const part = constantText(second);
  if (Object.hasOwn(PATTERNS, subject.name) && part !== undefined && (test.op === "eq" || test.op === "ne")) {
    const op = test.value === (test.op === "eq") ? "like" : "notLike";
    return { op, field, pattern: PATTERNS[subject.name](escapeLike(part)) };
  }
  const isFromStart = subject.name === "substring" && second?.op === "constant" && second.value === 1;
  if (test.op !== "eq" || !(isFromStart || subject.name === "left")) return undefined;
  const prefix = Buffer.from(test.value as Uint8Array).toString();
  // Bytes that are no UTF-8 are read as U+FFFD.
  if (prefix.includes("\ufffd")) return undefined;
  return allOf([{ op: "like", field, pattern: `${escapeLike(prefix)}%` }, residual]);
}

function onStrictCast(subject: Expression, test: Leaf, newPathId: () => number): Leaf | undefined {
  const [attempt] = subject.op === "call" && subject.name === "checked" ? subject.args : [];
  if (attempt?.op !== "column" || !attempt.field.path || isFloat(subject.type) || test.op === "isNull")
    return undefined;
  return { ...test, field: pathField(newPathId(), attempt.field.path, subject.type) };
}

/** A row in which `tags[0] = 'x'` or `array_contains(tags, 'x')` has an element that is 'x'. */
function onElements(subject: Expression, test: Leaf, newPathId: () => number): Leaf | undefined {
  let [path, leaf] = [pathOf(subject), test];
  if (subject.op === "call" && subject.name === "array_contains" && test.op === "eq" && test.value === true) {
    const [list, wanted] = subject.args;
    if (wanted.op !== "constant" || wanted.value === null) return undefined;
    [path, leaf] = [stepped(pathOf(list), ELEMENT), { ...test, value: wanted.value }];
  }
  const type = path && typeAt(path);
  if (!path || !type || isNested(type) || isFloat(type) || leaf.op === "isNull") return undefined;
  return { ...leaf, field: pathField(newPathId(), path, type) };
}

function pathOf(expression: Expression): FieldPath | undefined {
  if (expression.op === "column") return expression.field.path ?? { root: expression.field, ids: [] };
  if (expression.op !== "call") return undefined;
  const [of, key] = expression.args;
  if (expression.name === "member" && key.op === "constant") return stepped(pathOf(of), key.value as number);
  return expression.name === "get" || expression.name === "element_at" ? stepped(pathOf(of), ELEMENT) : undefined;
}

function stepped(path: FieldPath | undefined, id: number): FieldPath | undefined {
  return path && { root: path.root, ids: [...path.ids, id] };
}

/** A function of one column that never falls as the column rises, except perhaps where the clocks of `zone` go back. */
interface Rising {
  field: Field;
  /** Undefined where it fails. */
  at(value: Scalar): Operand | undefined;
  zone?: string | undefined;
}

function risingOf(expression: Expression): Rising | undefined {
  if (expression.op === "column") return { field: expression.field, at: (value) => value };
  if (expression.op !== "call" && expression.op !== "cast") return undefined;
  const signature = signatureOf(expression);
  const varying = expression.args.filter(({ op }) => op !== "constant");
  const inner = "apply" in signature && signature.rises && varying.length === 1 ? risingOf(varying[0]) : undefined;
  if (!inner || !("apply" in signature)) return undefined;
  const hasChanges = expression.zone !== undefined && timeZone(expression.zone).fixedOffset === undefined;
  if (hasChanges && (varying[0].op !== "column" || !isZoned(varying[0].type))) return undefined;
  const values = expression.args.map((arg) => (arg.op === "constant" ? (constantText(arg) ?? arg.value) : undefined));
  if (values.includes(null)) return undefined;
  const position = values.indexOf(undefined);
  const at = (value: Scalar): Operand | undefined => {
    const own = inner.at(value);
    try {
      return own === undefined ? own : (signature.apply(...(values.with(position, own) as never[])) ?? undefined);
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  };
  return { field: inner.field, at, zone: hasChanges ? expression.zone : inner.zone };
}

/** The first integer of the range that passes a test which, once passed, stays so. One more than its last if none does. */
function firstPassing({ min, max }: IntegerRange, test: (value: bigint) => boolean): bigint {
  let [low, high] = [min, max + 1n];
  while (low < high) {
    const middle = (low + high) >> 1n;
    if (test(middle)) high = middle;
    else low = middle + 1n;
  }
  return low;
}

/** Nearly every function of a time overflows at the very ends of its integers, where SQL has no dates. */
function realValues(type: DataType, whole: IntegerRange): IntegerRange {
  if (!isDateOrTimestamp(type)) return whole;
  const perDay = type.kind === "timestamp" ? new WallClock(type, timeZone("UTC")).perDay : 1n;
  const [min, max] = [SQL_DAYS.min * perDay, (SQL_DAYS.max + 1n) * perDay - 1n];
  return { min: min > whole.min ? min : whole.min, max: max < whole.max ? max : whole.max };
}

/** `date(ts) = '2024-01-02'` is a range of `ts`, whose ends are found by bisection. */
function ofRising(subject: Expression, test: Leaf, residual: Predicate): Predicate | undefined {
  const rising = literalsOf(test).length <= MAX_INVERTED_VALUES ? risingOf(subject) : undefined;
  const whole = rising && countedRange(rising.field.type);
  if (!rising || !whole) return undefined;
  const { field, zone } = rising;
  const scalar = (value: bigint): Scalar => (fixedWidth(field.type) >= 8 ? value : Number(value));
  const at = (value: bigint): Operand | undefined => rising.at(scalar(value));
  if (at(0n) === undefined) return undefined;
  const min = firstPassing({ min: whole.min, max: 0n }, (value) => at(value) !== undefined);
  const max = firstPassing({ min: 0n, max: whole.max }, (value) => at(value) === undefined) - 1n;
  const edgeAt = (value: bigint): Scalar | undefined =>
    value > whole.max ? undefined : scalar(value < whole.min ? whole.min : value);
  const passing = rangesOfLeaf(test, (literal, strictly) =>
    edgeAt(firstPassing({ min, max }, (value) => compareOperands(at(value) as Operand, literal) >= +strictly)),
  );
  if (!passing) return undefined;
  const doubts: Ranges[] = [];
  // An overflow must still be refused.
  const real = realValues(field.type, whole);
  if (min > real.min) doubts.push(rangesAt([edgeAt(min)], true));
  if (max < real.max) doubts.push(rangesAt([edgeAt(max + 1n)], false));
  if (zone && field.type.kind === "timestamp") {
    const clock = new WallClock(field.type, timeZone(zone));
    for (const edge of passing.edges as bigint[]) {
      const [before, after] = [edge - DAYS_OF_DOUBT * clock.perDay, edge + DAYS_OF_DOUBT * clock.perDay];
      if (clock.shown(before) - before === clock.shown(after) - after) continue;
      doubts.push(rangesAt([edgeAt(before), edgeAt(after)], false));
    }
  }
  if (doubts.length === 0) return inRanges(field, passing);
  return allOf([inRanges(field, atOnce(combined("or", [passing, ...doubts]))), residual]);
}
