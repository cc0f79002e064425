import type { Options } from "@paimon-scan/base/options";
import { CALLER_OPTIONS, DEFAULT_SETTINGS, resolveSettings, type Settings } from "@paimon-scan/base/settings";
import { withCurrentNames } from "@paimon-scan/planner/metadata/java-options";
import { describeBackend } from "@paimon-scan/storage/backend";
import type { ReadSettings } from "../pool/protocol.ts";

/** What a runtime or a catalog hands down to what it opens. */
export type CallerSettings = Settings & Pick<ReadSettings, "options">;

export function runtimeSettings(given: unknown): CallerSettings {
  return { ...resolveSettings(DEFAULT_SETTINGS, given, "runtime"), options: textOver({}, given) };
}

export function catalogSettings(above: CallerSettings, given: unknown): CallerSettings {
  return { ...resolveSettings(above, given, "table"), options: textOver(above.options, given) };
}

/** For a table, a file or a split. Its backend is settled here, with the environment as it is now. */
export function tableSettings(above: CallerSettings, given: unknown, secretUrl?: string): ReadSettings {
  const { store, ...rest } = catalogSettings(above, given);
  return { ...rest, backend: describeBackend(store, secretUrl) };
}

export function scanSettings(above: ReadSettings, given: unknown): ReadSettings {
  const { reading } = resolveSettings({ ...above, store: above.backend }, given, "scan");
  return { ...above, reading, options: textOver(above.options, given) };
}

/** The planner and the reader take text, of the options that a scan may set. `given` has been checked. */
function textOver(above: Options, given: unknown): Options {
  if (given === undefined) return above;
  const entries = Object.entries(withCurrentNames(given as Options));
  const own = entries.filter(([name, value]) => value !== undefined && CALLER_OPTIONS.get(name)?.level === "scan");
  return { ...above, ...Object.fromEntries(own.map(([name, value]) => [name, String(value)])) };
}
