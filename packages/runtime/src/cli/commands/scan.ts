import { invalidArgument } from "../../api/arguments.ts";
import type { ScanImpl } from "../../api/scan.ts";
import type { ScanSettings, Shard } from "../../api/types.ts";
import { resultOf } from "../../results/listing.ts";
import type { Command, Invocation } from "../command.ts";
import type { FlagName } from "../flags.ts";
import { isFileOutput, outputFormat, printResult } from "../output.ts";
import { gathered, previewLimit, printPreview } from "../preview.ts";
import { withProgress } from "../progress.ts";
import {
  ANSWER_FLAGS,
  answerSettings,
  OUTPUT_FLAGS,
  QUERY_FLAGS,
  querySettings,
  STATE_FLAGS,
  stateSettings,
} from "../settings.ts";
import { openTarget } from "../target.ts";
import { escapeLines, tell } from "../terminal.ts";
import { writeOutput } from "../write.ts";

const SCAN_FLAGS: readonly FlagName[] = [...QUERY_FLAGS, ...STATE_FLAGS, "shard", "warehouse", "metrics"];
const ONE_TARGET = { operands: "<table | file>", operandCount: [1, 1] } as const;

export const scanCommand: Command = {
  name: "scan",
  ...ONE_TARGET,
  summary: "print rows",
  flags: [...SCAN_FLAGS, ...ANSWER_FLAGS, ...OUTPUT_FLAGS],
  examples: [
    `scan s3://lake/shop.db/orders --columns id,total --where "country = 'BR' AND total > 100"`,
    `scan shop.orders --warehouse s3://lake --where "country = ?" --param BR --output orders.csv`,
    `scan s3://lake/shop.db/orders --select "country, sum(total) AS revenue" --group-by country --order-by "revenue DESC"`,
    "scan data.parquet --limit 10",
  ],
  run: (invocation) => printScan(invocation, (overrides) => openScan(invocation, overrides)),
};

export const countCommand: Command = {
  name: "count",
  ...ONE_TARGET,
  summary: "count rows",
  flags: [...SCAN_FLAGS.filter((flag) => flag !== "columns"), ...OUTPUT_FLAGS],
  examples: [`count s3://lake/shop.db/orders --where "total > 100"`],
  async run(invocation: Invocation): Promise<void> {
    const { args, signal } = invocation;
    outputFormat(args);
    const scan = await openScan(invocation, { columns: [] });
    const count = await withProgress(scan, () => scan.count());
    if (!args.has("format") && !args.has("output")) return writeOutput([`${count}\n`], undefined, signal);
    const fields = [{ id: 0, name: "count", type: { kind: "int64", nullable: false } } as const];
    return printResult(invocation, resultOf({ fields, rows: [[BigInt(count)]] }));
  },
};

export const explainCommand: Command = {
  name: "explain",
  ...ONE_TARGET,
  summary: "show what a scan would read, and why",
  flags: [...SCAN_FLAGS, ...ANSWER_FLAGS, "analyze", "json"],
  examples: [`explain s3://lake/shop.db/orders --where "id = 42" --analyze`],
  run: async (invocation) => printExplanation(invocation, await openScan(invocation, {})),
};

export async function printExplanation({ args, signal }: Invocation, scan: ScanImpl): Promise<void> {
  const explanation = await withProgress(scan, () => scan.explain({ analyze: args.has("analyze") }));
  const text = args.has("json") ? JSON.stringify(explanation) : String(explanation);
  return writeOutput([`${escapeLines(text)}\n`], undefined, signal);
}

export async function printScan(
  invocation: Invocation,
  open: (overrides: Pick<ScanSettings, "limit">) => Promise<ScanImpl>,
): Promise<void> {
  const { args } = invocation;
  const limit = previewLimit(args);
  const scan = await open(limit ? { limit } : {});
  if (limit) return printPreview(invocation, await withProgress(scan, async () => gathered(await scan.result())));
  const print = async (): Promise<void> => printResult(invocation, await scan.result());
  // Progress would garble rows on the terminal.
  return isFileOutput(args) ? withProgress(scan, print) : print();
}

async function openScan(invocation: Invocation, overrides: ScanSettings): Promise<ScanImpl> {
  const { args, signal } = invocation;
  const shard = shardSetting(args.text("shard"));
  const settings = {
    ...querySettings(args),
    ...answerSettings(args),
    ...stateSettings(args),
    shard,
    signal,
    ...overrides,
  };
  const target = await openTarget(invocation);
  const scan = "scanAsOpened" in target ? target.scanAsOpened(settings) : target.scan(settings);
  invocation.reportMetrics(() => scan.metrics());
  if (shard && shard.count > 1 && [settings.snapshot, settings.tag, settings.asOf].every((pin) => pin === undefined)) {
    const { snapshotId } = (await scan.planned()).plan;
    const advice = "Shards that start on either side of a commit miss or repeat rows: give them all one --snapshot.";
    tell(`paimon-scan: this shard reads snapshot ${snapshotId ?? "none"}. ${advice}`);
  }
  return scan;
}

function shardSetting(text: string | undefined): Shard | undefined {
  if (text === undefined) return undefined;
  const match = /^(\d{1,15})\/(\d{1,15})$/.exec(text);
  if (match) return { index: Number(match[1]), count: Number(match[2]) };
  throw invalidArgument(`--shard must be I/N, such as 0/4, not ${JSON.stringify(text)}.`);
}
