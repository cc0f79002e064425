import type { Figure, Measurement, Result } from "../results.ts";
import { formatNumber, formatRun, formatSpread, formatTarget, hasTarget, verdict } from "./figures.ts";

const RUNNER_HEAD = ["Runner", "Version", "Wall ms", "CPU ms", "Peak RSS MB", "Requests", "MB read", "Rows", "Samples"];
const FIGURE_HEAD = ["Figure", "Value", "Spread", "Pairs", "Target", "Aim", "Verdict"];

/** All that a result holds, for a terminal. */
export function detail(result: Result): string {
  const runners = Object.entries(result.measurements);
  const figures = result.figures.map((figure) => figureRow(result, figure));
  return [
    `${result.name}: ${result.description}`,
    `Measured on ${result.date}, on ${result.machine}${result.zstd ? `, with zstd from ${result.zstd}` : ""}.`,
    ...(result.run ? [`It took ${result.seconds} s of ${formatRun(result.run)}.`] : []),
    alignedTable(RUNNER_HEAD, runners.map(runnerRow)),
    ...runners.flatMap(extrasLine),
    alignedTable(FIGURE_HEAD, figures),
    ...result.problems.map((problem) => `PROBLEM: ${problem}`),
  ].join("\n");
}

function runnerRow([label, measurement]: [string, Measurement]): string[] {
  const { version, wallMs, cpuMs, peakRssMb, requests, bytes, rows, samples } = measurement;
  const memory = label === "floor" ? undefined : peakRssMb;
  return [label, version, ...[wallMs, cpuMs, memory, requests, bytes && bytes / 1e6, rows, samples].map(formatNumber)];
}

function extrasLine([label, { extras }]: [string, Measurement]): string[] {
  const values = Object.entries(extras).map(([name, value]) => `${name} ${formatNumber(value)}`);
  return values.length > 0 ? [`${label}: ${values.join("; ")}`] : [];
}

function figureRow(result: Result, figure: Figure): string[] {
  const { label, value, pairs, aim } = figure;
  const measured = [label, formatNumber(value), formatSpread(figure), formatNumber(pairs)];
  if (!hasTarget(figure)) return [...measured, "", "", ""];
  const word = verdict(result, figure);
  return [...measured, formatTarget(figure), formatNumber(aim), word === "met" ? word : `**${word}**`];
}

/** Columns of numbers align right. */
function alignedTable(head: string[], rows: string[][]): string {
  const widths = head.map((title, i) => Math.max(3, title.length, ...rows.map((row) => row[i].length)));
  const numeric = head.map((_, i) => rows.every((row) => /^[≤≥]?[\d,.–-]*$/.test(row[i])));
  const rule = widths.map((width, i) => "-".repeat(width - 1) + (numeric[i] ? ":" : "-"));
  const pad = (cell: string, i: number): string => (numeric[i] ? cell.padStart(widths[i]) : cell.padEnd(widths[i]));
  return [head, rule, ...rows].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}
