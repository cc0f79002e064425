import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../paths.ts";
import { loadResults } from "../results.ts";
import { WORKLOADS } from "../workloads/all.ts";
import { HELD_OUT } from "../workloads/table-sets.ts";
import { drawChart } from "./chart.ts";
import { isTrusted } from "./figures.ts";
import { drawScaling, saturationSection } from "./scaling.ts";
import { type Entry, readmeSection, recallSection, resultsSection, runsSection, setupSection } from "./sections.ts";

const CHARTED = [
  ...["full", "stream", "filter", "late-local", "scattered", "late-remote", "merge"],
  ...["lookup-local", "lookup-remote", "lookup-first", "get", "gets", "in-service", "plan"],
];

/** The README's reader has not met the benchmark's tables, so its rows have words of their own. */
const README_WORK = {
  full: "Scan 4M rows by `toArrow()`",
  stream: "The same by `for await`",
  filter: "Filter 1%, spread evenly",
  "late-remote": "Filter 0.1%, clustered, with 30 ms of latency",
  merge: "Merge 4M rows by key",
  gets: "Lookups of cached keys",
  "lookup-local": "One lookup by an index, not cached",
  plan: "Plan 1,027 columns, 19,856 files",
  csv: "Export 4M rows as CSV, with our start-up",
  group: "Group 4M rows, with our start-up",
};

/** Replaces what lies between each `<!-- bench:NAME -->` and `<!-- /bench -->`. */
export function fillSections(page: string, sections: Record<string, string>): string {
  return Object.entries(sections).reduce((text, [name, section]) => {
    const [start, end] = [`<!-- bench:${name} -->`, "<!-- /bench -->"];
    const marked = new RegExp(`${start}(?:(?!<!-- bench:).)*?${end}`, "s");
    if (!marked.test(text)) throw new Error(`The page lacks ${start}, or the ${end} after it`);
    return text.replace(marked, () => `${start}\n${section}\n${end}`);
  }, page);
}

/** What each generated file should hold, by its path in the repository. */
export function renderReport(): Record<string, string> {
  const saved = loadResults();
  const entries = WORKLOADS.map(
    (workload): Entry => ({ ...workload, result: saved.find(({ name }) => name === workload.name) }),
  );
  const results = entries.flatMap(({ result, description }) => (result ? [{ ...result, description }] : []));
  const heldOut = entries.filter(({ name }) => name.startsWith(HELD_OUT.prefix));
  const main = entries.filter((entry) => !heldOut.includes(entry));
  const scaling = results.find((result) => result.name === "scaling" && isTrusted(result))?.measurements ?? {};
  const page = (path: string, sections: Record<string, string>): Record<string, string> => ({
    [path]: fillSections(readFileSync(join(ROOT, path), "utf8"), sections),
  });
  return {
    ...page("README.md", { readme: readmeSection(main, heldOut, README_WORK) }),
    ...page("docs/performance.md", {
      runs: runsSection(entries),
      results: resultsSection(main),
      "held-out": resultsSection(heldOut),
      saturation: saturationSection(scaling),
      recall: recallSection(results),
      setup: setupSection(results),
    }),
    "docs/performance.svg": drawChart(results.filter((result) => CHARTED.includes(result.name) && isTrusted(result))),
    "docs/scaling.svg": drawScaling(scaling),
  };
}

export function writeReport(): void {
  for (const [path, text] of Object.entries(renderReport())) writeFileSync(join(ROOT, path), text);
}
