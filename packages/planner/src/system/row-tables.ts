// The system tables that are scans of the table's rows.

import { unsupported } from "@paimon-scan/base/errors";
import { MERGING, WRITING } from "@paimon-scan/base/option-table";
import type { ReadingSettings } from "@paimon-scan/base/settings";
import { mapInSteps } from "@paimon-scan/base/steps";
import type { Expression, Predicate } from "@paimon-scan/reader/predicate/predicate";
import { mayRetract, type Split, type TableShape } from "@paimon-scan/reader/scan/split";
import type { MaskOf } from "@paimon-scan/reader/sql/scope";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { ROW_ID, SEQUENCE_NUMBER, VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import type { TableSchema } from "../metadata/table-schema.ts";
import { paced } from "../pacing.ts";
import type { PlanRequest } from "../plan.ts";
import type { TopLevelOnly } from "../scan/plan-keyed.ts";
import { planScan } from "../scan/plan-scan.ts";
import { type PinnedPlan, pinned } from "../table/pins.ts";
import type { TableState } from "../table/state.ts";
import type { Table } from "../table/table.ts";
import type { SystemTableOf } from "./system-table.ts";

const ROW_KIND: Field = { id: 2147483643, name: "rowkind", type: { kind: "string", nullable: true } };
/** By stored kind. */
const KIND_NAMES = ["+I", "-U", "+U", "-D"];

export const READ_OPTIMIZED: SystemTableOf = (table, name, opening) => ({
  name,
  shape: opening,
  plan(request) {
    const settings: ReadingSettings & TopLevelOnly = { ...request.settings, readsTopLevel: true };
    return planRows(table, { ...request, settings }, (fields) => [...fields]);
  },
});

export const ROW_TRACKING: SystemTableOf = (table, name, opening) => ({
  name,
  shape: shapeOf(opening, withRowTracking),
  plan: (request) => planRows(table, request, withRowTracking),
});

function withRowTracking(fields: readonly Field[], { settings }: TableSchema): Field[] {
  if (settings.rowTracking) return [...fields, ROW_ID, SEQUENCE_NUMBER];
  const [option] = WRITING.rowTracking.names;
  throw unsupported(`The table has no $row_tracking, as ${option} is not set.`, { option });
}

export const AUDIT_LOG: SystemTableOf = (table, name, opening) => ({
  name,
  shape: shapeOf(opening, withRowKind),
  async plan(request) {
    const plan = await planRows(table, request, withRowKind);
    if (plan.layouts.every(({ primaryKeys }) => primaryKeys.length === 0)) return plan;
    return { ...plan, splits: await paced(mapInSteps(plan.splits, keepingRetractions), request.signal) };
  },
});

function withRowKind(fields: readonly Field[], { settings, primaryKeys }: TableSchema): Field[] {
  if (fields.some(({ name }) => name === ROW_KIND.name)) {
    throw unsupported(`The table has a column of its own named ${ROW_KIND.name}, so it has no $audit_log.`);
  }
  return [ROW_KIND, ...(primaryKeys.length > 0 && settings.auditsSequence ? [SEQUENCE_NUMBER] : []), ...fields];
}

/** An index knows no row that retracts, so what it has chosen is dropped. */
function keepingRetractions(split: Split): Split {
  if (!split.files.some(mayRetract)) return split;
  return { ...split, keepsRetractions: true, files: split.files.map(({ rows, ...file }) => file) };
}

/** The columns, from those of the state that is read and from the newest schema. */
type ColumnsOf = (fields: readonly Field[], schema: TableSchema) => Field[];

function shapeOf(schema: TableSchema, columnsOf: ColumnsOf): TableShape {
  return { fields: columnsOf(schema.fields, schema), partitionKeys: schema.partitionKeys, primaryKeys: [] };
}

async function planRows(table: Table, request: PlanRequest, columnsOf: ColumnsOf): Promise<PinnedPlan> {
  const state = await table.resolve(request, request.settings);
  const kind = kindNameOf(state.schema);
  const bind: PlanRequest["bind"] = (own, systemFields, signal, primaryKeys, maskOf) => {
    // As with a catalog's mask, each mention of the column becomes what computes it.
    const seen: MaskOf = (field) => {
      if (field.id === SEQUENCE_NUMBER.id) checkSequenceIsStored(state);
      return field.id === ROW_KIND.id ? kind : maskOf?.(field);
    };
    return request.bind(columnsOf(own, state.latestSchema), systemFields, signal, primaryKeys, seen);
  };
  return pinned(table, planScan(table, state, { ...request, bind }), state, request.signal);
}

function checkSequenceIsStored({ schema, settings }: TableState): void {
  if (schema.primaryKeys.length === 0 || !settings.snapshotOrdering) return;
  const [option] = MERGING.snapshotOrdering.names;
  throw unsupported(`${SEQUENCE_NUMBER.name} is not supported under ${option}. Leave the column out.`, { option });
}

function kindNameOf({ primaryKeys }: TableSchema): Expression {
  const { type } = ROW_KIND;
  const args = KIND_NAMES.map((name): Expression => ({ op: "constant", type, value: new TextEncoder().encode(name) }));
  if (primaryKeys.length === 0) return args[0];
  const conditions = args.slice(0, -1).map((_, kind): Predicate => ({ op: "in", field: VALUE_KIND, values: [kind] }));
  return { op: "case", type, conditions, args };
}
