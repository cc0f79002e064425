import { WAREHOUSE } from "../paths.ts";
import type { Query, Tuning } from "../protocol.ts";
import { type Figure, type Measurement, median, type Outcome } from "../results.ts";
import { type Product, RUNNERS, type RunnerName } from "../setup/runners.ts";
import { ensureTable } from "../setup/tables.ts";
import { type Location, type Locations, localLocations, locate, remoteLocations } from "./locations.ts";
import { Referee } from "./referee.ts";
import { type Contestant, runRounds, type Schedule } from "./rounds.ts";
import { RunnerProcess } from "./runner-process.ts";

/** A turn this slow is repeated only for an undecided ratio, and one above the second limit never. */
const SLOW_TURN_MS = 10_000;
const LAST_TURN_MS = 30_000;
/** The JVM warms up for this long, or for this many turns if that comes first. */
const JVM_WARM_UP = { ms: 2_000, turns: 10 };
/** The JVM's further warm-ups have the queries of turns that no race reaches. */
const SPARE_TURNS = 1_000;
/** For these a row count is not enough: it would not show a projection or a sort that was ignored. */
const SUMMED: Query["kind"][] = ["scan", "get", "plan", "top", "group"];

export interface Settings extends Schedule {
  /** All of them when absent. */
  peers?: RunnerName[];
  product: Product;
}

export interface Entrant {
  runner: RunnerName;
  /** The runner's name unless given. */
  label?: string;
  /** Start this instead of the runner's usual process. */
  command?(product: Product): string[];
  /** A slow entrant takes fewer samples, unless a ratio needs more. */
  maxSamples?: number;
  skipWarmUp?: boolean;
  /** Read this table instead. */
  table?: string;
  /** Answer this instead. */
  query?: Query;
  tuning?: Tuning;
  /** The right row count, where no peer runs to confirm it. */
  rows?: number;
  /** Sets the scene for each turn, outside the clock. */
  around?<Reply>(turn: () => Promise<Reply>): Promise<Reply>;
}

export interface Race {
  entrants: Entrant[];
  /** The nth query that an entrant is asked. */
  query(n: number): Query;
  remote?: boolean;
  /** Keep the table open and average this many queries a turn. Otherwise a turn is one query under a new path. */
  warmQueries?: number;
  /** A new process each turn, and no warm-up. */
  cold?: boolean;
  /** The entrants of each ratio that these leave undecided take more turns. */
  figures?(measurements: Record<string, Measurement>): Figure[];
}

export async function runRace(race: Race, settings: Settings): Promise<Outcome> {
  const entrants = race.entrants.filter(
    ({ runner }) => runner === "ours" || (settings.peers?.includes(runner) ?? true),
  );
  for (const entrant of entrants) ensureTable(entrant.table ?? race.query(0).table);
  const commands = entrants.map(({ runner, command }) => (command ?? RUNNERS[runner])(settings.product));
  const locations = race.remote ? await remoteLocations() : localLocations();
  const referee = new Referee();
  const lanes = entrants.map((entrant, i) => new Lane(race, entrant, commands[i], settings.runs, locations, referee));
  const measurements = (): Record<string, Measurement> =>
    Object.fromEntries(lanes.flatMap((lane) => (lane.measurement ? [[lane.label, lane.measurement]] : [])));
  try {
    await runRounds(lanes, () => race.figures?.(measurements()) ?? [], settings);
  } finally {
    locations.close();
  }
  return {
    measurements: measurements(),
    problems: [...lanes.flatMap((lane) => lane.failure ?? []), ...referee.settle()],
  };
}

/** One entrant's part in a race. */
class Lane implements Contestant {
  readonly label: string;
  planned: number;
  failure?: string;
  private readonly samples = new Map<number, Measurement>();
  private isTooSlow = false;
  private process?: RunnerProcess;
  private location?: Location;

  constructor(
    private readonly race: Race,
    private readonly entrant: Entrant,
    private readonly command: string[],
    runs: number,
    private readonly locations: Locations,
    private readonly referee: Referee,
  ) {
    this.label = entrant.label ?? entrant.runner;
    this.planned = Math.min(runs, entrant.maxSamples ?? runs);
  }

  get isOut(): boolean {
    return this.failure !== undefined || this.isTooSlow;
  }

  get measurement(): Measurement | undefined {
    return this.failure || this.samples.size === 0 ? undefined : combineRounds(this.samples);
  }

  async getReady(): Promise<void> {
    if (this.process || this.race.cold || this.entrant.skipWarmUp) return;
    const isJvm = this.entrant.runner === "java";
    await this.attempt(async () => {
      let spentMs = 0;
      for (let i = 0; i < (isJvm ? JVM_WARM_UP.turns : 1) && spentMs <= JVM_WARM_UP.ms; i++) {
        // A very slow warm-up stands as the sample, except on the JVM, whose first turn says little.
        const stands = (wallMs: number): boolean => !isJvm && this.samples.size === 0 && wallMs > SLOW_TURN_MS;
        const turn = await this.measure(i === 0 ? 0 : SPARE_TURNS + i, stands);
        if (stands(turn.wallMs)) this.record(0, turn);
        spentMs += turn.wallMs * (this.race.warmQueries ?? 1);
      }
    });
  }

