import type { Settings } from "@paimon-scan/base/settings";
import { normalizeLocation } from "@paimon-scan/storage/paths";
import { invalidArgument } from "../api/arguments.ts";

/** As against a warehouse's folders. */
export function isService({ catalog }: Settings): boolean {
  return catalog.metastore === "rest" || catalog.metastore === "hive";
}

/** To a service, a warehouse is a name, and it may have none. */
export function warehouseOf(given: string, settings: Settings): string {
  if (typeof given !== "string") throw invalidArgument("A warehouse must be a path, a URL or a name.");
  const warehouse = given || (settings.catalog.warehouse ?? "");
  return isService(settings) ? warehouse : normalizeLocation(warehouse);
}
