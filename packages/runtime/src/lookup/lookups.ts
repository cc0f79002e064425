import { UNWANTED } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";
import type { Key } from "@paimon-scan/planner/keys/sections";
import type { LookupState } from "@paimon-scan/planner/lookup-state";
import { pause } from "@paimon-scan/planner/pacing";
import type { StateSelector } from "@paimon-scan/planner/plan";
import type { Batch } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { sliceBatch } from "@paimon-scan/reader/column/take";
import { LRUCache } from "lru-cache";
import { checkSettings, OPEN_SETTINGS, STATE_SETTINGS, stateSelector } from "../api/arguments.ts";
import { columnNames, queryBinder } from "../api/query.ts";
import type { GetSettings } from "../api/types.ts";
import type { OpenedTable } from "../changes/read-changes.ts";
import { scanSettings } from "../engine/caller-options.ts";
import { type Result, resultAtHand } from "../sinks/sink.ts";
import { type GivenKey, keyReader } from "./given-key.ts";
import { HeldRows, NOT_HELD } from "./held-rows.ts";
import { KeyReads, type ScanListener } from "./key-reads.ts";
import { type Answers, Lookup } from "./lookup.ts";
import { type Miss, MissReader } from "./misses.ts";

const GET_SETTINGS = [...OPEN_SETTINGS, ...STATE_SETTINGS, "columns"];
/** For one selector. With fewer, a lookup on a remote store would often wait for a check that it cannot use. */
const MAX_CHECKS = 4;
/** Further lookups that miss wait their turn, so that a burst is answered in order, and mostly from what its start loaded. */
const MAX_READING = 128;
/** Of selectors, and of choices of columns. */
const MAX_REMEMBERED = 64;
const KEYS_PER_STEP = 256;

/** The lookups that have the same selector and options, and so can share a check for a new commit. */
interface Line {
  table: OpenedTable;
  selector: StateSelector;
  /** They came after the last check began. */
  gathered: Lookup[];
  checks: number;
  isDue: boolean;
  last: { state: LookupState; views: LRUCache<string, View> } | undefined;
}

/** One state, with one choice of columns. */
interface View {
  /** Absent for a key that its columns' types cannot hold. */
  keyOf(given: GivenKey): Key | undefined;
  reads: KeyReads;
  held: HeldRows | undefined;
}

interface Waiting {
  lookup: Lookup;
  view: View;
  misses: Miss[];
}

/** A table's lookups by primary key: gathered, checked for a new commit together, and answered from the cache or read. */
export class Lookups {
  private readonly lines = new LRUCache<string, Line>({ max: MAX_REMEMBERED });
  /** In the order asked. */
  private readonly waiting = new Set<Waiting>();
  private reading = 0;
  private isReadDue = false;

  constructor(private readonly table: OpenedTable) {}

  find(keys: readonly GivenKey[], settings: GetSettings): Promise<Answers> {
    const line = this.lineOf(settings);
    const columns = columnNames(settings.columns);
    throwIfAborted(settings.signal);
    return new Promise((resolve, reject) => {
      line.gathered.push(new Lookup(keys, columns, settings.signal, resolve, reject));
      this.checkSoon(line);
    });
  }

  /** For a process that asks once: the rows that are found, in the order of the keys, with nothing gathered or kept. */
  async readOnce(keys: readonly GivenKey[], settings: GetSettings, onScan: ScanListener): Promise<Result> {
    const { table, selector } = this.lineOf(settings);
    const bind = queryBinder({ columns: settings.columns });
    const state = await table.engine.run([settings.signal], (signal) => stateOf(table, selector, undefined, signal));
    const possible = keys.map(keyReader(state.key)).filter((key) => key !== undefined);
    const reads = new KeyReads(table, state, state.columns(bind), onScan);
    const rows: Batch[] = [];
    await reads.rowsOf(possible, settings.signal, (position, { rowCount, columns }, row) => {
      rows[position] = sliceBatch({ rowCount, columns: columns.slice(0, reads.columns.length) }, row, row + 1);
    });
    return resultAtHand(reads.columns, rows.length === 0 ? [] : [concatBatches(rows.flat())]);
  }

  private lineOf(settings: GetSettings): Line {
    checkSettings(settings, GET_SETTINGS, "get()");
    const { snapshot, tag, asOf, branch, options: given } = settings;
    const selector = stateSelector(settings);
    const options = scanSettings(this.table.options, given);
    const isPlain = (snapshot ?? tag ?? asOf ?? branch ?? given) === undefined;
    const id = isPlain ? "" : JSON.stringify([selector, Object.entries(given ?? {}).map((entry) => entry.map(textOf))]);
    let line = this.lines.get(id);
    if (!line) {
      line = { table: { ...this.table, options }, selector, gathered: [], checks: 0, isDue: false, last: undefined };
      this.lines.set(id, line);
    }
    return line;
  }

