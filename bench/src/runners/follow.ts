import type { Job } from "../protocol.ts";
import { digestOf, digestOfDelete } from "./digest.ts";
import { io, type Scan, scanRequest, type Table } from "./product.ts";
import type { Held } from "./serve.ts";

/** A process has one follower, which lasts from job to job. */
let commits: AsyncIterator<Scan> | undefined;

export async function nextCommit(table: Table, job: Job): Promise<Held> {
  const { where } = scanRequest(job);
  commits ??= table.follow({ mode: "diff", from: job.from, where, wait: false })[Symbol.asyncIterator]();
  const { done, value: commit } = await commits.next();
  if (done) throw new Error("The follower found no new commit");
  const changes = await commit.toArrow();
  const checksum = (): number =>
    changes.toArray().reduce((sum, row) => {
      if (row._ROW_KIND === "-D") return (sum + digestOfDelete(Number(row.id))) >>> 0;
      return (sum + digestOf({ ...row.toJSON(), ts: new Date(row.ts).toISOString().slice(0, -1) })) >>> 0;
    }, 0);
  return { rows: () => changes.numRows, checksum, extras: () => io(commit) };
}
