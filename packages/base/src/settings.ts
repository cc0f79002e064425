// Options become typed settings here, and nowhere else: a caller's level by level, and a table's under them all.
import { PaimonScanError } from "./errors.ts";
import { suggestNames } from "./near-names.ts";
import {
  COLUMN,
  type Level,
  MEMORY,
  type Option,
  type Options,
  OSS,
  PLANNING,
  REQUESTS,
  S3,
  type Section,
  STORED,
  SWITCHES,
  TUNING,
  type ValuesOf,
  WEBHDFS,
} from "./option-table.ts";

export type MemorySettings = ValuesOf<typeof MEMORY>;
export type S3Settings = ValuesOf<typeof S3>;
export type WebHdfsSettings = ValuesOf<typeof WEBHDFS>;
export type RequestLimits = ValuesOf<typeof REQUESTS>;

/** How to reach storage. These are the only settings that hold secrets. */
export interface StoreSettings {
  readonly s3: S3Settings;
  readonly oss: S3Settings;
  readonly webhdfs: WebHdfsSettings;
  readonly requests: RequestLimits;
}

/** What a table may store too is present only if the caller set it. */
export type ReadingSettings = ValuesOf<typeof TUNING> & Partial<ValuesOf<typeof SWITCHES & typeof PLANNING>>;

/** A caller's options, as plain data. A part that a level leaves alone is the same object as in the level above. */
export interface Settings {
  readonly memory: MemorySettings;
  readonly store: StoreSettings;
  readonly reading: ReadingSettings;
}

/** A stored value that does not parse is refused when its setting is read: as in Java, it fails no other read. */
export type TableSettings = ValuesOf<typeof STORED>;
export type Switches = ValuesOf<typeof SWITCHES>;
export type ColumnSettings = ValuesOf<typeof COLUMN>;

function defaultsOf<S extends Section>(section: S): ValuesOf<S> {
  return Object.fromEntries(Object.entries(section).map(([key, row]) => [key, row.default])) as ValuesOf<S>;
}

export const DEFAULT_SETTINGS: Settings = {
  memory: defaultsOf(MEMORY),
  store: { s3: defaultsOf(S3), oss: defaultsOf(OSS), webhdfs: defaultsOf(WEBHDFS), requests: defaultsOf(REQUESTS) },
  reading: defaultsOf(TUNING),
};

const READING = { ...TUNING, ...SWITCHES, ...PLANNING };

/** The options that a caller may pass, under each of their spellings. */
export const CALLER_OPTIONS: ReadonlyMap<string, Option> = new Map(
  [MEMORY, S3, OSS, WEBHDFS, REQUESTS, READING]
    .flatMap((section: Section) => Object.values(section))
    .flatMap((row) => row.names.map((name) => [name, row] as const)),
);

/** The options of one call, each with its value and the spelling that it came with. */
type Given = ReadonlyMap<Option, { name: string; value: unknown }>;

/** Checks the options of one call, and lays them over the settings of the level above. */
export function resolveSettings(above: Settings, options: unknown, level: Exclude<Level, "stored">): Settings {
  if (options === undefined) return above;
  const given = parseGiven(options, level);
  if (given.size === 0) return above;
  return {
    memory: overlay(above.memory, valuesIn(MEMORY, given)),
    store: overlayStore(above.store, given),
    reading: overlay(above.reading, valuesIn(READING, given)),
  };
}

function parseGiven(options: unknown, level: Level): Given {
  if (typeof options !== "object" || options === null || Array.isArray(options) || options instanceof Map) {
    throw new PaimonScanError("INVALID_ARGUMENT", "options must be a plain object of strings.");
  }
  const given = new Map<Option, { name: string; value: unknown }>();
  for (const [name, text] of Object.entries(options)) {
    if (text === undefined) continue;
    const row = checkedOption(name, text, level);
    const value = row.parse(String(text), name);
    const rival = given.get(row);
    if (!rival || row.names.indexOf(name) < row.names.indexOf(rival.name)) given.set(row, { name, value });
  }
  return given;
}

