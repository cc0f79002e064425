import { resolveSettings, type Settings } from "@paimon-scan/base/settings";
import { type Catalog as Names, parseTableName, withoutBranch } from "@paimon-scan/planner/catalog/catalog";
import { tableLocation } from "@paimon-scan/planner/catalog/warehouse";
import type { Engine } from "../engine/engine.ts";
import { isService } from "../engine/named-table.ts";
import { openByName } from "../engine/open-table.ts";
import { SqlRows } from "../sql/sql-rows.ts";
import type { SqlThreads } from "../sql/threads.ts";
import { checkSettings, invalidArgument, nonEmptyText, OPEN_SETTINGS } from "./arguments.ts";
import { TableImpl } from "./table.ts";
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
    return this.#list(settings, "databases", (names, signal) => names.databases(signal));
  }

  tables(database: string, settings: Abortable = {}): Promise<string[]> {
    return this.#list(settings, "tables", (names, signal) => names.tables(nameOf(database, "database"), signal));
  }

  openTable(name: string, settings: OpenSettings = {}): Promise<TableImpl> {
    const parse = () => parseTableName(nameOf(name, "table"));
    // Only a service's answer would tell where its table is.
    const shown = (): string =>
      isService(this.#options) ? nameOf(name, "table") : tableLocation(this.location, withoutBranch(parse()));
    return tracedOpen("openTable", shown, async () => {
      checkSettings(settings, OPEN_SETTINGS, "openTable()");
      const engine = this.#engine;
      const own = resolveSettings(this.#options, settings.options, "table");
      if (own.catalog.metastore !== this.#options.catalog.metastore) {
        throw invalidArgument("A table cannot name another metastore than its catalog's. Pass that to openCatalog.");
      }
      return new TableImpl(
        await engine.run([settings.signal], (signal) => openByName(engine, this.location, own, parse(), signal)),
      );
    });
  }

  sql(text: string, settings: SqlSettings = {}): SqlRows {
    const scope = { engine: this.#engine, settings: this.#options, warehouse: this.location };
    return new SqlRows(scope, this.#sqlThreads, text, settings);
  }

  #list(
    settings: Abortable,
    kind: "databases" | "tables",
    list: (names: Names, signal: AbortSignal) => Promise<string[]>,
  ): Promise<string[]> {
    return traced({ kind, location: this.location }, async () => {
      checkSettings(settings, ["signal"], `${kind}()`);
      return this.#engine.run([settings.signal], async (signal) =>
        list(await this.#engine.catalogs.open(this.location, this.#options), signal),
      );
    });
  }
}

function nameOf(name: string, kind: string): string {
  return nonEmptyText(name ?? null, `The name of a ${kind}`) as string;
}
