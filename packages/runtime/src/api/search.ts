import { checkLimit } from "@paimon-scan/base/limits";
import { METRICS } from "@paimon-scan/reader/expression/answer";
import type { SearchSyntax } from "@paimon-scan/reader/sql/bind-search";
import type { OpenedTable } from "../changes/read-changes.ts";
import { scanSettings } from "../engine/caller-options.ts";
import {
  checkSettings,
  describeValue,
  invalidArgument,
  nonEmptyText,
  QUERY_SETTINGS,
  STATE_SETTINGS,
  stateSelector,
  wholeNumber,
} from "./arguments.ts";
import { plannedTable } from "./planned-table.ts";
import { parseQuery } from "./query.ts";
import { ScanImpl } from "./scan.ts";
import type { SearchSettings } from "./types.ts";

const REQUIRED = ["column", "vector", "k"] as const;
const SETTINGS = [
  ...REQUIRED,
  "metric",
  "approximate",
  ...QUERY_SETTINGS.filter((name) => name !== "limit"),
  ...STATE_SETTINGS,
];

export function searchTable(table: OpenedTable, settings: SearchSettings): ScanImpl {
  checkSettings(settings, SETTINGS, "search()");
  const missing = REQUIRED.filter((name) => settings[name] === undefined);
  if (missing.length > 0) throw invalidArgument(`search() needs ${missing.join(" and ")}.`);
  const { location, engine, context, planner } = table;
  const options = scanSettings(table.options, settings.options);
  const limit = wholeNumber(settings.k, "k", 0);
  const { bind } = parseQuery({ ...settings, limit }, options.reading.timeZone, searchSyntax(settings));
  const request = { ...stateSelector(settings), bind, settings: options.reading };
  return new ScanImpl(engine, {
    location,
    source: "table",
    options,
    signal: settings.signal,
    async plan(metrics, signal) {
      const plan = await context.query(signal, () => planner.plan({ ...request, metrics, signal }));
      return plannedTable(engine, location, plan);
    },
  });
}

function searchSyntax({ column, vector, metric = "l2", approximate = false }: SearchSettings): SearchSyntax {
  nonEmptyText(column, "column");
  if (!METRICS.includes(metric)) {
    throw invalidArgument(`metric must be l2, cosine or inner_product, not ${describeValue(metric)}.`);
  }
  return { column, vector: numbersOf(vector), metric, approximate: approximationOf(approximate) };
}

/** A copy, as the caller may reuse its array before the search is read. */
function numbersOf(vector: ArrayLike<number>): Float64Array {
  // A Buffer is an array of numbers too, but holds the bytes of floats as a rule.
  if (typeof vector !== "object" || !(vector?.length > 0) || Buffer.isBuffer(vector)) {
    throw invalidArgument("vector must be an array of numbers or a Float32Array, and not empty.");
  }
  checkLimit("vectorDimension", vector.length, "The length of the vector");
  return Float64Array.from(vector, (value, i) => {
    if (Number.isFinite(value)) return value;
    const given = typeof value === "object" && value !== null ? "an array or an object" : describeValue(value);
    throw invalidArgument(`vector must hold finite numbers, but has ${given} at index ${i}.`);
  });
}

function approximationOf(approximate: NonNullable<SearchSettings["approximate"]>): SearchSyntax["approximate"] {
  if (typeof approximate === "boolean") return approximate ? { probes: undefined } : undefined;
  if (typeof approximate !== "object") {
    throw invalidArgument(`approximate must be true, false or { probes }, not ${describeValue(approximate)}.`);
  }
  checkSettings(approximate, ["probes"], "approximate");
  return { probes: wholeNumber(approximate.probes, "probes", 1) };
}
