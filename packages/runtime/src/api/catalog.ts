import type { Settings } from "@paimon-scan/base/settings";
import { listDatabases, listTables, tableLocation } from "@paimon-scan/planner/catalog/catalog";
import { describeBackend } from "@paimon-scan/storage/backend";
import type { Store } from "@paimon-scan/storage/store";
import { openedSettings } from "../engine/caller-options.ts";
import type { Engine } from "../engine/engine.ts";
import { SqlRows } from "../sql/sql-rows.ts";
import type { SqlThreads } from "../sql/threads.ts";
import { checkSettings, nonEmptyText, OPEN_SETTINGS } from "./arguments.ts";
import { openTableAt, type TableImpl } from "./table.ts";
import { traced, tracedOpen } from "./tracing.ts";
import type { Abortable, Catalog, OpenSettings, SqlSettings } from "./types.ts";

export class CatalogImpl implements Catalog {
  readonly #engine: Engine;
  readonly #options: Settings;
  readonly #sqlThreads: SqlThreads;

  constructor(
    readonly location: string,
    engine: Engine,
    options: Settings,
    sqlThreads: SqlThreads,
  ) {
    this.#engine = engine;
    this.#options = options;
    this.#sqlThreads = sqlThreads;
  }

  databases(settings: Abortable = {}): Promise<string[]> {
    return this.#list(settings, "databases", (store) => listDatabases(store, this.location));
  }

  tables(database: string, settings: Abortable = {}): Promise<string[]> {
    return this.#list(settings, "tables", (store) => listTables(store, this.location, nameOf(database, "database")));
  }

  openTable(name: string, settings: OpenSettings = {}): Promise<TableImpl> {
    const locate = (): string => tableLocation(this.location, nameOf(name, "table"));
    return tracedOpen("openTable", locate, async (location) => {
      checkSettings(settings, OPEN_SETTINGS, "openTable()");
      return openTableAt(location, this.#engine, openedSettings(this.#options, settings.options), settings.signal);
    });
  }

  sql(text: string, settings: SqlSettings = {}): SqlRows {
    const scope = { engine: this.#engine, settings: this.#options, warehouse: this.location };
    return new SqlRows(scope, this.#sqlThreads, text, settings);
  }

  #list(
    settings: Abortable,
    kind: "databases" | "tables",
    list: (store: Store) => Promise<string[]>,
  ): Promise<string[]> {
    return traced({ kind, location: this.location }, async () => {
      checkSettings(settings, ["signal"], `${kind}()`);
      const context = this.#engine.plannerContext(describeBackend(this.#options.store));
      return this.#engine.run([settings.signal], (signal) => context.query(signal, () => list(context.store)));
    });
  }
}

function nameOf(name: string, kind: string): string {
  return nonEmptyText(name ?? null, `The name of a ${kind}`) as string;
}