  /** A check that is under way may have looked before the latest commit, so no newcomer can join it. */
  private checkSoon(line: Line): void {
    if (line.isDue || line.checks === MAX_CHECKS || line.gathered.length === 0) return;
    line.isDue = true;
    setImmediate(() => {
      line.isDue = false;
      void this.check(line, line.gathered.splice(0));
    });
  }

  private async check(line: Line, lookups: Lookup[]): Promise<void> {
    const { table, selector } = line;
    line.checks++;
    const state = await this.together(lookups, (signal) => stateOf(table, selector, line.last?.state, signal));
    line.checks--;
    this.checkSoon(line);
    if (!state) return;
    const last =
      line.last?.state === state ? line.last : { state, views: new LRUCache<string, View>({ max: MAX_REMEMBERED }) };
    line.last = last;
    let steps = 0;
    for (const lookup of lookups) {
      try {
        const view = this.viewOf(table, last, lookup.columns);
        const misses: Miss[] = [];
        for (let position = 0; position < lookup.keys.length && !lookup.isSettled; position++) {
          const key = view.keyOf(lookup.keys[position]);
          const row = key && (view.held ? view.held.find(key) : NOT_HELD);
          if (row === NOT_HELD) misses.push({ lookup, position, key: key as Key });
          else lookup.answer(position, row);
          if (++steps % KEYS_PER_STEP === 0) await pause();
        }
        table.engine.lookupCache.count(lookup.keys.length - misses.length, 0);
        lookup.endIfAnswered();
        if (!lookup.isSettled) this.waiting.add({ lookup, view, misses });
      } catch (error) {
        lookup.fail(error);
      }
    }
    this.read();
  }

  private viewOf(table: OpenedTable, { state, views }: NonNullable<Line["last"]>, columns: string[] | undefined): View {
    const id = columns ? JSON.stringify(columns) : "";
    let view = views.get(id);
    if (!view) {
      const { lookupCache } = table.engine;
      const keyOf = keyReader(state.key);
      const reads = new KeyReads(table, state, state.columns(queryBinder({ columns })));
      const keeps = state.rules !== undefined && lookupCache.limitBytes > 0;
      view = { keyOf, reads, held: keeps ? new HeldRows(lookupCache, reads) : undefined };
      views.set(id, view);
    }
    return view;
  }

  /** Starts on as many of the waiting lookups as there is room for. */
  private read(): void {
    const byView = new Map<View, Waiting[]>();
    for (const next of this.waiting) {
      if (this.reading === MAX_READING) break;
      this.waiting.delete(next);
      if (next.lookup.isSettled) continue;
      this.reading++;
      byView.get(next.view)?.push(next) ?? byView.set(next.view, [next]);
    }
    for (const [{ reads, held }, party] of byView) {
      const misses: Miss[] = [];
      for (const one of party) for (const miss of one.misses) misses.push(miss);
      void this.together(
        party.map(({ lookup }) => lookup),
        (signal) => new MissReader(this.table.engine.lookupCache, reads, held, signal).answer(misses),
        () => this.makeRoom(),
      );
    }
  }

  private makeRoom(): void {
    this.reading--;
    if (this.isReadDue || this.waiting.size === 0) return;
    this.isReadDue = true;
    setImmediate(() => {
      this.isReadDue = false;
      this.read();
    });
  }

  /** Runs work that belongs to none of its lookups. It ends early if none is left that wants it, and its failure is theirs. */
  private async together<T>(
    lookups: readonly Lookup[],
    work: (signal: AbortSignal) => Promise<T>,
    onEachSettled?: () => void,
  ): Promise<T | undefined> {
    const open = lookups.filter((lookup) => !lookup.isSettled);
    const controller = new AbortController();
    let left = open.length;
    let isUnwanted = false;
    const onSettled = (hasFailed: boolean): void => {
      isUnwanted ||= hasFailed;
      if (--left === 0 && isUnwanted) controller.abort(UNWANTED);
      onEachSettled?.();
    };
    for (const lookup of open) lookup.onSettled = onSettled;
    try {
      return left === 0 ? undefined : await this.table.engine.run([controller.signal], work);
    } catch (error) {
      for (const lookup of open) lookup.fail(error);
      return undefined;
    }
  }
}

function stateOf(
  { planner, context, options }: OpenedTable,
  selector: StateSelector,
  known: LookupState | undefined,
  signal: AbortSignal,
): Promise<LookupState> {
  return context.query(signal, () => planner.lookupState(selector, options.reading, known));
}

function textOf(value: unknown): string | null {
  return value === undefined ? null : String(value);
}
