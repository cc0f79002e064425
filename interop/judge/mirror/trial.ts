import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Commit, FollowSettings, Runtime, Scan, Table } from "../../../packages/runtime/src/api/types.ts";
import { canonicalRows } from "../../../test/support/expected-arrow.ts";
import { BrokenContract, checkMovedKeys, type Mirror } from "../../../test/support/mirror.ts";
import { Random } from "../../data/random.ts";
import { differenceOf } from "../compare.ts";
import type { Subject } from "../trial.ts";
import { FALLBACK_OPTION, type State, Timeline } from "./timeline.ts";
import { type Filtering, View } from "./view.ts";

export interface MirrorVerdict {
  differences: string[];
  /** `judged` and each reason of `State.unjudged` count a commit once. The others count what was tried. */
  counts: Record<string, number>;
}

export interface Effort {
  /** One mirror for each. */
  filterings: Filtering[];
  /** Every commit is always judged. This share of the first loads and diffs is tried too. */
  share: number;
}

/** Where a follower starts or resumes. */
type Start = Pick<FollowSettings, "from" | "checkpoint">;

/** Keeps mirrors of one table by its diffs, and compares them with Java's rows after each commit. */
export class MirrorTrial {
  private readonly verdict: MirrorVerdict = { differences: [], counts: {} };
  private readonly random: Random;
  private readonly timeline: Timeline;
  /** What is being tried, for the report of a difference. */
  private doing = "";

  constructor(
    private readonly runtime: Runtime,
    private readonly subject: Subject,
    private readonly effort: Effort = { filterings: ["none", "keys", "values", "values"], share: 1 },
  ) {
    this.random = new Random(subject.seed + 2_000_000);
    this.timeline = new Timeline(subject);
  }

  async run(): Promise<MirrorVerdict> {
    const { timeline, subject, random } = this;
    const runs = this.runsOfStates();
    if (runs.length === 0) return this.verdict;
    const table = await this.runtime.openTable(subject.path, { options: subject.options });
    for (const [i, filtering] of this.effort.filterings.entries()) {
      const view = new View(timeline, subject, random, filtering, i > 0 && random.chance(0.5));
      for (const states of runs) await this.check(view, () => this.follow(table, view, states));
      if (random.chance(this.effort.share)) await this.check(view, () => this.diff(table, view));
      // If the whole table's mirror differs, the others would only repeat it.
      if (this.verdict.differences.length > 0) return this.verdict;
    }
    if (FALLBACK_OPTION in timeline.schema.options) await this.check(undefined, () => this.checkRefusal(table));
    await this.check(undefined, () => this.checkReleasedModes(table));
    return this.verdict;
  }

  /** Stretches of snapshots that can be followed: each starts at a known state, and has none that is ill defined. */
  private runsOfStates(): State[][] {
    const runs: State[][] = [];
    let run: State[] | undefined;
    for (const state of this.timeline.snapshots) {
      if (state.id > 0) this.count(state.unjudged ?? "judged");
      if (state.unjudged && state.unjudged !== "notRecorded") run = undefined;
      else if (run) run.push(state);
      else if (state.rows) {
        run = [state];
        runs.push(run);
      }
    }
    return runs;
  }

  private async follow(table: Table, view: View, states: State[]): Promise<void> {
    const { random, timeline } = this;
    const { share } = this.effort;
    const [first] = states;
    // A first load from an empty table has nothing to show, so most start one commit later.
    const loadsLater = first.id === 0 && states[1]?.rows && random.chance(0.6 * share);
    const loads = first.id > 0 || loadsLater || random.chance(0.3 * share);
    const rest = states.slice(loadsLater ? 1 : 0);
    const mirror = view.mirrorOf([]);
    const start = loads ? await this.load(table, view, mirror, rest[0]) : { from: 0 };
    await this.followOn(table, view, mirror, start, rest);

    const known = states.filter(({ id, rows }) => id > 0 && rows);
    const later = random.pick(known.slice(1));
    if (later && random.chance(0.5 * share)) {
      const fresh = view.mirrorOf([]);
      const from = states.indexOf(later);
      await this.followOn(table, view, fresh, await this.load(table, view, fresh, later), states.slice(from, from + 2));
    }
    const expired = random.pick(timeline.tags.filter(({ id, rows }) => rows && id < timeline.snapshots[0].id));
    if (expired && states.at(-1) === timeline.snapshots.at(-1)) await this.catchUp(table, view, expired);
  }

