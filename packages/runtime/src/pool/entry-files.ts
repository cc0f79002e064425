import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { PaimonScanError } from "@paimon-scan/base/errors";

/** The script of a thread. The build puts every file in one folder, so it lies beside this code. */
export function entryFile(name: "worker.cjs" | "cli-worker.cjs" | "actor.cjs" | "sql.cjs"): URL {
  const url = import.meta.url ? new URL(name, import.meta.url) : undefined;
  if (url && existsSync(url)) return url;
  const advice = 'If your application is bundled, mark "paimon-scan" as external and ship it in node_modules.';
  const file = url ? fileURLToPath(url) : name;
  throw new PaimonScanError("WORKER_FAILED", `Cannot start a thread: ${file} is missing. ${advice}`, { file });
}
