import { isDeepStrictEqual } from "node:util";
import { unsupported } from "@paimon-scan/base/errors";
import { invalidArgument } from "../../api/arguments.ts";
import type { ChangesSettings } from "../../api/types.ts";
import type { CommitScan } from "../../changes/read-changes.ts";
import type { OutputOf, Sink } from "../../sinks/sink.ts";
import { CheckpointFile } from "../checkpoint-file.ts";
import type { Command, Invocation } from "../command.ts";
import { outputFormat, type PrintSettings, printResult } from "../output.ts";
import { OUTPUT_FLAGS, QUERY_FLAGS, querySettings } from "../settings.ts";
import { openTable } from "../target.ts";
import { printScan } from "./scan.ts";

const ONE_TABLE = { operands: "<table>", operandCount: [1, 1] } as const;

export const changesCommand: Command = {
  name: "changes",
  ...ONE_TABLE,
  summary: "print the changes between two snapshots or tags",
  flags: ["from", "to", "mode", ...QUERY_FLAGS, "branch", "warehouse", "metrics", ...OUTPUT_FLAGS],
  examples: [
    "changes s3://lake/shop.db/customers --from 41 --to 45",
    "changes s3://lake/shop.db/customers --from monday --to tuesday --output changes.csv",
  ],
  async run(invocation: Invocation): Promise<void> {
    const { args, signal } = invocation;
    const from = args.text("from");
    if (from === undefined)
      throw invalidArgument("changes needs --from: a snapshot ID, 0 for the beginning, or a tag.");
    const range = { from, to: args.text("to"), mode: args.text("mode") as ChangesSettings["mode"] };
    const settings = { ...querySettings(args), ...range, branch: args.text("branch"), signal };
    await printScan(invocation, async (overrides) => {
      const scan = (await openTable(invocation)).changes({ ...settings, ...overrides });
      invocation.reportMetrics(() => scan.metrics());
      return scan;
    });
  },
};

export const followCommand: Command = {
  name: "follow",
  ...ONE_TABLE,
  summary: "print the current rows, then the changes of each new commit",
  flags: [
    ...(["checkpoint", "from", "no-wait", "poll-ms", "columns", "where", "param"] as const),
    ...(["branch", "warehouse", "format", "raw-csv"] as const),
  ],
  examples: [
    "follow s3://lake/shop.db/customers",
    "follow s3://lake/shop.db/customers --checkpoint customers.checkpoint >> customers.jsonl",
  ],
  async run(invocation: Invocation): Promise<void> {
    const { args, signal } = invocation;
    const format = outputFormat(args);
    const file = new CheckpointFile(args.text("checkpoint"));
    const commits = (await openTable(invocation)).follow({
      ...querySettings(args),
      branch: args.text("branch"),
      from: args.text("from"),
      checkpoint: await file.read(),
      wait: !args.has("no-wait"),
      pollMillis: args.wholeNumber("poll-ms"),
      signal,
    });
    const checkpointed = savingCheckpoints(commits, file);
    await (format === "csv" || format === "arrow" ? printAsOne : printEach)(invocation, checkpointed);
  },
};

/** A commit is saved when the next is asked for. No format asks before its last piece has left the process. */
async function* savingCheckpoints(
  commits: AsyncIterable<CommitScan>,
  file: CheckpointFile,
): AsyncGenerator<CommitScan> {
  for await (const commit of commits) {
    yield commit;
    await file.write(commit.checkpoint);
  }
}

async function printEach(invocation: Invocation, commits: AsyncGenerator<CommitScan>): Promise<void> {
  let continues: PrintSettings["continues"] = "earlier run";
  for await (const commit of commits) {
    if (!commit.initial && (await commit.planned()).plan.splits.length === 0) continue;
    await printResult(invocation, await commit.result(), { continues });
    continues = "this run";
  }
}

/** For the formats that state their columns once, at the start. */
async function printAsOne(invocation: Invocation, commits: AsyncGenerator<CommitScan>): Promise<void> {
  const first = await commits.next();
  if (first.done) return;
  const start = await first.value.result();
  async function* into<S extends Sink>(sink: S): AsyncGenerator<OutputOf<S>> {
    yield* start.into(sink);
    for await (const commit of commits) {
      const next = await commit.result();
      if (!isDeepStrictEqual(next.fields, start.fields)) {
        const advice = `Start again from the checkpoint, or with --from ${Number(commit.snapshotId) - 1}.`;
        throw unsupported(`The table's columns changed, which only jsonl and table output can follow. ${advice}`);
      }
      yield* next.into(sink);
    }
  }
  await printResult(invocation, { fields: start.fields, into }, { continues: "earlier run" });
}
