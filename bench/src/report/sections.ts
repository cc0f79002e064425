import type { Result, Run } from "../results.ts";
import { besideFastestPeer, divide, isPeer, PER_SECOND, runnerOf, type Workload } from "../workloads/workload.ts";
import {
  formatNumber,
  formatRun,
  formatSpread,
  formatTarget,
  hasTarget,
  isTrusted,
  type Verdict,
  verdict,
} from "./figures.ts";

/** A workload, and its saved result if it has one. */
export interface Entry extends Pick<Workload, "name" | "description" | "headline"> {
  result?: Result;
}

interface Comparison {
  /** Our figure, the other and the ratio. */
  cells: string[];
  /** Our cost over the fastest peer's, where one ran. */
  overPeer?: number;
}

/** On shared cores, a smaller difference says little. */
const NOISE_PERCENT = 20;
const NAMED_LOSSES = 3;

const twoPlaces = (ratio: number): string => ratio.toFixed(2);

function compare({ result, headline = besideFastestPeer }: Entry): Comparison {
  if (!result) return { cells: ["not run", "", ""] };
  const { unit, ours, against, also, ratio: paired = {} } = headline(result.measurements);
  if (ours === undefined || !isTrusted(result)) return { cells: ["not measured", "", ""] };
  const withUnit = (value: number | undefined): string => `${formatNumber(value)} ${unit}`;
  const figure = withUnit(ours);
  const ratio = paired.value ?? (unit === PER_SECOND ? divide(against?.[1], ours) : divide(ours, against?.[1]));
  if (!against || ratio === undefined) return { cells: [figure, "", ""] };
  const others = (also ? [against, also] : [against]).map(([name, value]) => `${name}: ${withUnit(value)}`);
  const overPeer = isPeer(against[0]) ? ratio : undefined;
  const shown = overPeer && overPeer > 1 ? `**${twoPlaces(ratio)}, slower**` : twoPlaces(ratio);
  const spread = paired.spread ? ` (${formatSpread(paired, twoPlaces)})` : "";
  return { cells: [figure, others.join("; "), shown + spread], overPeer };
}

function countLosses(entries: Entry[], kind = "workloads that have one"): string {
  const ratios = entries.flatMap((entry) => compare(entry).overPeer ?? []);
  const above = (bound: number): number => ratios.filter((ratio) => ratio > bound).length;
  if (ratios.length === 0) return "";
  return `A peer is faster in ${above(1)} of the ${ratios.length} ${kind}, and in ${above(1 + NOISE_PERCENT / 100)} of them by over ${NOISE_PERCENT}%.`;
}

function nameLosses(entries: Entry[]): string {
  const losses = entries
    .map((entry) => ({ name: entry.name, ratio: compare(entry).overPeer ?? 0 }))
    .filter(({ ratio }) => ratio > 1)
    .sort((a, b) => b.ratio - a.ratio)
    .slice(0, NAMED_LOSSES)
    .map(({ name, ratio }) => `\`${name}\` ${twoPlaces(ratio)}`);
  return losses.length > 0 ? `The worst ratios: ${losses.join(", ")}.` : "";
}

function countTargets(entries: Entry[]): string {
  const verdicts = entries.flatMap(
    ({ result }) => result?.figures.filter(hasTarget).map((figure) => verdict(result, figure)) ?? [],
  );
  const count = (word: Verdict): number => verdicts.filter((each) => each === word).length;
  const undecided = count("undecided") > 0 ? `, and ${count("undecided")} undecided` : "";
  return verdicts.length > 0 ? `${count("met")} of ${verdicts.length} targets are met${undecided}.` : "";
}

/** The one run that every entry has its result from, if there is one. */
function commonRun(entries: Entry[]): Run | undefined {
  const [first] = entries.map(({ result }) => result?.run);
  return entries.every(({ result }) => result?.run?.started === first?.started) ? first : undefined;
}

