import { statSync } from "node:fs";
import type { Batch } from "@paimon-scan/reader/column/column";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { schemeOf } from "@paimon-scan/storage/paths";
import { type Result, resultAtHand } from "../../sinks/sink.ts";
import type { Command, Invocation } from "../command.ts";
import { isTerminalOutput, outputFormat, printResult } from "../output.ts";
import { OUTPUT_FLAGS } from "../settings.ts";

const PREVIEW_ROWS = 100;

export const sqlCommand: Command = {
  name: "sql",
  operands: "<query>",
  operandCount: [1, 1],
  summary: "run a query with DuckDB: joins, windows and subqueries",
  flags: ["param", "limit", "warehouse", "metrics", ...OUTPUT_FLAGS],
  examples: [
    `sql "SELECT c.name, sum(o.total) FROM shop.orders o JOIN shop.customers c ON c.id = o.customer_id GROUP BY 1" --warehouse s3://lake`,
    `sql "FROM 's3://lake/shop.db/orders' WHERE country = ? ORDER BY total" --param BR --output orders.csv`,
  ],
  async run(invocation: Invocation): Promise<void> {
    const { args, runtime, signal } = invocation;
    const isPreview = outputFormat(args) === "table" && isTerminalOutput(args) && !args.has("limit");
    const limit = isPreview ? PREVIEW_ROWS + 1 : args.wholeNumber("limit");
    const settings = { params: args.all("param"), limit, signal };
    const rows = runtime.sqlWithPaths(args.positionals[0], args.text("warehouse"), isFile, settings);
    invocation.reportMetrics(() => rows.metrics());
    const result = await rows.result();
    if (!isPreview) return printResult(invocation, result);
    return printResult(invocation, await gathered(result), { maxRows: PREVIEW_ROWS });
  },
};

function isFile(path: string): boolean {
  const scheme = schemeOf(path);
  const stats = scheme === "file" ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (stats) return !stats.isDirectory();
  return scheme === "http" || scheme === "https" || ["parquet", "orc"].includes(extensionOf(path));
}

async function gathered({ fields, into }: Result): Promise<Result> {
  const batches: Batch[] = [];
  for await (const batch of into({ kind: "batches" })) batches.push(batch);
  return resultAtHand(fields, batches);
}
