import type { ExpectedChanges, ExpectedRead, Selector } from "../../test/support/expected.ts";
import type { JavaDriver } from "./driver.ts";
import type { TableOptions } from "./steps.ts";

export type ChangeRange = Pick<ExpectedChanges, "from" | "to" | "mode">;

export async function recordRead(
  java: JavaDriver,
  table: string,
  at: Selector,
  rowTracking = false,
): Promise<ExpectedRead> {
  const { fields, rows } = await java.read(table, { branch: at.branch, with: optionsFor(at), rowTracking });
  return { at, ...(rowTracking && { rowTracking }), fields, rows };
}

export async function recordUnderNewestColumns(java: JavaDriver, table: string, at: Selector): Promise<ExpectedRead> {
  const { fields, rows } = await java.readUnderNewestColumns(table, optionsFor(at));
  return { at, fields, rows };
}

export interface SystemRead extends ExpectedRead {
  name: string;
}

export async function recordSystemTable(
  java: JavaDriver,
  table: string,
  name: string,
  at: Selector,
): Promise<SystemRead> {
  const { fields, rows } = await java.readSystem(table, name, { branch: at.branch, with: optionsFor(at) });
  return { name, at, fields, rows };
}

function optionsFor(at: Selector): TableOptions {
  const selectors: TableOptions = {};
  if (at.snapshot !== undefined) selectors["scan.snapshot-id"] = String(at.snapshot);
  if (at.tag !== undefined) selectors["scan.tag-name"] = at.tag;
  return selectors;
}

export async function recordChanges(java: JavaDriver, table: string, range: ChangeRange): Promise<ExpectedChanges> {
  const between = { "incremental-between": `${range.from},${range.to}`, "incremental-between-scan-mode": range.mode };
  return { ...range, ...(await java.read(table, { with: between })) };
}

/** The latest state first, then each snapshot, each tag and the given branches. */
export async function allStates(java: JavaDriver, table: string, branches: string[]): Promise<Selector[]> {
  const { snapshots, tags } = await java.state(table);
  return [
    {},
    ...snapshots.map((snapshot) => ({ snapshot })),
    ...tags.map((tag) => ({ tag })),
    ...branches.map((branch) => ({ branch })),
  ];
}
