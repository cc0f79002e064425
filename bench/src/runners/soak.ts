import { monitorEventLoopDelay } from "node:perf_hooks";
import { setImmediate as nextLoopTurn, setTimeout as sleep } from "node:timers/promises";
import type { RecordBatch } from "apache-arrow";
import type { Answer, Job, Query } from "../protocol.ts";
import { seededRandom } from "../random.ts";
import { checksumBatches } from "./checksum.ts";
import { readLiveTable } from "./live-readers.ts";
import { openTable, type Runtime, scanRequest } from "./product.ts";
import type { Held } from "./serve.ts";

const SCANS = 2_000;
const AT_A_TIME = 50;
const LATEST_ABORT_MS = 200;
/** Lookups go on after the scans, since a stale answer shows best in a call that is over quickly. */
const QUIET_MS = 8_000;

type Ending = "checked" | "wrong" | "abandoned" | "failed" | "untyped";

let checksums: Promise<unknown> = Promise.resolve();

/** One checksum a turn of the event loop, so that checking adds little to the delay being measured. */
function checksumInTurn(batch: RecordBatch): Promise<number> {
  const checksum = checksums.then(() => nextLoopTurn()).then(() => checksumBatches([batch]));
  checksums = checksum;
  return checksum;
}

export async function soak(runtime: Runtime, job: Job): Promise<Held> {
  const cases = job.cases ?? [];
  const random = seededRandom(2);
  const endings: Record<Ending, number> = { checked: 0, wrong: 0, abandoned: 0, failed: 0, untyped: 0 };
  const rssMb: number[] = [];
  let started = 0;
  let totalRows = 0;
  let localFailures = 0;
  let isOver = false;

  /** Of every six scans, one is aborted at a random moment and one is left with `break`. */
  async function scanOnce(index: number, query: Query, answer: Answer): Promise<Ending> {
    const table = await openTable(runtime, job, query.table);
    const signal = index % 6 === 0 ? AbortSignal.timeout(Math.floor(random() * LATEST_ABORT_MS)) : undefined;
    let rows = 0;
    let checksum = 0;
    try {
      for await (const batch of table.scan({ ...scanRequest(query), signal })) {
        if (index % 6 === 3) return "abandoned";
        rows += batch.numRows;
        checksum = (checksum + (await checksumInTurn(batch))) >>> 0;
      }
    } catch (error) {
      if (signal?.aborted) return "abandoned";
      throw error;
    }
    totalRows += rows;
    return rows === answer.rows && checksum === (answer.checksum ?? checksum) ? "checked" : "wrong";
  }

  async function client(): Promise<void> {
    while (started < SCANS) {
      const { query, answer } = cases[Math.floor(random() * cases.length)];
      const ending = await scanOnce(started++, query, answer).catch(classify);
      endings[ending]++;
      rssMb.push(process.memoryUsage.rss() / 1e6);
    }
  }

  function noteLiveError(error: Error, isRemote: boolean): void {
    if (!isRemote) localFailures++;
    endings[classify(error)]++;
  }

  const delay = monitorEventLoopDelay({ resolution: 1 });

  async function scanAll(): Promise<void> {
    delay.enable();
    await Promise.all(Array.from({ length: AT_A_TIME }, client));
    delay.disable();
    await sleep(QUIET_MS);
    isOver = true;
  }

  await Promise.all([scanAll(), job.live && readLiveTable(runtime, job, job.live, () => !isOver, noteLiveError)]);
  const peakOfQuarter = (n: number): number => Math.max(...rssMb.slice((n * SCANS) / 4, ((n + 1) * SCANS) / 4));
  return {
    rows: () => totalRows,
    extras: () => ({
      ...endings,
      localFailures,
      loopDelayP99Ms: delay.percentile(99) / 1e6,
      earlyRssMb: peakOfQuarter(1),
      lateRssMb: peakOfQuarter(3),
    }),
  };
}

function classify(error: Error): Ending {
  return error.name === "PaimonScanError" ? "failed" : "untyped";
}