  /** Starts while `state` is the table's latest. Any part after the first may be asked of the table as it is today. */
  private async load(today: Table, view: View, mirror: Mirror, state: State): Promise<Start> {
    const { random } = this;
    const size = state.rows?.length ?? 0;
    const partRows = random.chance(0.7) ? Math.ceil((size + 1) / random.pick([2, 3, 6])) : undefined;
    const folder = this.timeline.showAt(state);
    this.doing = `first load of snapshot ${state.id}, partRows ${partRows}`;
    try {
      const then = await this.runtime.openTable(folder, { options: this.subject.options });
      const settings = { ...view.settings, mode: "diff", wait: false, partRows } as const;
      let commits = then.follow(settings)[Symbol.asyncIterator]();
      for (let parts = 1; ; parts++) {
        const part: Commit | undefined = (await commits.next()).value;
        if (!part?.initial || (part.snapshotId ?? 0) !== state.id) throw unexpected(part);
        if (part.partial && !partRows) throw new BrokenContract("the first rows came in parts");
        mirror.load(await view.read(part));
        const { checkpoint } = part;
        if (part.partial && random.chance(0.5)) continue;
        await commits.return?.();
        if (!part.partial) {
          view.compare(mirror, state);
          this.count(parts > 1 ? "partedLoads" : "wholeLoads");
          return { checkpoint };
        }
        commits = (random.chance(0.5) ? today : then).follow({ ...settings, checkpoint })[Symbol.asyncIterator]();
      }
    } finally {
      rmSync(folder, { recursive: true });
    }
  }

  /** The mirror holds the first of `states`. */
  private async followOn(table: Table, view: View, mirror: Mirror, start: Start, states: State[]): Promise<void> {
    const follow = (at: Start): AsyncIterator<Commit> =>
      table.follow({ ...view.settings, ...at, mode: "diff", wait: false })[Symbol.asyncIterator]();
    let commits = follow(start);
    for (const [i, state] of states.slice(1).entries()) {
      this.doing = `commit ${state.id} (${state.commitKind})`;
      const { value: commit } = await commits.next();
      if (commit?.snapshotId !== state.id || commit.initial) throw unexpected(commit);
      const changes = await view.read(commit);
      const needless = mirror.apply(changes);
      view.compare(mirror, state);
      this.checkSize(states[i], state, changes.length, needless);
      if (state.rows) this.count("commitsCompared");
      if (this.random.chance(0.7)) continue;
      await commits.return?.();
      commits = follow({ checkpoint: commit.checkpoint });
      this.count("resumes");
    }
    const isLatest = states.at(-1) === this.timeline.snapshots.at(-1);
    if (isLatest && !(await commits.next()).done) throw new BrokenContract("a commit follows the last");
    await commits.return?.();
  }

  /** A diff may repeat what a commit wrote or removed, but no more. */
  private checkSize(before: State, after: State, rows: number, needless: number): void {
    const { options, commitKind } = after;
    const isKeyed = this.timeline.key.length > 0;
    // Under other options the same files may hold other rows.
    if (isKeyed && !isDeepStrictEqual(before.options, options)) return;
    const appended = commitKind === "APPEND" && isKeyed ? after.deltaRecordCount : undefined;
    const touched = this.subject.recordsTouched?.[after.id] ?? appended ?? Infinity;
    if (needless > touched) {
      throw new BrokenContract(`${needless} rows change nothing, and the commit touched ${touched} records`);
    }
    const showsHiddenRecords =
      isKeyed &&
      (options["deletion-vectors.enabled"] === "true" ||
        options["merge-engine"] === "first-row" ||
        options.bucket === "-2");
    if (commitKind !== "COMPACT" || showsHiddenRecords || this.timeline.hidesChanges) return;
    if (rows === 0 || !before.rows || !after.rows) return;
    if (!differenceOf(before.rows, after.rows)) throw new BrokenContract(`${rows} rows, though no row changed`);
  }

