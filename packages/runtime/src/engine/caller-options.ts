import { PaimonScanError } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import { booleanOption, type Options } from "@paimon-scan/base/options";
import { CACHE_OPTION_KEYS, checkCacheOptions } from "@paimon-scan/cache-actor/actor/cache-options";
import { withCurrentNames } from "@paimon-scan/planner/metadata/java-options";
import { PLANNER_OPTION_KEYS } from "@paimon-scan/planner/planner-options";
import { READ_SWITCHES } from "@paimon-scan/reader/scan/read-context";
import { chosenUnit, TIMESTAMP_UNIT } from "@paimon-scan/reader/source/timestamp-unit";
import { isStoreOption, STORE_OPTION_KEYS } from "@paimon-scan/storage/store-options";

const MEMORY_LIMITS = ["memory-limit", "read-ahead-cache.memory-limit"];

export const OPTION_KEYS: ReadonlySet<string> = new Set([
  ...READ_SWITCHES,
  TIMESTAMP_UNIT,
  ...MEMORY_LIMITS,
  ...CACHE_OPTION_KEYS,
  ...STORE_OPTION_KEYS,
  ...PLANNER_OPTION_KEYS,
]);

export type OptionLevel = "runtime" | "table" | "scan";

/** Checks the options given at one level, and lays them over those inherited from the level above. */
export function applyOptions(inherited: Options, given: unknown, level: OptionLevel): Options {
  if (given === undefined) return inherited;
  if (typeof given !== "object" || given === null || Array.isArray(given) || given instanceof Map) {
    throw new PaimonScanError("INVALID_ARGUMENT", "options must be a plain object of strings.");
  }
  const entries = Object.entries(withCurrentNames(given as Options)).filter(([, value]) => value !== undefined);
  for (const [key, value] of entries) checkEntry(key, value, level);
  const options: Options = { ...inherited, ...Object.fromEntries(entries.map(([key, value]) => [key, String(value)])) };
  for (const key of READ_SWITCHES) booleanOption(options, key, true);
  chosenUnit(options);
  checkCacheOptions(options);
  return options;
}

function checkEntry(key: string, value: unknown, level: OptionLevel): void {
  const refuse = (message: string): never => {
    throw new PaimonScanError("INVALID_OPTION", message, { option: key });
  };
  if (!OPTION_KEYS.has(key)) {
    refuse(`Unknown option ${JSON.stringify(key)}.${suggestNames(key, OPTION_KEYS)}`);
  }
  if (!["string", "number", "boolean", "bigint"].includes(typeof value)) refuse(`Option ${key} must be a string.`);
  if (MEMORY_LIMITS.includes(key) && level !== "runtime")
    refuse(`Option ${key} covers all scans: pass it to createRuntime.`);
  if (isStoreOption(key) && level === "scan") {
    refuse(`Option ${key} says how to reach storage: pass it to createRuntime, openTable or openFile.`);
  }
}