  async takeTurn(round: number): Promise<void> {
    if (this.isOut || this.samples.has(round)) return;
    const isLastPlanned = (wallMs: number): boolean =>
      round === this.planned - 1 || (round < this.planned && wallMs > SLOW_TURN_MS);
    await this.attempt(async () => this.record(round, await this.measure(1 + round, isLastPlanned)));
    if (this.race.cold) await this.rest();
  }

  async rest(): Promise<void> {
    await this.process?.stop();
    this.process = undefined;
  }

  private record(round: number, turn: Measurement): void {
    this.samples.set(round, turn);
    if (turn.wallMs > SLOW_TURN_MS) this.planned = Math.min(this.planned, round + 1);
    this.isTooSlow = turn.wallMs > LAST_TURN_MS;
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.failure = `${this.label} failed: ${(error as Error).message}`;
    }
    if (this.isOut) await this.rest();
  }

  /** Every entrant's nth turn has the same queries. */
  private async measure(nth: number, isChecked: (wallMs: number) => boolean): Promise<Measurement> {
    const { race, entrant } = this;
    const count = race.warmQueries ?? 1;
    this.process ??= await RunnerProcess.start(this.command);
    const parts: Measurement[] = [];
    for (let i = 0; i < count; i++) {
      const common = entrant.query ?? race.query(nth * count + i);
      parts.push(await this.ask(this.process, { ...common, table: entrant.table ?? common.table }, isChecked));
    }
    return combine(parts, (values) => values.reduce((sum, value) => sum + value) / values.length);
  }

  private async ask(
    process: RunnerProcess,
    query: Query,
    isChecked: (wallMs: number) => boolean,
  ): Promise<Measurement> {
    const { race, entrant } = this;
    // The floor measures pages, not transfers, so it always takes the files from the disk.
    if (entrant.runner === "floor") this.location = locate(WAREHOUSE, query.table);
    else if (!this.location || !race.warmQueries) this.location = this.locations.next(query.table);
    const job = { ...query, ...this.location, ...entrant.tuning, cold: race.cold };
    const run = (): ReturnType<RunnerProcess["run"]> => {
      this.locations.takeTraffic();
      return process.run(job);
    };
    const reply = await (entrant.around ? entrant.around(run) : run());
    const traffic = this.locations.takeTraffic();
    // A large checksum is slow and leaves garbage behind, and Java's is a second read, so only one turn has these.
    const isCheap = reply.rows < 10_000 && (entrant.runner !== "java" || race.warmQueries !== undefined);
    const mayPickAnyRows = query.limit !== undefined && !query.highest;
    const wanted = !mayPickAnyRows && (isCheap || isChecked(reply.wallMs));
    const checksum = await process.finish(wanted);
    if (wanted && checksum === undefined && SUMMED.includes(query.kind) && entrant.runner !== "floor") {
      throw new Error("it gave no checksum");
    }
    this.referee.hear(entrant.runner, query, { rows: reply.rows, checksum });
    if (entrant.rows !== undefined) this.referee.hear("the table's generator", query, { rows: entrant.rows });
    const { requests, bytes, ...extras } = reply.extras ?? {};
    if (!traffic || entrant.runner === "floor") return { ...reply, samples: 1, requests, bytes, extras };
    extras.dataRequests = traffic.dataRequests;
    return { ...reply, samples: 1, requests: traffic.requests, bytes: traffic.bytes, extras };
  }
}

/** The medians of samples by round, with the times that ratios are paired from. */
export function combineRounds(samples: Map<number, Measurement>): Measurement {
  const turns = [...samples].map(([round, { wallMs, cpuMs }]) => ({ round, wallMs, cpuMs }));
  return { ...combine([...samples.values()], median), turns };
}

export function combine(samples: Measurement[], summarize: (values: number[]) => number): Measurement {
  const [first] = samples;
  const of = (pick: (sample: Measurement) => number | undefined): number =>
    summarize(samples.map((sample) => pick(sample) ?? 0));
  const optional = (["cpuMs", "peakRssMb", "requests", "bytes"] as const).filter((key) => first[key] !== undefined);
  return {
    version: first.version,
    samples: samples.length,
    rows: of((sample) => sample.rows),
    wallMs: of((sample) => sample.wallMs),
    ...Object.fromEntries(optional.map((key) => [key, of((sample) => sample[key])])),
    extras: Object.fromEntries(Object.keys(first.extras).map((key) => [key, of((sample) => sample.extras[key])])),
  };
}