function shortfalls(result: Result): string[] {
  const unmet = result.figures.filter((figure) => hasTarget(figure) && verdict(result, figure) !== "met");
  return [
    ...(result.problems.length > 0 ? ["**the run had errors**"] : []),
    ...unmet.map((figure) => {
      const word = verdict(result, figure);
      const measured = [formatNumber(figure.value), formatSpread(figure), word === "undecided" ? word : ""];
      return `${figure.label}: ${word === "not measured" ? word : joined(measured, ", ")} (${formatTarget(figure)})`;
    }),
  ];
}

function joined(parts: string[], between: string): string {
  return parts.filter((part) => part !== "").join(between);
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `|${cells.map((cell) => (cell ? ` ${cell} |` : " |")).join("")}`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

export function resultsSection(entries: Entry[]): string {
  const rows = entries.map((entry) => [
    `\`${entry.name}\``,
    entry.description,
    ...compare(entry).cells,
    entry.result ? shortfalls(entry.result).join("; ") : "",
  ]);
  const head = ["Workload", "Work", "paimon-scan", "Against", "Ratio (spread)", "Missed or undecided (target)"];
  return joined([joined([countLosses(entries), countTargets(entries)], " "), table(head, rows)], "\n\n");
}

/** The workloads that `work` names, in its words. What follows the table is of all of them. */
export function readmeSection(entries: Entry[], heldOut: Entry[], work: Record<string, string>): string {
  const rows = Object.entries(work).map(([name, words]) => {
    const entry = entries.find((each) => each.name === name);
    if (!entry) throw new Error(`The README's table names no workload: ${name}`);
    return [words, ...compare(entry).cells];
  });
  const all = [...entries, ...heldOut];
  const summary = [
    commonRun(all) ? "All are of one run." : "These are not of one run.",
    countLosses(entries),
    countLosses(heldOut, "on held-out tables"),
    nameLosses(all),
  ];
  return `${table(["Work", "paimon-scan", "Fastest peer", "Time ratio (spread)"], rows)}\n\n${joined(summary, "\n")}`;
}

/** Whether the rows are of one run; if not, where each is from, the largest run first. */
export function runsSection(entries: Entry[]): string {
  const common = commonRun(entries);
  if (common) return `All ${entries.length} rows are of one run: ${formatRun(common)}.`;
  const origin = ({ result }: Entry): string =>
    result ? `from ${result.run ? formatRun(result.run) : "runs that were not recorded"}` : "not run";
  const origins = grouped(entries, origin).map(
    ([text, names], i) => `- ${i === 0 ? `${names.length} of ${entries.length}` : names.join(", ")}: ${text}`,
  );
  return ["**The rows are not of one run.**", "", ...origins].join("\n");
}

/** Each text that `describe` gives, with the names that have it, the commonest first. */
function grouped<Item extends { name: string }>(items: Item[], describe: (item: Item) => string): [string, string[]][] {
  const namesOf = (text: string): string[] =>
    items.filter((item) => describe(item) === text).map(({ name }) => `\`${name}\``);
  return [...new Set(items.map(describe))]
    .map((text): [string, string[]] => [text, namesOf(text)])
    .sort((a, b) => b[1].length - a[1].length);
}

/** What an approximate search misses, which no time shows. */
export function recallSection(results: Result[]): string {
  const recalls = results.flatMap(({ figures }) => figures.filter(({ label }) => label.startsWith("recall")));
  return recalls.map(({ label, value }) => `- ${label}: ${formatNumber(value)}`).join("\n");
}

/** Results are saved one at a time, so their dates and machines may differ. The usual ones come first. */
export function setupSection(results: Result[]): string {
  const occasions = grouped(results, ({ date, machine }) => `on ${date}, on ${machine}`).map(
    ([text, names], i) => `${i === 0 ? "Measured" : `But ${names.join(", ")} ran`} ${text}.`,
  );
  const versions = results.flatMap(({ measurements }) =>
    Object.entries(measurements)
      .filter(([label]) => isPeer(label))
      .map(([label, { version }]) => `${runnerOf(label)} ${version}`),
  );
  return [...occasions, `Peers: ${[...new Set(versions)].join(", ")}.`].join("\n");
}
