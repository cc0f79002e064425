import { pathToFileURL } from "node:url";
import { checkSettings, invalidArgument } from "../api/arguments.ts";
import type { MapCall } from "./map-batch.ts";
import type { MapSettings } from "./settings.ts";

/** Checks the settings of `map()`. */
export function mapCallOf(settings: MapSettings): MapCall {
  checkSettings(settings, ["module", "args"], "map()");
  const { module, args } = settings;
  if (module instanceof URL) return { url: module.href, args };
  if (typeof module !== "string") throw invalidArgument("map() needs a module: a path or a file: URL.");
  return { url: module.startsWith("file:") ? module : pathToFileURL(module).href, args };
}
