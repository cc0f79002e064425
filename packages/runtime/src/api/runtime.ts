import { availableParallelism } from "node:os";
import { DEFAULT_SETTINGS, resolveSettings, type Settings } from "@paimon-scan/base/settings";
import { plannerCacheStats } from "@paimon-scan/planner/context";
import { normalizeLocation, secretUrlOf } from "@paimon-scan/storage/paths";
import { openedSettings } from "../engine/caller-options.ts";
import { Engine } from "../engine/engine.ts";
import { warehouseOf } from "../engine/named-table.ts";
import { openByPath } from "../engine/open-table.ts";
import { scanOfSplit } from "../splits/read-split.ts";
import { SqlRows } from "../sql/sql-rows.ts";
import { SqlThreads } from "../sql/threads.ts";
import { checkSettings, invalidArgument, locationText, OPEN_SETTINGS, wholeNumber } from "./arguments.ts";
import { CatalogImpl } from "./catalog.ts";
import { DataFileImpl, describeAt } from "./data-file.ts";
import type { ScanImpl } from "./scan.ts";
import { TableImpl } from "./table.ts";
import { tracedOpen } from "./tracing.ts";
import type { OpenSettings, Runtime, RuntimeSettings, RuntimeStats, ScanSplit, SqlSettings } from "./types.ts";

const MAX_DEFAULT_WORKERS = 16;
const MAX_WORKERS = 256;

export class RuntimeImpl implements Runtime {
  readonly #engine: Engine;
  readonly #settings: Settings;
  readonly #sqlThreads = new SqlThreads();
  #closing: Promise<void> | undefined;

  /** Only the command passes more than `settings`. */
  constructor(settings: RuntimeSettings, isCommand = false, above = DEFAULT_SETTINGS) {
    checkSettings(settings, ["workers", "options", "stores", "cache"], "createRuntime()");
    const workers =
      wholeNumber(settings.workers, "workers", 1) ?? Math.min(availableParallelism(), MAX_DEFAULT_WORKERS);
    if (workers > MAX_WORKERS) throw invalidArgument(`workers must be at most ${MAX_WORKERS}, not ${workers}.`);
    this.#settings = resolveSettings(above, settings.options, "runtime");
    const { memory } = this.#settings;
    this.#engine = new Engine({ workers, isCommand, memory, stores: settings.stores ?? {}, cache: settings.cache });
  }

  /** Not public. */
  get engine(): Engine {
    return this.#engine;
  }

  openTable(location: string | URL, settings: OpenSettings = {}): Promise<TableImpl> {
    const locate = (): string => normalizeLocation(locationText(location));
    return tracedOpen("openTable", locate, async (path) => {
      checkSettings(settings, OPEN_SETTINGS, "openTable()");
      const options = openedSettings(this.#settings, settings.options);
      const engine = this.#engine;
      return new TableImpl(await engine.run([settings.signal], (signal) => openByPath(engine, path, options, signal)));
    });
  }

  openCatalog(warehouse: string | URL, settings: Pick<OpenSettings, "options"> = {}): CatalogImpl {
    checkSettings(settings, ["options"], "openCatalog()");
    const options = resolveSettings(this.#settings, settings.options, "table");
    return new CatalogImpl(warehouseOf(locationText(warehouse), options), this.#engine, options, this.#sqlThreads);
  }

  /** Not public: a query that may name any table or file by its path. */
  sqlWithPaths(
    text: string,
    warehouse: string | undefined,
    isFile: (path: string) => boolean,
    { limit, ...settings }: SqlSettings & { limit: number | undefined },
  ): SqlRows {
    const location = warehouse === undefined ? undefined : warehouseOf(warehouse, this.#settings);
    const scope = { engine: this.#engine, settings: this.#settings, warehouse: location, isFile };
    return new SqlRows(scope, this.#sqlThreads, text, settings, limit);
  }

  openFile(location: string | URL, settings: OpenSettings = {}): Promise<DataFileImpl> {
    const locate = (): string => normalizeLocation(locationText(location));
    return tracedOpen("openFile", locate, async (path) => {
      checkSettings(settings, OPEN_SETTINGS, "openFile()");
      const options = openedSettings(this.#settings, settings.options, secretUrlOf(locationText(location)));
      const opened = await this.#engine.run([settings.signal], (signal) =>
        describeAt(path, this.#engine, options, signal),
      );
      return new DataFileImpl(this.#engine, opened, options);
    });
  }

  readSplit(split: ScanSplit | string, settings: OpenSettings = {}): ScanImpl {
    checkSettings(settings, OPEN_SETTINGS, "readSplit()");
    return scanOfSplit(
      this.#engine,
      split,
      resolveSettings(this.#settings, settings.options, "table"),
      settings.signal,
    );
  }

  stats(): RuntimeStats {
    const { pool, actor, lookupCache, caches } = this.#engine;
    const { heldBytes, tasks, waiting } = pool.queue.stats();
    const { bytes, ...lookups } = lookupCache.stats();
    return {
      workers: pool.threadCount,
      zstd: pool.zstd,
      work: { heldBytes, limitBytes: this.#settings.memory.workBytes, tasks, waiting },
      caches: {
        lookups: { heldBytes: bytes, ...lookups },
        ...plannerCacheStats(caches),
        readAhead: actor.usage(),
      },
    };
  }

  close(): Promise<void> {
    this.#closing ??= Promise.all([this.#engine.close(), this.#engine.waitFor(this.#sqlThreads.close())]).then(
      () => {},
    );
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
