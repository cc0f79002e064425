import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import type { RowShape } from "@paimon-scan/planner/describe/describe";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import { scanSettings } from "../engine/caller-options.ts";
import { fileWorkload } from "../engine/cut-tasks.ts";
import type { Engine } from "../engine/engine.ts";
import type { Calls, ReadSettings } from "../pool/protocol.ts";
import { storeFileSplits } from "../splits/stored-split.ts";
import { ANSWER_SETTINGS, checkSettings, QUERY_SETTINGS } from "./arguments.ts";
import { columnInfo, parseQuery } from "./query.ts";
import { type Planned, ScanImpl } from "./scan.ts";
import { traced } from "./tracing.ts";
import type { Abortable, DataFile, FileScanSettings, SplitFile, TableDescription, TableSchema } from "./types.ts";

type Description = Calls["describe"]["output"];

export function describeAt(
  path: string,
  engine: Engine,
  settings: ReadSettings,
  signal: AbortSignal,
): Promise<Description> {
  return engine.stores.lend(signal, (ticket) => engine.pool.call("describe", { path, settings, ticket }));
}

export class DataFileImpl implements DataFile {
  readonly location: string;
  readonly schema: TableSchema;
  readonly #engine: Engine;
  readonly #opened: Description;
  readonly #options: ReadSettings;

  constructor(engine: Engine, opened: Description, options: ReadSettings) {
    this.location = opened.file.path;
    this.schema = { columns: opened.summary.fields.map(columnInfo), partitionKeys: [], primaryKeys: [] };
    this.#engine = engine;
    this.#opened = opened;
    this.#options = options;
  }

  scan(settings: FileScanSettings = {}): ScanImpl {
    return this.#scan(settings, (options, signal) => describeAt(this.location, this.#engine, options, signal));
  }

  describe(settings: Abortable = {}): Promise<TableDescription> {
    return traced({ kind: "describe", location: this.location }, async () => {
      checkSettings(settings, ["signal"], "A single file's describe()");
      const { file, summary } = await this.#engine.run([settings.signal], (signal) =>
        describeAt(this.location, this.#engine, this.#options, signal),
      );
      const { fileDescription } = await import("./describe.ts");
      return fileDescription(this.location, summary.fields, file.size, summary.rowCount);
    });
  }

  /** Not public. */
  async rowShape(): Promise<RowShape> {
    return { fields: this.#opened.summary.fields, partitionKeys: [], primaryKeys: [] };
  }

  /** Not public. For a scan that follows the opening at once, and so need not read the footer again. */
  scanAsOpened(settings: Omit<FileScanSettings, "options">): ScanImpl {
    return this.#scan(settings, async () => this.#opened);
  }

  #scan(
    settings: FileScanSettings,
    describe: (options: ReadSettings, signal: AbortSignal) => Promise<Description>,
  ): ScanImpl {
    checkSettings(settings, [...QUERY_SETTINGS, ...ANSWER_SETTINGS], "A single file's scan()");
    const options = scanSettings(this.#options, settings.options);
    const { bind, limit } = parseQuery(settings, options.reading.timeZone);
    const plan = async (_: unknown, signal: AbortSignal): Promise<Planned> => {
      const { file, summary } = await describe(options, signal);
      const { fields, rowCount } = summary;
      const bound = bind(fields, [], signal);
      const query = { ...bound, predicate: await bound.predicate, limit };
      const exactCount = (): number | undefined => (query.predicate.op === "true" ? rowCount : undefined);
      return { ...plannedFile(this.#engine, { ...file, rowCount }, query), exactCount };
    };
    return new ScanImpl(this.#engine, {
      location: this.location,
      source: "file",
      options,
      signal: settings.signal,
      plan,
      mayChange: true,
    });
  }
}

/** `file` may be from a split of any age, so its row count is not taken for the answer to a count. */
export function plannedFile(engine: Engine, file: SplitFile, query: Query): Planned {
  const { path, size, rowCount } = file;
  return {
    plan: { snapshotId: null, query, layouts: [], splits: [], stages: [], indexes: [] },
    splits: () => storeFileSplits({ location: path, snapshotId: null, query }, file),
    files: () => [[file]],
    workload: (asked, subset) =>
      fileWorkload({ path, size, ...(subset && "rows" in subset && subset) }, asked, engine.pool.size),
    exactCount: () => undefined,
    async diagnose(error, options, signal): Promise<never> {
      const now = hasCode(error, "CORRUPT") && (await describeAt(path, engine, options, signal).catch(() => undefined));
      if (!now || (now.file.size === size && now.summary.rowCount === rowCount)) throw error;
      const message = "The file was overwritten after its read was planned. Read it again.";
      throw new PaimonScanError("IO_ERROR", message, { file: path, cause: error });
    },
  };
}
