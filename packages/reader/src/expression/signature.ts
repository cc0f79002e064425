// What a function is, and the types that functions are written in.
import type { Column } from "../column/column.ts";
import type { Expression } from "../predicate/predicate.ts";
import { type DataType, isFloat, isNested, type TypeOfKind } from "../types/data-type.ts";
import { isInteger } from "../types/integer-range.ts";
import type { Scalar } from "../types/scalar.ts";
import type { TimeZone } from "../types/time-zone.ts";

/** A value as a function sees it: a `Scalar`, but for text, which is a string. */
export type Operand = Scalar | string;

/** One function for arguments of certain types. A null argument gives null, unless it `takesNulls`. */
export type Signature = {
  /** What each argument is cast to. Arguments of these types resolve to the same signature. */
  params: DataType[];
  type: DataType;
} & (
  | {
      /** Undefined if the type has no such value. */
      apply(...values: never[]): Operand | null | undefined;
      /** Why `apply` gives undefined, if not that. */
      failure?: string;
      takesNulls?: boolean;
      /** It never falls as its one argument that is not a constant rises. */
      rises?: boolean;
      /** The same for a whole column, where that is much faster. */
      shortcut?(columns: Column[]): Column | undefined;
    }
  | { onColumns(columns: Column[]): Column }
);

export interface Definition {
  /** What it takes, for messages. */
  takes: string;
  /** Undefined if it does not take these arguments. */
  resolve(args: readonly Expression[], zone: TimeZone): Signature | undefined;
}

export type Definitions = Readonly<Record<string, Definition>>;

/** Thrown for a value or a constant that a function cannot take. Whoever catches it knows where that was. */
export class Refusal extends Error {}

export const NULL: DataType = { kind: "null", nullable: true };
export const BOOLEAN: DataType = { kind: "boolean", nullable: true };
export const INT: DataType = { kind: "int32", nullable: true };
export const BIGINT: DataType = { kind: "int64", nullable: true };
export const DOUBLE: DataType = { kind: "float64", nullable: true };
export const STRING: DataType = { kind: "string", nullable: true };
export const BYTES: DataType = { kind: "binary", nullable: true };
export const DATE: DataType = { kind: "date", nullable: true };
export const MAX_PRECISION = 38;

export function decimalType(precision: number, scale: number): TypeOfKind<"decimal"> {
  return { kind: "decimal", precision, scale, nullable: true };
}

export function timestampType(zoned: boolean, precision = 6): TypeOfKind<"timestamp"> {
  return { kind: "timestamp", precision, zoned, nullable: true };
}

/** A cast of a variant's part before it is checked: its result, and in words the value for which it has failed. */
export function strictCastType(type: DataType): TypeOfKind<"struct"> {
  const fields = [
    { id: 0, name: "result", type },
    { id: 1, name: "misfit", type: STRING },
  ];
  return { kind: "struct", nullable: true, fields };
}

export function isNumber(type: DataType): boolean {
  return isInteger(type) || isFloat(type) || type.kind === "decimal";
}

export function isDateOrTimestamp({ kind }: DataType): boolean {
  return kind === "date" || kind === "timestamp";
}

export function isZoned(type: DataType): boolean {
  return type.kind === "timestamp" && type.zoned;
}

/** The text of a constant that is text. */
export function constantText(arg: Expression | undefined): string | undefined {
  const isText = arg?.op === "constant" && arg.type.kind === "string" && arg.value !== null;
  return isText ? Buffer.from(arg.value as Uint8Array).toString() : undefined;
}

/** Whether an argument is cast to this type without being asked to. */
export function passesFor(arg: Expression, param: DataType): boolean {
  const { type } = arg;
  if (type.kind === "null" || constantText(arg) !== undefined) return true;
  if (param.kind === "string") return !isNested(type) && type.kind !== "binary";
  if (isDateOrTimestamp(param)) return isDateOrTimestamp(type) || type.kind === "string";
  if (isInteger(param)) return isInteger(type);
  return isNumber(param) ? isNumber(type) : type.kind === param.kind;
}

type Behaviour = Omit<Extract<Signature, { apply: unknown }>, "params">;

/** A function of one signature, whose arguments after the first `required` may be left out. */
export function plainFunction(
  takes: string,
  params: readonly DataType[],
  behaviour: Behaviour,
  required = params.length,
): Definition {
  return {
    takes,
    resolve(args) {
      const fits = args.length >= required && args.every((arg, i) => i < params.length && passesFor(arg, params[i]));
      return fits ? { ...behaviour, params: params.slice(0, args.length) } : undefined;
    },
  };
}
