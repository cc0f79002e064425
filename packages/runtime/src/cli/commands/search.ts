import { invalidArgument } from "../../api/arguments.ts";
import type { SearchSettings } from "../../api/types.ts";
import type { Command, Invocation } from "../command.ts";
import { outputFormat, printResult } from "../output.ts";
import { OUTPUT_FLAGS, querySettings, STATE_FLAGS, stateSettings } from "../settings.ts";
import { openTable } from "../target.ts";
import { printExplanation } from "./scan.ts";

const REQUIRED = ["column", "vector", "k"] as const;
const EXPLAIN_FLAGS = ["explain", "analyze", "json"] as const;

export const searchCommand: Command = {
  name: "search",
  operands: "<table>",
  operandCount: [1, 1],
  summary: "print the rows nearest to a vector, with their scores",
  flags: [
    ...REQUIRED,
    "metric",
    "approximate",
    "probes",
    "columns",
    "where",
    "param",
    ...STATE_FLAGS,
    "warehouse",
    "metrics",
    ...OUTPUT_FLAGS,
    ...EXPLAIN_FLAGS,
  ],
  examples: [
    `search s3://lake/shop.db/products --column embedding --vector "[0.1, -0.4, 0.2]" --k 10 --columns id,name`,
    "search s3://lake/shop.db/products --column embedding --vector query.json --k 10 --metric cosine --approximate",
  ],
  async run(invocation: Invocation): Promise<void> {
    const { args } = invocation;
    const explains = EXPLAIN_FLAGS.some((flag) => args.has(flag));
    if (args.has("json") && !args.has("explain") && !args.has("analyze")) {
      throw invalidArgument("--json goes with --explain. For rows as JSON, give --format json.");
    }
    const misplaced = explains && OUTPUT_FLAGS.find((flag) => args.has(flag));
    if (misplaced) throw invalidArgument(`--${misplaced} is for rows, and --explain prints none.`);
    outputFormat(args);
    const settings = await searchSettings(invocation);
    const scan = (await openTable(invocation)).search(settings);
    invocation.reportMetrics(() => scan.metrics());
    if (explains) return printExplanation(invocation, scan);
    return printResult(invocation, await scan.result());
  },
};

async function searchSettings({ args, signal }: Invocation): Promise<SearchSettings> {
  const missing = REQUIRED.filter((flag) => !args.has(flag));
  if (missing.length > 0) throw invalidArgument(`search needs ${missing.map((flag) => `--${flag}`).join(" and ")}.`);
  const { readVector } = await import("../vector.ts");
  const probes = args.wholeNumber("probes");
  return {
    ...querySettings(args),
    ...stateSettings(args),
    column: args.text("column") as string,
    k: args.wholeNumber("k") as number,
    metric: args.text("metric")?.toLowerCase().replace("-", "_") as SearchSettings["metric"],
    approximate: probes === undefined ? args.has("approximate") : { probes },
    vector: await readVector(args.text("vector") as string, signal),
    signal,
  };
}
