import { setTimeout as sleep } from "node:timers/promises";
import type { LookupLoad, LookupTarget } from "../protocol.ts";
import { seededRandom } from "../random.ts";
import { AnswerLog } from "./answer-log.ts";
import { digestOf } from "./digest.ts";
import type { Row, Table } from "./product.ts";
import type { Held } from "./serve.ts";

export type Get = (key: number) => Promise<Row | null | undefined>;

/** Without a pause, hits would come by the thousand and hide the slow answers from any percentile. */
const PAUSE_BESIDE_SCANS_MS = 10;

/** One sequence for the whole process, so that no turn repeats the keys of another. */
const random = seededRandom(3);

/** Asks for random keys, and logs the answers. */
export class Client {
  private readonly log: AnswerLog;
  private answered = 0;

  constructor(
    private readonly get: Get,
    private readonly target: LookupTarget,
  ) {
    this.log = new AnswerLog(target.log);
  }

  async keepAsking(inFlight: number, ms: number): Promise<Held> {
    const deadline = performance.now() + ms;
    const askInTurn = async (): Promise<void> => {
      while (performance.now() < deadline) {
        const key = this.drawKey();
        this.note(key, await this.get(key));
      }
    };
    await Promise.all(Array.from({ length: inFlight }, askInTurn));
    return this.finish();
  }

  async burst(size: number): Promise<Held> {
    const start = performance.now();
    const answers: { asked: number; ms: number }[] = [];
    const ask = async (asked: number): Promise<void> => {
      const key = this.drawKey();
      this.note(key, await this.get(key));
      answers.push({ asked, ms: performance.now() - start });
    };
    await Promise.all(Array.from({ length: size }, (_, asked) => ask(asked)));
    return this.finish(() => {
      const squaredShifts = answers.reduce((sum, { asked }, answered) => sum + (asked - answered) ** 2, 0);
      return {
        rankCorrelation: 1 - (6 * squaredShifts) / (size * (size ** 2 - 1)),
        firstTenthMs: answers[Math.ceil(size / 10) - 1].ms,
        lastMs: answers[size - 1].ms,
      };
    });
  }

  /** One lookup at a time, for as long as any of the scans runs. */
  async askBeside(scanned: Table, scans: number): Promise<Held> {
    let isScanning = true;
    const latencies: number[] = [];
    const askInTurn = async (): Promise<void> => {
      while (isScanning) {
        const [key, start] = [this.drawKey(), performance.now()];
        const row = await this.get(key);
        latencies.push(performance.now() - start);
        this.note(key, row);
        await sleep(PAUSE_BESIDE_SCANS_MS);
      }
    };
    let scannedRows = 0;
    const scan = async (): Promise<void> => {
      for await (const batch of scanned.scan({})) scannedRows += batch.numRows;
    };
    const scanning = Promise.all(Array.from({ length: scans }, scan)).finally(() => {
      isScanning = false;
    });
    await Promise.all([scanning, askInTurn()]);
    return this.finish(() => ({
      scannedRows,
      medianMs: percentile(latencies, 50),
      p99Ms: percentile(latencies, 99),
      slowestMs: percentile(latencies, 100),
    }));
  }

  private drawKey(): number {
    const { keys, hot } = this.target;
    const span = hot && random() < hot.lookups ? keys * hot.keys : keys;
    return keys - 1 - Math.floor(random() * span);
  }

  private note(key: number, row: Row | null | undefined): void {
    this.log.add(key, digestOf(row));
    this.answered++;
  }

  private finish(extras?: Held["extras"]): Held {
    this.log.flush();
    return { rows: () => this.answered, extras };
  }
}

/** By nearest rank, so it is always one of the values. */
function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
}

export async function lookUp(table: Table, load: LookupLoad, open: (name: string) => Promise<Table>): Promise<Held> {
  const client = new Client((key) => table.get(key), load);
  if (load.pace === "steady") return client.keepAsking(load.inFlight, load.ms);
  if (load.pace === "burst") return client.burst(load.size);
  return client.askBeside(await open(load.scanned), load.scans);
}
