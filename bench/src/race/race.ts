import { WAREHOUSE } from "../paths.ts";
import type { Query, Tuning } from "../protocol.ts";
import { type Measurement, median, type Outcome } from "../results.ts";
import { type Product, RUNNERS, type RunnerName } from "../setup/runners.ts";
import { ensureTable } from "../setup/tables.ts";
import { type Location, type Locations, localLocations, locate, remoteLocations } from "./locations.ts";
import { Referee } from "./referee.ts";
import { RunnerProcess } from "./runner-process.ts";

const SINGLE_SAMPLE_ABOVE_MS = 10_000;
/** The JVM warms up for this long, or for this many turns if that comes first. */
const JVM_WARM_UP = { ms: 2_000, turns: 10 };

export interface Settings {
  runs: number;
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
  /** A slow entrant takes fewer samples. */
  maxSamples?: number;
  skipWarmUp?: boolean;
  /** Read this table instead. */
  table?: string;
  /** Answer this instead. */
  query?: Query;
  tuning?: Tuning;
  /** The right row count, where no peer runs to confirm it. */
  rows?: number;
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
  try {
    while (lanes.some((lane) => !lane.done)) {
      for (const lane of lanes) if (!lane.done) await lane.takeTurn();
    }
  } finally {
    locations.close();
  }
  return {
    measurements: Object.fromEntries(
      lanes.filter((lane) => !lane.failure).map((lane) => [lane.label, combine(lane.samples, median)]),
    ),
    problems: [...lanes.flatMap((lane) => lane.failure ?? []), ...referee.settle()],
  };
}

/** One entrant's part in a race. */
class Lane {
  readonly label: string;
  readonly samples: Measurement[] = [];
  failure?: string;
  private wanted: number;
  private warmUpsLeft: number;
  private warmUpMs = 0;
  private asked = 0;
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
    this.wanted = Math.min(runs, entrant.maxSamples ?? runs);
    const warmUps = entrant.runner === "java" ? JVM_WARM_UP.turns : 1;
    this.warmUpsLeft = race.cold || entrant.skipWarmUp ? 0 : warmUps;
  }

  get done(): boolean {
    return this.failure !== undefined || this.samples.length >= this.wanted;
  }

  async takeTurn(): Promise<void> {
    try {
      this.process ??= await RunnerProcess.start(this.command);
      const parts: Measurement[] = [];
      for (let i = 0; i < (this.race.warmQueries ?? 1); i++) parts.push(await this.ask(this.process));
      this.record(parts);
    } catch (error) {
      this.failure = `${this.label} failed: ${(error as Error).message}`;
    }
    if (this.done || this.race.cold) {
      await this.process?.stop();
      this.process = undefined;
    }
  }

  private record(parts: Measurement[]): void {
    const turn = combine(parts, (values) => values.reduce((sum, value) => sum + value) / values.length);
    if (this.warmUpsLeft === 0 || this.isOnlySample(turn.wallMs)) {
      this.samples.push(turn);
      if (turn.wallMs > SINGLE_SAMPLE_ABOVE_MS) this.wanted = 1;
    } else {
      this.warmUpMs += turn.wallMs * parts.length;
      this.warmUpsLeft = this.warmUpMs > JVM_WARM_UP.ms ? 0 : this.warmUpsLeft - 1;
    }
  }

  /** A very slow warm-up stands as the sample, except on the JVM, whose first turn says little. */
  private isOnlySample(wallMs: number): boolean {
    return wallMs > SINGLE_SAMPLE_ABOVE_MS && (this.warmUpsLeft === 0 || this.entrant.runner !== "java");
  }

  private async ask(process: RunnerProcess): Promise<Measurement> {
    const { race, entrant } = this;
    const common = entrant.query ?? race.query(this.asked++);
    const query = { ...common, table: entrant.table ?? common.table };
    // The floor measures pages, not transfers, so it always takes the files from the disk.
    if (entrant.runner === "floor") this.location = locate(WAREHOUSE, query.table);
    else if (!this.location || !race.warmQueries) this.location = this.locations.next(query.table);
    this.locations.takeTraffic();
    const reply = await process.run({ ...query, ...this.location, ...entrant.tuning, cold: race.cold });
    const traffic = this.locations.takeTraffic();
    // A large checksum is slow and leaves garbage behind, so it waits for the last turn.
    const isLast =
      (this.warmUpsLeft === 0 && this.samples.length === this.wanted - 1) || this.isOnlySample(reply.wallMs);
    const mayPickAnyRows = query.limit !== undefined && !query.highest;
    const checksum = await process.finish(!mayPickAnyRows && (isLast || reply.rows < 10_000));
    this.referee.hear(entrant.runner, query, { rows: reply.rows, checksum });
    if (entrant.rows !== undefined) this.referee.hear("the table's generator", query, { rows: entrant.rows });
    const { requests, bytes, ...extras } = reply.extras ?? {};
    if (!traffic || entrant.runner === "floor") return { ...reply, samples: 1, requests, bytes, extras };
    extras.dataRequests = traffic.dataRequests;
    return { ...reply, samples: 1, requests: traffic.requests, bytes: traffic.bytes, extras };
  }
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
