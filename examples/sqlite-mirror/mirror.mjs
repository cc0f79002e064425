import { basename } from "node:path";
import { parseArgs } from "node:util";
import { createRuntime } from "paimon-scan";
import { SqliteCopy } from "./sqlite-copy.mjs";

const GAPS = ["SNAPSHOT_EXPIRED", "SNAPSHOT_NOT_FOUND"];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    help: { type: "boolean" },
    name: { type: "string" },
    "no-wait": { type: "boolean" },
    "part-rows": { type: "string", default: "100000" },
    "poll-ms": { type: "string", default: "1000" },
  },
});
const [location, file] = positionals;
if (flags.help || positionals.length !== 2 || !file) {
  console.error("Usage: node mirror.mjs TABLE DATABASE [--name NAME] [--no-wait] [--part-rows N] [--poll-ms N]");
  process.exit(2);
}

const runtime = await createRuntime();
try {
  const table = await runtime.openTable(location);
  const copy = new SqliteCopy(file, flags.name ?? basename(table.location), table.location);
  let obstacle = await follow(table, copy, copy.checkpoint);
  while (obstacle) {
    console.error(`Starting afresh. ${obstacle}`);
    obstacle = await follow(table, copy, undefined);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
await runtime.close();

/** Applies commits until there are no more, or returns the reason why the copy must be loaded again. */
async function follow(table, copy, checkpoint) {
  const commits = table.follow({
    mode: "diff",
    checkpoint,
    partRows: Number(flags["part-rows"]),
    pollMillis: Number(flags["poll-ms"]),
    wait: !flags["no-wait"],
  });
  let afresh = checkpoint === undefined;
  try {
    for await (const commit of commits) {
      const retyped = afresh ? undefined : copy.retypedColumn(commit.tableSchema);
      if (retyped) return `The type of ${JSON.stringify(retyped.name)} has changed.`;
      const changes = await copy.apply(commit, afresh);
      afresh = false;
      const { snapshotId, latestSnapshotId, commitTime, initial, partial } = commit;
      console.log(JSON.stringify({ snapshotId, latestSnapshotId, commitTime, initial, partial, changes }));
    }
  } catch (error) {
    if (afresh || !GAPS.includes(error.code)) throw error;
    return error.message;
  }
}