function checkedOption(name: string, text: unknown, level: Level): Option {
  const refusal = (message: string): Error => new PaimonScanError("INVALID_OPTION", message, { option: name });
  const row = CALLER_OPTIONS.get(name);
  if (!row) throw refusal(`Unknown option ${JSON.stringify(name)}.${suggestNames(name, CALLER_OPTIONS.keys())}`);
  if (!["string", "number", "boolean", "bigint"].includes(typeof text)) {
    throw refusal(`Option ${name} must be a string.`);
  }
  if (row.level === "runtime" && level !== "runtime") {
    throw refusal(`Option ${name} covers all scans: pass it to createRuntime.`);
  }
  if (row.level === "table" && level === "scan") {
    throw refusal(`Option ${name} says how to reach storage: pass it to createRuntime, openTable or openFile.`);
  }
  return row;
}

/** Undefined if none of the section's options is given. */
function valuesIn<S extends Section>(section: S, given: Given): Partial<ValuesOf<S>> | undefined {
  const keys = Object.keys(section).filter((key) => given.has(section[key]));
  if (keys.length === 0) return undefined;
  return Object.fromEntries(keys.map((key) => [key, given.get(section[key])?.value])) as Partial<ValuesOf<S>>;
}

function overlay<T extends object>(above: T, own: Partial<NoInfer<T>> | undefined): T {
  return own ? { ...above, ...own } : above;
}

/** Whoever a level says that it is, it is so entirely: no part of another's credentials shows through. */
function overlayStore(above: StoreSettings, given: Given): StoreSettings {
  if (![...given.keys()].some(({ level }) => level === "table")) return above;
  const namesUser = given.has(WEBHDFS.user) || given.get(WEBHDFS.delegationToken)?.value !== undefined;
  const webhdfs = namesUser ? { ...above.webhdfs, user: undefined, delegationToken: undefined } : above.webhdfs;
  return {
    s3: overlayS3(above.s3, valuesIn(S3, given)),
    oss: overlayS3(above.oss, valuesIn(OSS, given)),
    webhdfs: overlay(webhdfs, valuesIn(WEBHDFS, given)),
    requests: overlay(above.requests, valuesIn(REQUESTS, given)),
  };
}

const NO_KEYS = { accessKey: undefined, secretKey: undefined, sessionToken: undefined, anonymous: false };

/** Both keys do, and so does another access key. Anything less, such as a new token, completes what is above. */
function namesPrincipal(own: Partial<S3Settings>, above: S3Settings): boolean {
  if ("accessKey" in own && "secretKey" in own) return true;
  return own.accessKey !== undefined && above.accessKey !== undefined && own.accessKey !== above.accessKey;
}

function overlayS3(above: S3Settings, own: Partial<S3Settings> | undefined): S3Settings {
  return overlay(own && namesPrincipal(own, above) ? { ...above, ...NO_KEYS } : above, own);
}

/** Nearly every plan, a lookup's too, has the same schema and the same caller's settings as an earlier one. */
const resolved = new WeakMap<Options, WeakMap<ReadingSettings, TableSettings>>();

/** A table's stored options, under the caller's settings. */
export function tableSettings(stored: Options, caller: ReadingSettings = DEFAULT_SETTINGS.reading): TableSettings {
  const byCaller = resolved.get(stored) ?? new WeakMap<ReadingSettings, TableSettings>();
  const settings = byCaller.get(caller) ?? storedValues(STORED, stored, "", caller);
  resolved.set(stored, byCaller.set(caller, settings));
  return settings;
}

export function columnSettings(stored: Options, column: string): ColumnSettings {
  return storedValues(COLUMN, stored, `fields.${column}.`);
}

function storedValues<S extends Section>(section: S, stored: Options, prefix: string, over: object = {}): ValuesOf<S> {
  const values: Record<string, unknown> = { ...over };
  for (const [key, row] of Object.entries(section)) {
    if (key in over) continue;
    const name = row.names.find((one) => stored[prefix + one] !== undefined);
    const parse = (): unknown => (name === undefined ? row.default : row.parse(stored[prefix + name], prefix + name));
    try {
      values[key] = parse();
    } catch {
      Object.defineProperty(values, key, row.isHint ? { value: row.default, enumerable: true } : { get: parse });
    }
  }
  return values as ValuesOf<S>;
}
