// A copy of a table that is kept by applying diffs. It shares no code with the product.
import { type Row, sortMaps } from "./expected-values.ts";

/** Positions within a row. */
export interface MirrorRules {
  /** With none, the mirror is a bag of rows. */
  key: number[];
  /** A key must be deleted before it is put with other values in these. */
  partition?: number[];
  /** Whether a delete must find its key. */
  exactDeletes?: boolean;
  /** Whether a put must change its row. */
  exactPuts?: boolean;
}

/** Rows that break the contract of a diff. */
export class BrokenContract extends Error {}

export function lineOf(row: Row, positions?: number[]): string {
  return JSON.stringify(sortMaps(positions ? positions.map((at) => row[at]) : row));
}

export class Mirror {
  /** By key, one row; in a bag, all that are equal. */
  private readonly held = new Map<string, Row[]>();

  constructor(
    private readonly rules: MirrorRules,
    rows: Row[] = [],
  ) {
    this.load(rows.map((row) => ["+I", ...row]));
  }

  rows(): Row[] {
    return [...this.held.values()].flat();
  }

  /** The rows to start with, or a part of them, each after its kind. */
  load(changes: Row[]): void {
    for (const change of changes) {
      const [kind, ...row] = change;
      demand(kind === "+I", "the first rows hold another kind than +I", change);
      demand(this.isBag || !this.held.has(this.keyOf(row)), "the first rows hold a key twice", change);
      this.add(row);
    }
  }

  /** One commit's rows in order, each after its kind. Returns how many keys, or rows of a bag, it left as they were. */
  apply(changes: Row[]): number {
    return this.isBag ? this.applyToBag(changes) : this.applyByKey(changes);
  }

  private applyToBag(changes: Row[]): number {
    const deleted = new Map<string, number>();
    let [hasInserted, restored] = [false, 0];
    for (const change of changes) {
      const [kind, ...row] = change;
      const line = lineOf(row);
      const deletes = deleted.get(line) ?? 0;
      demand(kind === "-D" || kind === "+I", "a table with no key has another kind than +I and -D", change);
      if (kind === "-D") {
        demand(!hasInserted, "a delete follows an insert", change);
        demand(this.held.get(line)?.pop() !== undefined, "a delete finds no equal row", change);
        deleted.set(line, deletes + 1);
        continue;
      }
      hasInserted = true;
      this.add(row);
      if (deletes === 0) continue;
      deleted.set(line, deletes - 1);
      restored++;
    }
    return restored;
  }

  private applyByKey(changes: Row[]): number {
    const { partition = [], exactDeletes, exactPuts } = this.rules;
    const lineAt = (key: string): string | undefined => this.held.get(key)?.map((row) => lineOf(row))[0];
    const before = new Map<string, string | undefined>();
    const put = new Set<string>();
    for (const change of changes) {
      const [kind, ...row] = change;
      const key = this.keyOf(row);
      const [old] = this.held.get(key) ?? [];
      if (!before.has(key)) before.set(key, lineAt(key));
      demand(kind === "-D" || kind === "+I" || kind === "+U", "a row has another kind than +I, +U and -D", change);
      demand(!put.has(key), "a key comes again after it was put", change);
      if (kind === "-D") {
        demand(!exactDeletes || old !== undefined, "a delete finds no key", change);
        this.held.delete(key);
        continue;
      }
      demand(!old || lineOf(old, partition) === lineOf(row, partition), "a key moves with no delete", change);
      demand(!exactPuts || !old || lineOf(old) !== lineOf(row), "a put changes nothing", change);
      put.add(key);
      this.held.set(key, [row]);
    }
    return [...before].filter(([key, line]) => line === lineAt(key)).length;
  }

  private get isBag(): boolean {
    return this.rules.key.length === 0;
  }

  private keyOf(row: Row): string {
    return lineOf(row, this.isBag ? undefined : this.rules.key);
  }

  private add(row: Row): void {
    const key = this.keyOf(row);
    const equals = this.held.get(key);
    if (equals) equals.push(row);
    else this.held.set(key, [row]);
  }
}

/**
 * Judges one commit's records in a mode other than `diff`. A key that ends in one partition and is removed from another
 * must be removed first. Returns how many keys so moved.
 */
export function checkMovedKeys(changes: Row[], key: number[], partition: number[]): number {
  const lastByPlace = new Map<string, Row>();
  for (const change of changes) {
    const place = lineOf(change.slice(1), [...key, ...partition]);
    // So that the map is in the order of each place's last record.
    lastByPlace.delete(place);
    lastByPlace.set(place, change);
  }
  const [put, removed] = [new Set<string>(), new Set<string>()];
  for (const change of lastByPlace.values()) {
    const [kind, ...row] = change;
    const isPut = String(kind).startsWith("+");
    demand(isPut || !put.has(lineOf(row, key)), "a moved key's delete follows its insert", change);
    (isPut ? put : removed).add(lineOf(row, key));
  }
  return [...put].filter((line) => removed.has(line)).length;
}

function demand(holds: boolean, fault: string, change: Row): void {
  if (!holds) throw new BrokenContract(`${fault}: ${JSON.stringify(change).slice(0, 500)}`);
}
