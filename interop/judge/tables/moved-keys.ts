import type { FieldJson, Row, RowKind } from "../../../test/support/expected-values.ts";
import type { Design } from "./design.ts";

interface Records {
  rows: Row[];
  kinds: RowKind[];
}

/** Keeps each key in one partition, as engines do for a key that leaves out the partition columns. */
export class KeyMover {
  /** Every partition that a key was written to, since a rollback can bring any of them back. */
  private readonly homes = new Map<string, Map<string, Row>>();

  constructor(private readonly design: Design) {}

  /** Under `deduplicate` the key is deleted where it was. Under the other engines it stays there. */
  route(fields: FieldJson[], { rows, kinds }: Records): Records {
    const { kind, primaryKeys, partitionKeys } = this.design;
    const [keyAt, partitionAt] = [primaryKeys, partitionKeys].map((names) =>
      names.map((key) => fields.findIndex(({ name }) => name === key)),
    );
    const routed: Records = { rows: [], kinds: [] };
    const add = (row: Row, rowKind: RowKind, partition: Row): void => {
      routed.rows.push(row.map((value, at) => (partitionAt.includes(at) ? partition[partitionAt.indexOf(at)] : value)));
      routed.kinds.push(rowKind);
    };
    for (const [i, row] of rows.entries()) {
      const key = JSON.stringify(keyAt.map((at) => row[at]));
      const homes = this.homes.get(key) ?? new Map<string, Row>();
      const [first] = homes.values();
      const partition = kind !== "deduplicate" && first ? first : partitionAt.map((at) => row[at]);
      const name = JSON.stringify(partition);
      for (const [other, values] of homes) if (other !== name) add(row, "-D", values);
      add(row, kinds[i], partition);
      this.homes.set(key, homes.set(name, partition));
    }
    return routed;
  }
}
