import { isUndecided } from "../race/ratio.ts";
import type { Figure, Result, Run } from "../results.ts";

export type Verdict = "met" | "missed" | "undecided" | "not measured";

export function formatNumber(value: number | undefined): string {
  if (value === undefined) return "";
  return value.toLocaleString(
    "en-US",
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

export function formatSpread(
  { spread }: Pick<Figure, "spread">,
  format: (value: number) => string = formatNumber,
): string {
  return spread?.map((end) => format(end)).join("–") ?? "";
}

export function formatRun({ started, commit, dirty }: Run): string {
  return `the run of ${started}, on commit ${commit.slice(0, 8)}${dirty ? " with uncommitted changes" : ""}`;
}

export function hasTarget({ atMost, atLeast }: Figure): boolean {
  return atMost !== undefined || atLeast !== undefined;
}

export function formatTarget({ atMost, atLeast }: Figure): string {
  return atLeast === undefined ? `≤${formatNumber(atMost)}` : `≥${formatNumber(atLeast)}`;
}

/** A time means nothing when the runners' answers differ. */
export function isTrusted(result: Result): boolean {
  return !result.problems.some((problem) => problem.startsWith("answers differ"));
}

export function verdict(result: Result, figure: Figure): Verdict {
  const { value, atMost = Infinity, atLeast = -Infinity } = figure;
  if (value === undefined || !isTrusted(result)) return "not measured";
  if (isUndecided(figure)) return "undecided";
  return value <= atMost && value >= atLeast ? "met" : "missed";
}
