import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { detail } from "../bench/src/report/detail.ts";
import { fillSections, renderReport } from "../bench/src/report/pages.ts";
import { drawScaling, saturationSection } from "../bench/src/report/scaling.ts";
import {
  readmeSection,
  recallSection,
  resultsSection,
  runsSection,
  setupSection,
} from "../bench/src/report/sections.ts";
import { loadResults } from "../bench/src/results.ts";
import { saturationFigures } from "../bench/src/workloads/many-cores.ts";
import { PER_SECOND } from "../bench/src/workloads/workload.ts";

const report = renderReport();

test.each(["README.md", "docs/performance.md", "docs/performance.svg", "docs/scaling.svg"])(
  "%s is what `npm run bench -- --report` writes",
  (path) => {
    expect(readFileSync(new URL(`../${path}`, import.meta.url), "utf8")).toBe(report[path]);
  },
);

test("every saved result has a row with a figure", () => {
  const tables = fillSections(report["docs/performance.md"], { saturation: "" });
  const rows = tables.matchAll(/^\| `([\w-]+)` \| [^|]+ \| \d/gm);
  const saved = loadResults().map(({ name }) => name);
  expect([...rows].map(([, name]) => name).sort()).toEqual(saved.sort());
});

function entry(name, times, rest = {}) {
  const measurements = Object.fromEntries(
    Object.entries(times).map(([label, wallMs]) => [
      label,
      { version: "1.0", samples: 5, rows: 9, wallMs, extras: {} },
    ]),
  );
  const result = { name, description: "Work", date: "2026-01-01", machine: "a laptop", measurements };
  return { name, description: "Work", result: { figures: [], problems: [], ...result, ...rest } };
}

const WIN = entry(
  "win",
  { ours: 50, polars: 100, floor: 10, "ours, tuned": 20 },
  { figures: [{ label: "time ÷ polars", value: 0.5, atMost: 1 }] },
);
const LOSS = entry(
  "loss",
  { ours: 300, polars: 400, "java, tuned": 200 },
  {
    figures: [
      { label: "time ÷ polars", value: 0.75, atMost: 0.5, aim: 0.25 },
      { label: "recall", value: 0.8, atLeast: 0.9 },
      { label: "commits", value: 7 },
    ],
  },
);
const NEAR = entry("near", { ours: 110, duckdb: 100 });
const rowOf = (one) => resultsSection([one]).split("\n").at(-1);

test("a win is against the fastest peer, which is neither the floor nor ourselves", () => {
  expect(rowOf(WIN)).toBe("| `win` | Work | 50 ms | polars: 100 ms | 0.50 | |");
});

test("a loss and each missed target appear", () => {
  expect(rowOf(LOSS)).toBe(
    "| `loss` | Work | 300 ms | java, tuned: 200 ms | **1.50, slower** | time ÷ polars: 0.75 (≤0.5); recall: 0.8 (≥0.9) |",
  );
});

test("a lower rate is a loss", () => {
  const headline = () => ({ unit: PER_SECOND, ours: 1000, against: ["java", 4000], also: ["polars", 500] });
  expect(rowOf({ ...NEAR, headline })).toContain(
    "| 1,000 a second | java: 4,000 a second; polars: 500 a second | **4.00, slower** |",
  );
});

test("both pages count the losses of all workloads, but not a comparison with ourselves", () => {
  const own = { ...NEAR, name: "own", headline: () => ({ unit: "ms", ours: 3, against: ["alone", 1] }) };
  const entries = [WIN, LOSS, NEAR, own];
  const losses = "A peer is faster in 2 of the 3 workloads that have one, and in 1 of them by over 20%.";
  expect(resultsSection(entries)).toContain(`${losses} 1 of 3 targets are met.`);
  expect(
    readmeSection(entries, [entry("held", { ours: 400, polars: 100 })], { loss: "Scan" })
      .split("\n")
      .slice(2),
  ).toEqual([
    "| Scan | 300 ms | java, tuned: 200 ms | **1.50, slower** |",
    "",
    "These are not of one run.",
    losses,
    "A peer is faster in 1 of the 1 on held-out tables, and in 1 of them by over 20%.",
    "The worst ratios: `held` 4.00, `loss` 1.50, `near` 1.10.",
  ]);
});

test("a ratio and the fastest peer come from paired turns, with a spread", () => {
  // The machine slowed after the third round, which only polars and we took part in.
  const times = {
    ours: [80, 90, 100, 900, 900, 900, 900],
    polars: [100, 100, 100, 1000, 1000, 1000, 1000],
    java: [200, 200, 200],
  };
  const paired = entry("paired", { ours: 900, polars: 1000, java: 200 });
  for (const [label, turns] of Object.entries(times)) {
    paired.result.measurements[label].turns = turns.map((wallMs, round) => ({ round, wallMs }));
  }
  expect(rowOf(paired)).toBe("| `paired` | Work | 900 ms | polars: 1,000 ms | 0.90 (0.80–1.00) | |");
});

