import type { SqlParams } from "@paimon-scan/reader/predicate/parse-sql";
import type { OpenSettings } from "../api/types.ts";

export interface SqlSettings extends OpenSettings {
  /** Values for the query's `?` marks in order, or for `$name` by name. An array is a list, as in `id IN ?`. */
  params?: SqlParams | undefined;
}
