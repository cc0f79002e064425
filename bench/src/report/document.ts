import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../paths.ts";
import { loadResults, type Result } from "../results.ts";
import { WORKLOADS } from "../workloads/all.ts";
import { drawChart } from "./chart.ts";
import { FIGURE_HEAD, figureRow, hasTarget, isTrusted, markdownTable, measurementTable, verdict } from "./tables.ts";

const DOCUMENT = join(ROOT, "docs/performance.md");
const CHART = join(ROOT, "docs/performance.svg");
const CHARTED = [
  ...["full", "filter", "late-local", "scattered", "late-remote", "merge"],
  ...["lookup-local", "lookup-remote", "get", "gets", "in-service", "plan"],
];

/** Rewrites what lies between `<!-- bench:NAME -->` and `<!-- /bench -->` from the saved results. */
export function writeReport(): void {
  const saved = loadResults();
  const results = WORKLOADS.flatMap(({ name }) => saved.find((result) => result.name === name) ?? []);
  const charted = results.filter((result) => CHARTED.includes(result.name) && isTrusted(result));
  if (charted.length > 0) writeFileSync(CHART, drawChart(charted));
  const sections: Record<string, string> = {
    summary: summary(results, charted.length > 0),
    targets: targets(results),
    setup: setup(results),
    details: results.map(details).join("\n\n"),
  };
  const rewritten = readFileSync(DOCUMENT, "utf8").replace(
    /<!-- bench:(\w+) -->.*?<!-- \/bench -->/gs,
    (_, name: string) =>
      `<!-- bench:${name} -->\n${results.length > 0 ? sections[name] : "No results are saved."}\n<!-- /bench -->`,
  );
  writeFileSync(DOCUMENT, rewritten);
}

const link = ({ name }: Result): string => `[\`${name}\`](#${name})`;

function summary(results: Result[], hasChart: boolean): string {
  const all = results.flatMap((result) => result.figures.filter(hasTarget).map((figure) => ({ result, figure })));
  const unmet = all.filter(({ result, figure }) => verdict(result, figure) !== "met");
  const absent = WORKLOADS.filter(({ name }) => !results.some((result) => result.name === name));
  const losses = results.flatMap(loss);
  const unmetRows = unmet.map(({ result, figure }) => [link(result), ...figureRow(result, figure)]);
  return [
    hasChart && "![Wall times of paimon-scan and its peers](performance.svg)",
    `${all.length - unmet.length} of ${all.length} targets are met.${unmet.length > 0 ? " These are not:" : ""}`,
    unmet.length > 0 && markdownTable(["Workload", ...FIGURE_HEAD], unmetRows),
    losses.length > 0 && `A peer is faster on ${losses.join("; ")}.`,
    absent.length > 0 && `Not run: ${absent.map(({ name }) => `\`${name}\``).join(", ")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Names the peers that beat us, whatever the target allows. */
function loss(result: Result): string[] {
  const { ours, floor, "bare node": bare, ...others } = result.measurements;
  const faster = Object.keys(others).filter(
    (label) => !label.startsWith("ours") && others[label].wallMs < ours?.wallMs,
  );
  return faster.length > 0 ? [`${link(result)} (${faster.map((label) => label.replace(",", "")).join(", ")})`] : [];
}

function targets(results: Result[]): string {
  const rows = results.flatMap((result) =>
    result.figures.filter(hasTarget).map((figure, i) => [i === 0 ? link(result) : "", ...figureRow(result, figure)]),
  );
  return markdownTable(["Workload", ...FIGURE_HEAD], rows);
}

function setup(results: Result[]): string {
  const versions = results.flatMap(({ measurements }) =>
    Object.entries(measurements)
      .filter(([label, { version }]) => version && !label.startsWith("ours") && label !== "floor")
      .map(([label, { version }]) => `${label.split(",")[0]} ${version}`),
  );
  const machines = new Set(results.map((result) => result.machine));
  return `Hardware: ${[...machines].join("; ")}.\n\nPeers: ${[...new Set(versions)].join(", ")}.`;
}

function details(result: Result): string {
  const others = result.figures.filter((figure) => !hasTarget(figure));
  return [
    `### ${result.name}`,
    `${result.description}. Measured on ${result.date}.`,
    measurementTable(result),
    others.length > 0 &&
      markdownTable(
        FIGURE_HEAD.slice(0, 2),
        others.map((figure) => figureRow(result, figure).slice(0, 2)),
      ),
    ...result.problems.map((problem) => `**Problem:** ${problem}.`),
  ]
    .filter(Boolean)
    .join("\n\n");
}
