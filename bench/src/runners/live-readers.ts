import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job, LiveTable, Reading } from "../protocol.ts";
import { seededRandom } from "../random.ts";
import { digestOf, NO_ROW } from "./digest.ts";
import { openTable, type Runtime, type Table } from "./product.ts";

/** For each way to the table. */
const CLIENTS = 32;
const LOOKUP_PAUSE_MS = 20;
const SCAN_PAUSE_MS = 2_000;
const LATEST_ABORT_MS = 50;
const MANY_KEYS = 20;

type Read = (table: Table) => Promise<Pick<Reading, "keys" | "digests"> | undefined>;

const now = (): number => Number(process.hrtime.bigint()) / 1e6;

/**
 * Reads the live table, from the disk and through the store, for as long as `goesOn` says, and logs what it saw.
 * `onError` is told whether the store, which fails on purpose, had a part in the error.
 */
export async function readLiveTable(
  runtime: Runtime,
  job: Job,
  live: LiveTable,
  goesOn: () => boolean,
  onError: (error: Error, isRemote: boolean) => void,
): Promise<void> {
  const random = seededRandom(4);
  const drawKey = (): number => Math.floor(random() * live.keys);

  /** Of every ten lookups, one is a `getMany`, and one is aborted at a random moment unless it is answered first. */
  const lookUp: Read = async (table) => {
    const draw = random();
    if (draw < 0.1) {
      const keys = Array.from({ length: MANY_KEYS }, drawKey);
      return { keys, digests: (await table.getMany(keys)).map(digestOf) };
    }
    const key = drawKey();
    const signal = draw < 0.2 ? AbortSignal.timeout(Math.floor(random() * LATEST_ABORT_MS)) : undefined;
    try {
      return { keys: [key], digests: [digestOf(await table.get(key, { signal }))] };
    } catch (error) {
      if (signal?.aborted) return undefined;
      throw error;
    }
  };

  const scan: Read = async (table) => {
    const digests = Array<number>(live.keys).fill(NO_ROW);
    for await (const row of table.scan({}).rows()) {
      // A second row for a key makes the list too long to agree with any state.
      if (digests[Number(row.id)] === NO_ROW) digests[Number(row.id)] = digestOf(row);
      else digests.push(digestOf(row));
    }
    return { digests };
  };

  async function client(table: Table, isRemote: boolean, read: Read, pauseMs: number): Promise<void> {
    while (goesOn()) {
      const began = now();
      const seen = await read(table).catch((error) => onError(error, isRemote));
      if (seen) appendFileSync(live.log, `${JSON.stringify({ began, ended: now(), ...seen })}\n`);
      await sleep(pauseMs);
    }
  }

  async function clients(warehouse: string, isRemote: boolean): Promise<void> {
    const table = await openTable(runtime, { ...job, warehouse }, live.name);
    const lookups = Array.from({ length: CLIENTS }, () => client(table, isRemote, lookUp, LOOKUP_PAUSE_MS));
    await Promise.all([...lookups, client(table, isRemote, scan, SCAN_PAUSE_MS)]);
  }

  await Promise.all([clients(live.warehouse, false), clients(job.warehouse, true)]);
}
