import type { PlanRequest } from "@paimon-scan/planner/plan";
import type { LookupRequest } from "@paimon-scan/planner/table-planner";
import type { Batch } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { takeBatch } from "@paimon-scan/reader/column/take";
import { valueAt } from "@paimon-scan/reader/column/values";
import { keyScalar } from "@paimon-scan/reader/predicate/literal";
import { unpadded } from "@paimon-scan/reader/predicate/padding";
import { allOf, anyOf, FALSE, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { type Field, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { distinctAscending, type Scalar } from "@paimon-scan/reader/types/scalar";
import { batchOf } from "../results/listing.ts";
import { invalidArgument } from "./arguments.ts";
import { type GivenKey, givenKey, keyReader } from "./given-key.ts";
import { queryBinder } from "./query.ts";
import type { ScanImpl } from "./scan.ts";
import type { Key } from "./types.ts";

type KeyValues = (Scalar | null)[];

export interface FoundRows {
  fields: Field[];
  /** A row for each key that was found, in the order of the keys. */
  batch: Batch;
  isFound: boolean[];
}

/** Up to this many keys are each tested in full. For more, one IN list a column is faster, though it lets extra rows by. */
const MAX_EXACT_KEYS = 64;

/** Looks up primary keys with a scan, and pairs its rows with them. */
export class KeyLookup {
  private readonly given: GivenKey[];
  private readonly bindColumns: PlanRequest["bind"];
  private keyFields: Field[] = [];
  private returned: Field[] = [];
  /** `undefined` for a key that its columns' types cannot hold. */
  private keys: (KeyValues | undefined)[] = [];

  constructor(keys: readonly Key[], columns: readonly string[] | undefined) {
    if (!Array.isArray(keys)) throw invalidArgument("getMany() takes an array of keys.");
    this.given = keys.map(givenKey);
    this.bindColumns = queryBinder({ columns });
  }

  readonly bindTo: LookupRequest["bindTo"] = (primaryKey) => (fields, systemFields) => {
    this.keyFields = primaryKey.fields;
    const literalsOf = keyReader(primaryKey);
    this.keys = this.given.map((key) => {
      const values = literalsOf(key).map((literal, i) => keyScalar(literal, this.keyFields[i]));
      return values.includes(undefined) ? undefined : (values as KeyValues);
    });
    this.returned = this.bindColumns(fields, systemFields).columns;
    const possible = this.keys.filter((key) => key !== undefined);
    return { columns: [...new Set([...this.returned, ...this.keyFields])], predicate: this.predicateFor(possible) };
  };

  async find(scan: ScanImpl): Promise<FoundRows> {
    const { fields, into } = await scan.result();
    const keyPositions = this.keyFields.map(({ id }) => fields.findIndex((field) => field.id === id));
    const spellings = this.keys.map((key) => (key ? this.spellingsOf(key) : []));
    const wanted = new Set(spellings.flat());
    const positions = new Map<string, number>();
    const batches: Batch[] = [];
    let keptRows = 0;
    for await (const { rowCount, columns } of into({ kind: "batches" })) {
      const kept: number[] = [];
      for (let row = 0; row < rowCount; row++) {
        const own = this.spellingsOf(keyPositions.map((at) => valueAt(columns[at], fields[at].type, row)) as KeyValues);
        if (!own.some((identity) => wanted.has(identity))) continue;
        for (const identity of own) positions.set(identity, keptRows);
        keptRows++;
        kept.push(row);
      }
      const returned = { rowCount, columns: columns.slice(0, this.returned.length) };
      batches.push(kept.length === rowCount ? returned : takeBatch(returned, Int32Array.from(kept)));
    }
    const found = spellings.map((own) => own.flatMap((identity) => positions.get(identity) ?? []).slice(0, 1));
    const order = Int32Array.from(found.flat());
    const none = { fields: this.returned, rows: [] };
    return {
      fields: this.returned,
      batch: batches.length === 0 ? batchOf(none) : takeBatch(concatBatches(batches), order),
      isFound: found.map(({ length }) => length > 0),
    };
  }

  /** To Paimon a padded CHAR and a bare one are two keys. The one that was asked for comes first, then either. */
  private spellingsOf(key: KeyValues): string[] {
    const isPadded = (i: number): boolean => mayLosePadding(this.keyFields[i].type);
    if (!key.some((_, i) => isPadded(i))) return [identityOf(key)];
    const bare = key.map((value, i) => (value !== null && isPadded(i) ? unpadded(value as Uint8Array) : value));
    return [identityOf(key), `unpadded ${identityOf(bare)}`];
  }

  private predicateFor(keys: readonly KeyValues[]): Predicate {
    const matching = (group: readonly KeyValues[]): Predicate =>
      allOf(
        this.keyFields.map((field, i) =>
          oneOf(
            field,
            group.map((key) => key[i]),
          ),
        ),
      );
    const exact = this.keyFields.length > 1 && keys.length <= MAX_EXACT_KEYS;
    return exact ? anyOf(keys.map((key) => matching([key]))) : matching(keys);
  }
}

function oneOf(field: Field, candidates: KeyValues): Predicate {
  const values = distinctAscending(candidates.filter((value) => value !== null));
  const present: Predicate = values.length === 1 ? { op: "eq", field, value: values[0] } : { op: "in", field, values };
  return anyOf([values.length === 0 ? FALSE : present, candidates.includes(null) ? { op: "isNull", field } : FALSE]);
}

function identityOf(key: KeyValues): string {
  const textOf = (value: Scalar | null): string => {
    if (value instanceof Uint8Array) return `x${Buffer.from(value).toString("hex")}`;
    return Object.is(value, -0) ? "-0" : String(value);
  };
  return key.map(textOf).join(",");
}