  /** From a tag whose snapshot has expired, to the latest in one step. */
  private async catchUp(table: Table, view: View, tagged: State): Promise<void> {
    const byName = this.random.chance(0.5);
    const mirror = view.mirrorOf(byName ? (tagged.rows ?? []) : []);
    const start = byName ? { from: tagged.tag } : await this.load(table, view, mirror, tagged);
    this.doing = `catching up from the ${byName ? "name" : "checkpoint"} of the tag ${tagged.tag}`;
    const { snapshots } = this.timeline;
    let reached: State | undefined;
    for await (const commit of table.follow({ ...view.settings, ...start, mode: "diff", wait: false })) {
      reached = snapshots.find(({ id }) => id === commit.snapshotId);
      if (!reached || commit.initial) throw unexpected(commit);
      mirror.apply(await view.read(commit));
      view.compare(mirror, reached);
      // Only a tag that directly precedes the earliest snapshot has missed none.
      if (reached.id === tagged.id + 1) break;
      if (reached !== snapshots.at(-1)) throw new BrokenContract(`the step ends at snapshot ${reached.id}`);
    }
    if (!reached) throw unexpected(undefined);
    this.count("catchUps");
  }

  private async diff(table: Table, view: View): Promise<void> {
    const { snapshots, tags } = this.timeline;
    const known = [...snapshots, ...tags].filter(({ rows }) => rows);
    const [earlier, later] = this.random.sample(known, 2).sort((a, b) => a.id - b.id);
    if (!later) return;
    const range = { from: earlier.tag ?? earlier.id, to: later.tag ?? later.id };
    this.doing = `changes ${JSON.stringify(range)}`;
    const mirror = view.mirrorOf(earlier.rows ?? []);
    mirror.apply(await view.read(table.changes({ ...view.settings, ...range, mode: "diff" })));
    view.compare(mirror, later);
    this.count("diffs");
  }

  private async checkRefusal(table: Table): Promise<void> {
    this.doing = "following a table with a fallback branch";
    const commits = table.follow({ mode: "diff", wait: false })[Symbol.asyncIterator]();
    const refusal = await commits.next().catch((error: Error) => error);
    if (refusal instanceof Error && refusal.message.includes(FALLBACK_OPTION)) return;
    throw refusal instanceof Error ? refusal : new BrokenContract("it was not refused");
  }

  /** The order of a moved key's records in the modes `auto`, `delta` and `changelog`. */
  private async checkReleasedModes(table: Table): Promise<void> {
    const { primaryKeys, partitionKeys } = this.timeline.schema;
    const outside = partitionKeys.filter((name) => !primaryKeys.includes(name));
    if (primaryKeys.length === 0 || outside.length === 0) return;
    const columns = [...primaryKeys, ...outside];
    const [key, partition] = [primaryKeys, outside].map((names) => names.map((name) => columns.indexOf(name)));
    const judge = async (what: string, scan: Scan): Promise<void> => {
      this.doing = what;
      this.count("movedKeys", checkMovedKeys(await canonicalRows(scan), key, partition));
    };
    const [first, ...commits] = this.timeline.snapshots;
    for await (const commit of table.follow({ columns, from: first.id, wait: false })) {
      await judge(`commit ${commit.snapshotId} in the mode auto`, commit);
    }
    for (const { id, options } of commits) {
      const hasChangelog = (options["changelog-producer"] ?? "none") !== "none";
      for (const mode of hasChangelog ? (["delta", "changelog"] as const) : (["delta"] as const)) {
        await judge(`the ${mode} of commit ${id}`, table.changes({ columns, from: id - 1, to: id, mode }));
      }
    }
  }

  private async check(view: View | undefined, attempt: () => Promise<void>): Promise<void> {
    try {
      await attempt();
    } catch (caught) {
      const { code, message, stack, cause } = caught as Error & { code?: string };
      const fault = caught instanceof BrokenContract ? message : code ? `${code}: ${message}` : stack;
      const what = `mirror ${JSON.stringify(view?.settings ?? {})}, ${this.doing}`;
      this.verdict.differences.push(`${what}\n    ${fault}${cause ? ` (${cause})` : ""}`);
    }
  }

  private count(name: string, more = 1): void {
    this.verdict.counts[name] = (this.verdict.counts[name] ?? 0) + more;
  }
}

function unexpected(commit: Commit | undefined): BrokenContract {
  if (!commit) return new BrokenContract("got no commit");
  return new BrokenContract(`got the ${commit.initial ? "first rows" : "changes"} of snapshot ${commit.snapshotId}`);
}
