import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { workerData } from "node:worker_threads";
import { messageOf } from "@paimon-scan/base/errors";
import { checkSettings, invalidArgument } from "../api/arguments.ts";
import type { MapCall } from "./map-batch.ts";
import { copyOf } from "./plain-data.ts";
import type { ThreadSetup } from "./protocol.ts";
import type { MapSettings } from "./settings.ts";

let lastRead = 0;

/** Checks the settings of `map()`. The result gives the call for each read of the rows. */
export function mapCallsOf(settings: MapSettings): () => MapCall {
  if (typeof settings === "function") {
    throw invalidArgument(
      "map() takes { module, args }: a function cannot be sent to a thread, so put it in a module.",
    );
  }
  checkSettings(settings, ["module", "args"], "map()");
  const module = moduleUrl(settings.module);
  const args = copyOf(settings.args, "args");
  return () => ({ read: ++lastRead, url: findModule(module), args });
}

export function moduleUrl(module: unknown): URL {
  if (!(module instanceof URL) && (typeof module !== "string" || module === "")) {
    throw invalidArgument("module must be the path or file: URL of a module.");
  }
  if (typeof module === "string" && !/^(file:|data:|\w{2,}:\/\/)/i.test(module)) return pathToFileURL(resolve(module));
  try {
    fileURLToPath(module);
    return new URL(module);
  } catch (error) {
    throw invalidArgument(`module must be a path or a file: URL: ${messageOf(error)}`);
  }
}

/** The URL to import. Done here, so that a wrong path is told even where there are no rows. */
export function findModule(module: URL): string {
  const path = fileURLToPath(module);
  let url: string;
  try {
    url = pathToFileURL(createRequire(module).resolve(path)).href + module.search;
  } catch {
    const advice = "A relative path starts at the working directory. For a file beside your own, give a URL";
    throw invalidArgument(`There is no module at ${path}. ${advice}: new URL("./name.js", import.meta.url).`);
  }
  // Each thread would start more, without end.
  if ((workerData as Partial<ThreadSetup> | null)?.functionModule === url) {
    throw invalidArgument(`${path} maps a scan with itself on the workers. Put the function in a module of its own.`);
  }
  return url;
}