test("an undecided target is shown with its spread, and is not met", () => {
  const figures = [{ label: "time ÷ polars", value: 0.84, spread: [0.8, 0.9], pairs: 30, atMost: 0.85 }];
  const close = entry("close", { ours: 84, polars: 100 }, { figures });
  expect(rowOf(close)).toContain("| time ÷ polars: 0.84, 0.8–0.9, undecided (≤0.85) |");
  expect(resultsSection([close])).toContain("0 of 1 targets are met, and 1 undecided.");
});

test("the pages say whether every row is of one run", () => {
  const run = { started: "2026-01-01T10:00:00Z", commit: "0123456789abcdef", dirty: false };
  const [a, b] = ["a", "b"].map((name) => entry(name, { ours: 1 }, { run }));
  const later = entry("later", { ours: 1 }, { run: { ...run, started: "2026-01-01T11:00:00Z", dirty: true } });
  expect(runsSection([a, b])).toBe("All 2 rows are of one run: the run of 2026-01-01T10:00:00Z, on commit 01234567.");
  expect(runsSection([later, a, b, WIN, { name: "new" }]).split("\n")).toEqual([
    "**The rows are not of one run.**",
    "",
    "- 2 of 5: from the run of 2026-01-01T10:00:00Z, on commit 01234567",
    "- `later`: from the run of 2026-01-01T11:00:00Z, on commit 01234567 with uncommitted changes",
    "- `win`: from runs that were not recorded",
    "- `new`: not run",
  ]);
  expect(readmeSection([a], [b], {})).toContain("All are of one run.");
  for (const other of [later, WIN, { name: "new" }])
    expect(readmeSection([a], [other], {})).toContain("not of one run");
});

test("wrong answers give no time and meet no target", () => {
  const wrong = { ...WIN, result: { ...WIN.result, problems: ["answers differ on events"] } };
  expect(rowOf(wrong)).toBe(
    "| `win` | Work | not measured | | | **the run had errors**; time ÷ polars: not measured (≤1) |",
  );
  expect(resultsSection([wrong])).toContain("0 of 1 targets");
});

test("a workload with no result keeps its row", () => {
  expect(rowOf({ name: "new", description: "Work" })).toBe("| `new` | Work | not run | | | |");
});

test("recall is listed, and no other figure", () => {
  expect(recallSection([WIN.result, LOSS.result])).toBe("- recall: 0.8");
});

test("results of another day or machine are named", () => {
  const later = { ...NEAR.result, date: "2026-02-02", machine: "a server" };
  expect(setupSection([later, WIN.result, LOSS.result]).split("\n")).toEqual([
    "Measured on 2026-01-01, on a laptop.",
    "But `near` ran on 2026-02-02, on a server.",
    "Peers: duckdb 1.0, polars 1.0, java 1.0.",
  ]);
});

test("the detail has every runner and figure", () => {
  const text = detail(LOSS.result).replace(/ +/g, " ");
  expect(text).toContain("| polars | 1.0 | 400 | | | | | 9 | 5 |");
  expect(text).toContain("| time ÷ polars | 0.75 | | | ≤0.5 | 0.25 | **missed** |");
  expect(text).toContain("| commits | 7 |");
});

test("only the marked section is replaced, and a lost marker is refused", () => {
  const page = "a <!-- bench:x -->old<!-- /bench --> b <!-- bench:y -->kept<!-- /bench -->";
  expect(fillSections(page, { x: "$&" })).toBe(page.replace("old", () => "\n$&\n"));
  expect(() => fillSections(page, { z: "" })).toThrow("<!-- bench:z -->");
  expect(() => fillSections(page.replace("<!-- /bench -->", ""), { x: "" })).toThrow("<!-- bench:x -->");
});

test("a sink saturates with the first of its threads, and readers count as many", () => {
  const run = { cpuMs: 1000, extras: { callerCpuMs: 10, actorCpuMs: 25, readersCpuMs: 200 } };
  const all = { "ours, csv, local": run, "ours, csv, remote": run };
  expect(saturationSection(all).split("\n").slice(2)).toEqual(["| `csv` | 100 | 40 | 20 | 100 | 40 | 80 |"]);
  expect(saturationFigures(all).filter(({ value }) => value)).toEqual([
    { label: "cores that local csv can use", value: 20, atLeast: 32 },
    { label: "cores that remote csv can use", value: 40, atLeast: 32 },
  ]);
});

test("a sink whose actor was not timed meets no target", () => {
  const run = { cpuMs: 1000, extras: { callerCpuMs: 10, actorCpuMs: 0, readersCpuMs: 20 } };
  expect(saturationFigures({ "ours, csv, local": run }).filter(({ value }) => value !== undefined)).toEqual([]);
});

test("the chart of scaling has the worker counts of the machine that ran it", () => {
  const runs = [1, 24, 48].map((workers) => [`ours, scan, workers: ${workers}`, { rows: 3e6 * workers, wallMs: 1000 }]);
  const chart = drawScaling(Object.fromEntries(runs));
  expect([...chart.matchAll(/>(\d+)<\/text>/g)].map(([, text]) => Number(text))).toEqual([3, 1, 72, 24, 144, 48]);
});
