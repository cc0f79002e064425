import { PaimonScanError } from "@paimon-scan/base/errors";
import { INSTANT_FORMS, parseInstant } from "@paimon-scan/base/instants";
import { suggestNames } from "@paimon-scan/base/near-names";
import type { StateSelector } from "@paimon-scan/planner/plan";
import type { StateSettings } from "./types.ts";

export const OPEN_SETTINGS = ["options", "signal"] as const;
export const QUERY_SETTINGS = [...OPEN_SETTINGS, "columns", "where", "params", "limit"] as const;
export const ANSWER_SETTINGS = ["select", "groupBy", "orderBy", "after"] as const;
export const STATE_SETTINGS = ["snapshot", "tag", "asOf", "branch"] as const;

export function invalidArgument(message: string): PaimonScanError {
  return new PaimonScanError("INVALID_ARGUMENT", message);
}

export function notInParts(part: string): PaimonScanError {
  const advice = "The parts' answers would not add up. Share out the scan without them, and combine the results.";
  return new PaimonScanError(
    "UNSUPPORTED",
    `A search, or a scan with orderBy, groupBy or aggregates, cannot be ${part}. ${advice}`,
  );
}

/** A mistyped setting would otherwise be ignored, and a scan with no filter looks like a right answer. */
export function checkSettings(settings: unknown, known: readonly string[], call: string): void {
  if (typeof settings !== "object" || settings === null || Array.isArray(settings)) {
    throw invalidArgument(`The settings of ${call} must be an object.`);
  }
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined) continue;
    if (!known.includes(name)) {
      const help = suggestNames(name, known) || ` It takes ${known.join(", ")}.`;
      throw invalidArgument(`${call} has no setting ${JSON.stringify(name)}.${help}`);
    }
    if (name === "signal" && !(value instanceof AbortSignal)) throw invalidArgument("signal must be an AbortSignal.");
  }
}

export function wholeNumber(value: unknown, name: string, minimum: number): number | undefined {
  if (value === undefined) return undefined;
  const number = typeof value === "bigint" ? Number(value) : value;
  if (typeof number === "number" && Number.isSafeInteger(number) && number >= minimum) return number;
  throw invalidArgument(`${name} must be a whole number from ${minimum}, not ${describeValue(value)}.`);
}

export function nonEmptyText(value: unknown, name: string): string | undefined {
  if (value === undefined || (typeof value === "string" && value !== "")) return value;
  throw invalidArgument(`${name} must be text that is not empty, not ${describeValue(value)}.`);
}

export function locationText(location: string | URL): string {
  return location instanceof URL ? location.href : location;
}

export function stateSelector({ snapshot, tag, asOf, branch }: StateSettings): StateSelector {
  if ([snapshot, tag, asOf].filter((selector) => selector !== undefined).length > 1) {
    throw invalidArgument("Give only one of snapshot, tag and asOf.");
  }
  return {
    snapshot: wholeNumber(snapshot, "snapshot", 1),
    tag: nonEmptyText(tag, "tag"),
    asOf: asOf === undefined ? undefined : epochMillis(asOf, "asOf must be"),
    branch: nonEmptyText(branch, "branch"),
  };
}

/** `demand` starts the message for a time that is not one. */
export function epochMillis(time: Date | number | string, demand: string): number {
  const millis = time instanceof Date ? time.getTime() : parseInstant(String(time));
  if (millis !== undefined && !Number.isNaN(millis)) return millis;
  throw invalidArgument(`${demand} ${INSTANT_FORMS}, not ${describeValue(time)}.`);
}

export function describeValue(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
