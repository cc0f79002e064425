import { unsupported } from "@paimon-scan/base/errors";
import type { OpenedTable } from "../changes/read-changes.ts";
import type { ScanImpl } from "./scan.ts";
import type { SearchSettings } from "./types.ts";

export function searchTable(_table: OpenedTable, _settings: SearchSettings): ScanImpl {
  throw unsupported("search() is not supported.");
}
