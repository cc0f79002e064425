import { needed, orRefusal } from "@paimon-scan/base/option-parsers";
import { BLOBS, namesIn, type Options, ORC, SWITCHES } from "@paimon-scan/base/option-table";
import { type TableSettings, tableSettings } from "@paimon-scan/base/settings";
import { mergeOptionsIn, mergeRulesOf } from "@paimon-scan/reader/merge/merge-options";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import type { MergeRules } from "@paimon-scan/reader/scan/merge-rules";
import { columnsNamedBy, type Query } from "@paimon-scan/reader/scan/read-context";
import {
  type EarlierRules,
  isMerged,
  type Split,
  type TableLayout,
  type TableShape,
} from "@paimon-scan/reader/scan/split";
import type { MaskOf } from "@paimon-scan/reader/sql/scope";
import { distinctFields, type Field } from "@paimon-scan/reader/types/data-type";
import { ROW_ID, SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import { loadAll } from "../pacing.ts";
import type { Permit, Plan, PlannedLayout, PlanRequest } from "../plan.ts";
import { checkColumns, checkReadOptions } from "../planner-options.ts";
import { isGuarded, type TableState } from "../table/state.ts";
import { checkBlobs, withBlobTypes } from "./blob-uses.ts";
import type { PlanWork } from "./snapshot-scan.ts";

const ORC_OPTIONS = namesIn(ORC);

/** A layout with options in place of its settings and rules. */
export type StoredLayout = TableShape & Pick<PlannedLayout, "options" | "fileSchemas">;

// A state has the same settings as the last for as long as the schema and the caller's settings are the same.
const rulesOfStates = new WeakMap<TableSettings, MergeRules>();
const layoutsOfStates = new WeakMap<TableSettings, PlannedLayout>();

/** Its query already holds the rules of its `permit`. */
export type PermittedWork = PlanWork & { permit?: Permit | undefined };

/** Binds the request's names to the state's schema under the catalog's rules, and refuses what cannot be read. */
export async function beginPlan(
  state: TableState,
  request: PlanRequest,
  moreSystemFields: readonly Field[] = [],
): Promise<PermittedWork> {
  const { metrics, signal, isSharded = false } = request;
  const work = { metrics, signal, isSharded, stages: [], indexes: [], fileStats: new Map() };
  if (!isGuarded(state)) return { ...work, query: await bindQuery(state, request, moreSystemFields) };
  const { permitFor, withRowFilter } = await import("../access/permit.ts");
  // The catalog must be told the columns before it tells their masks, so a query that has any is bound twice.
  const named = new Set<Field>();
  const bare = await bindQuery(state, request, moreSystemFields, (column) => void named.add(column));
  const permit = request.permit ?? (await permitFor(state, [...named]));
  const isMasked = [...named].some(({ id }) => permit.masks.has(id));
  const masked = isMasked ? await bindQuery(state, request, moreSystemFields, ({ id }) => permit.masks.get(id)) : bare;
  const query = { ...masked, predicate: withRowFilter(permit, masked.predicate) };
  checkReadable(state, query);
  return { ...work, query, permit };
}

/** As the caller wrote it. Only `beginPlan` gives a query that may be read. */
export async function bindQuery(
  state: TableState,
  request: PlanRequest,
  moreSystemFields: readonly Field[],
  maskOf?: MaskOf,
): Promise<Query> {
  const { fields, primaryKeys } = state.schema;
  const bound = request.bind(
    fields,
    [...systemFieldsOf(state), ...moreSystemFields],
    request.signal,
    primaryKeys,
    maskOf,
  );
  const query: Query = { ...bound, predicate: await bound.predicate };
  if (request.limit !== undefined) query.limit = request.limit;
  checkReadable(state, query);
  return withBlobTypes(state, query);
}

export function systemFieldsOf({ settings }: TableState): Field[] {
  return settings.rowTracking ? [ROW_ID, SEQUENCE_NUMBER] : [];
}

export function checkReadable(state: TableState, query: Query): void {
  checkReadOptions(state.settings, state.branch.name);
  const fields = columnsNamedBy(query);
  checkColumns(fields, state.stored);
  checkBlobs(state, query);
  const rules = rulesOf(state);
  if (rules) for (const { id } of fields) needed(rules.functions[id]);
}

export async function finishPlan(state: TableState, work: PermittedWork, splits: Split[]): Promise<Plan> {
  const { query, stages, indexes, fileStats } = work;
  const layouts = [await layoutOf(state, splits)];
  const isSortedByKey =
    query.answer !== undefined && state.schema.primaryKeys.length > 0 && !state.settings.clusteringOverride;
  const [snapshotId, isRestricted] = [state.snapshot?.id ?? null, work.permit?.digest !== undefined];
  return { snapshotId, query, layouts, splits, stages, indexes, fileStats, isSortedByKey, isRestricted };
}

/** The layout, with the schemas that these splits' files were written with. */
export async function layoutOf(state: TableState, splits: readonly Split[]): Promise<PlannedLayout> {
  const bare = memoized(layoutsOfStates, state.settings, () =>
    resolveLayout({ ...shapeOf(state), options: readerOptionsOf(state), fileSchemas: {} }, []),
  );
  const merge = splits.some(isMerged) ? rulesOf(state) : undefined;
  const layout: PlannedLayout = { ...bare, location: state.branch.root, merge, fileSchemas: {} };
  await loadAll(schemaIdsIn(splits), async (id) => {
    layout.fileSchemas[id] = (id === state.schema.id ? state.schema : await state.branch.schemas.byId(id)).fields;
  });
  return layout;
}

function schemaIdsIn(splits: readonly Split[]): number[] {
  const ids = new Set<number>();
  for (const split of splits) for (const file of split.files) ids.add(file.schemaId);
  return [...ids];
}

/** Only a merge gets rules: the layout of other splits may have lost the columns that the options name. */
export function resolveLayout(stored: StoredLayout, splits: readonly Split[]): PlannedLayout {
  const settings = tableSettings(stored.options);
  const { pruning, fileIndexes, lateMaterialization, latePrefetch } = settings;
  const orc: TableLayout["orc"] = {
    legacyInstants: orRefusal(() => settings.legacyInstants),
    positionalEvolution: orRefusal(() => settings.positionalEvolution),
  };
  const merge =
    stored.primaryKeys.length > 0 && splits.some(isMerged) ? mergeRulesOf(stored, stored.options) : undefined;
  const switches = { pruning, fileIndexes, lateMaterialization, latePrefetch };
  return { ...stored, switches, orc, merge, descriptorColumns: settings.descriptorColumns };
}

export function resolveEarlierRules(
  later: TableShape,
  { options, ownFields }: Omit<EarlierRules, "merge">,
): EarlierRules {
  const fields = distinctFields([...later.fields, ...ownFields]);
  return { merge: mergeRulesOf({ ...later, fields }, options), options, ownFields };
}

export function rulesOf(state: TableState): MergeRules | undefined {
  if (state.schema.primaryKeys.length === 0) return undefined;
  return memoized(rulesOfStates, state.settings, () => mergeRulesOf(shapeOf(state), state.stored));
}

export function shapeOf({ schema, ownFields }: TableState): TableShape {
  const { partitionKeys, primaryKeys } = schema;
  const fields = ownFields.length === 0 ? schema.fields : distinctFields([...schema.fields, ...ownFields]);
  return { fields, partitionKeys, primaryKeys };
}

/** A table's stored options can hold anything, passwords included, so only those that readers use are taken. */
function readerOptionsOf({ schema, stored, settings }: TableState): Options {
  const switchedOff = Object.entries(SWITCHES).filter(([key]) => !settings[key as keyof typeof SWITCHES]);
  return Object.fromEntries([
    ...Object.entries(mergeOptionsIn(stored)),
    ...Object.entries(stored).filter(([name]) => ORC_OPTIONS.has(name)),
    ...Object.entries(schema.options).filter(([name]) => BLOBS.descriptorColumns.names.includes(name)),
    ...switchedOff.map(([, { names }]) => [names[0], "false"]),
  ]);
}
