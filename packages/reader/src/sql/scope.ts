import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { suggestNames } from "@paimon-scan/base/near-names";
import type { Expression, Predicate } from "../predicate/predicate.ts";
import type { DataType, Field, FieldPath } from "../types/data-type.ts";
import { pathField } from "../types/field-path.ts";
import { typeName } from "../types/type-name.ts";
import { type Filter, positionOf, type Term } from "./syntax.ts";
import { type Clause, clauseError, clauseName } from "./tokens.ts";

const BYTES_PER_TERM = 1024;

/** Is asked at every mention of a column, and gives what the query sees in its place, if anything. */
export type MaskOf = (column: Field) => Expression | undefined;

export function maskedKey({ name }: Field, consequence: string): PaimonScanError {
  return unsupported(`The catalog masks the key column ${JSON.stringify(name)}, ${consequence}`);
}

/** What all the clauses of one query share. */
export class Names {
  /** Every mention of the present is of this moment. */
  readonly now: number = Date.now();
  readonly columns: ReadonlyMap<string, Field>;
  private readonly paths = new Map<string, Field>();
  private readonly bindings = new Map<Filter, number>();
  private terms = 0;

  constructor(
    fields: readonly Field[],
    readonly zone: string,
    readonly maskOf?: MaskOf,
    private lastPathId = -1,
  ) {
    this.columns = new Map(fields.toReversed().map((field) => [field.name, field]));
  }

  readonly newPathId = (): number => --this.lastPathId;

  /** All that a query can learn of a column. */
  seen(field: Field): Expression {
    return this.maskOf?.(field) ?? { op: "column", field, type: field.type };
  }

  /** The same field for the same part of a column. */
  fieldAt(path: FieldPath, type: DataType): Field {
    const key = `${path.root.id} ${path.ids} ${typeName(type)} ${JSON.stringify(path.extraction)}`;
    const field = this.paths.get(key) ?? pathField(this.newPathId(), path, type);
    this.paths.set(key, field);
    return field;
  }

  /** Some forms bind an operand twice, so nesting them would double the work at every level. */
  countTerms(count = 1): void {
    this.terms += count;
    checkLimit("computedTerms", Math.floor(this.terms), "The number of computed values in the query");
  }

  /** Long constants count too, as functions of them can grow at every level. */
  countBytes(count: number): void {
    this.countTerms(count / BYTES_PER_TERM);
  }

  /** Whether a condition within a value is bound more often than once for TRUE and once for FALSE. */
  isRepeated(filter: Filter): boolean {
    const count = (this.bindings.get(filter) ?? 0) + 1;
    this.bindings.set(filter, count);
    return count > 2;
  }
}

/** Where a term stands. */
export interface Scope {
  names: Names;
  clause: Clause;
  depth: number;
  /** The rows for which a condition is TRUE or, if `negated`, FALSE. */
  condition(filter: Filter, scope: Scope, negated: boolean): Predicate;
  /** Has the first say on every term: an alias, a group's key and an aggregate are found so. */
  intercept?: ((term: Term, scope: Scope) => Expression | undefined) | undefined;
}

export function deeper(scope: Scope): Scope {
  checkLimit("filterDepth", scope.depth + 1, `The nesting of ${clauseName(scope.clause)}`);
  return { ...scope, depth: scope.depth + 1 };
}

export function placeOf(term: Term, { clause }: Scope): string {
  const position = positionOf(term);
  return position === undefined ? `in ${clauseName(clause)}` : `at position ${position} of ${clauseName(clause)}`;
}

export function refusal(term: Term, { clause }: Scope, problem: string): PaimonScanError {
  const position = positionOf(term);
  return clauseError(
    clause,
    `Invalid ${clause}${position === undefined ? "" : ` at position ${position}`}: ${problem}.`,
  );
}

/** The one with this very name or, failing that, the only one whose name differs from it in case. */
export function findNamed<T>(name: string, known: ReadonlyMap<string, T>, isExact = false): T | undefined {
  if (known.has(name) || isExact) return known.get(name);
  const alike = namesLike(name, known);
  return alike.length === 1 ? known.get(alike[0]) : undefined;
}

function namesLike(name: string, known: ReadonlyMap<string, unknown>): string[] {
  const lower = name.toLowerCase();
  return [...known.keys()].filter((other) => other.toLowerCase() === lower);
}

export function unknownName(
  what: string,
  name: string,
  known: ReadonlyMap<string, unknown>,
  advice = "",
): PaimonScanError {
  const alike = namesLike(name, known).map((other) => JSON.stringify(other));
  const help = alike.length > 1 ? ` It could be ${alike.join(" or ")}.` : suggestNames(name, known.keys());
  return new PaimonScanError("UNKNOWN_COLUMN", `${what}.${help}${advice}`);
}
