import { PaimonScanError } from "@paimon-scan/base/errors";
import { EPOCH_MILLIS_FORM, INSTANT_FORMS, parseEpochMillis, parseInstant } from "@paimon-scan/base/instants";
import { integerOption, invalidOption, type Options } from "@paimon-scan/base/options";
import type { Snapshot } from "../metadata/snapshot.ts";
import { loadAll } from "../pacing.ts";
import type { StateSelector } from "../plan.ts";
import type { SnapshotHistory } from "./snapshot-history.ts";

/** A way to name an earlier snapshot. */
export type Travel =
  | { by: "id"; id: number }
  | { by: "tag" | "version"; name: string }
  | { by: "time"; millis: number }
  | { by: "watermark"; watermark: bigint };

type TravelOfOption = (value: string, key: string) => Travel;

const TRAVEL_OPTIONS: Record<string, TravelOfOption> = {
  "scan.snapshot-id": (value, key) => ({ by: "id", id: integerOption({ [key]: value }, key, 0) }),
  "scan.tag-name": (name) => ({ by: "tag", name }),
  "scan.version": (name) => ({ by: "version", name }),
  "scan.timestamp-millis": travelOfTime(parseEpochMillis, EPOCH_MILLIS_FORM),
  "scan.timestamp": travelOfTime(parseInstant, INSTANT_FORMS),
  "scan.watermark": (value, key) => ({ by: "watermark", watermark: parseWatermark(value, key) }),
};

export const TRAVEL_OPTION_KEYS: readonly string[] = Object.keys(TRAVEL_OPTIONS);

export function travelOfSelector({ snapshot, tag, asOf }: StateSelector): Travel | undefined {
  const invalid = (message: string): PaimonScanError => new PaimonScanError("INVALID_ARGUMENT", message);
  if ([snapshot, tag, asOf].filter((value) => value !== undefined).length > 1) {
    throw invalid("Give at most one of snapshot, tag and asOf.");
  }
  if (tag !== undefined) return { by: "tag", name: tag };
  if (snapshot !== undefined) {
    if (!Number.isSafeInteger(snapshot)) throw invalid(`A snapshot ID must be an integer, not ${snapshot}.`);
    return { by: "id", id: snapshot };
  }
  return asOf === undefined ? undefined : { by: "time", millis: asOf };
}

export function travelOfOptions(options: Options): Travel | undefined {
  const keys = TRAVEL_OPTION_KEYS.filter((key) => options[key] !== undefined);
  if (keys.length > 1) {
    throw new PaimonScanError("INVALID_OPTION", `Set only one of ${keys.join(" and ")}.`, { option: keys[1] });
  }
  return keys.length === 0 ? undefined : TRAVEL_OPTIONS[keys[0]](options[keys[0]], keys[0]);
}

export async function travelTo(history: SnapshotHistory, travel: Travel): Promise<Snapshot> {
  switch (travel.by) {
    case "id":
      return history.byId(travel.id);
    case "tag":
      return history.byTag(travel.name);
    case "version":
      return (await history.findTag(travel.name)) ?? travelTo(history, travelOfVersion(travel.name));
    case "time":
      return atTime(history, travel.millis);
    case "watermark":
      return atWatermark(history, travel.watermark);
  }
}

function travelOfVersion(name: string): Travel {
  const watermark = /^watermark-(.*)$/.exec(name)?.[1];
  if (watermark !== undefined) return { by: "watermark", watermark: parseWatermark(watermark, "scan.version") };
  return /^\d{1,15}$/.test(name) ? { by: "id", id: Number(name) } : { by: "tag", name };
}

async function atTime(history: SnapshotHistory, millis: number): Promise<Snapshot> {
  const { lastEarly, firstLate } = await history.bisect((snapshot) => snapshot.timeMillis > millis);
  if (lastEarly) return lastEarly;
  const earliest = firstLate ? ` The earliest is from ${new Date(firstLate.timeMillis).toJSON()}.` : "";
  const message = `The table has no snapshot from ${new Date(millis).toJSON()} or before.${earliest}`;
  throw new PaimonScanError("SNAPSHOT_NOT_FOUND", message);
}

/** Snapshots may lack a watermark anywhere in the history, so bisection would not do. */
async function atWatermark(history: SnapshotHistory, wanted: bigint): Promise<Snapshot> {
  const snapshots = await loadAll(await history.ids(), (id) => history.find(id));
  const first = snapshots.find((snapshot) => snapshot?.watermark !== undefined && snapshot.watermark >= wanted);
  if (first) return first;
  throw new PaimonScanError("SNAPSHOT_NOT_FOUND", `The table has no snapshot with a watermark of ${wanted} or more.`);
}

function parseWatermark(value: string, key: string): bigint {
  if (!/^-?\d{1,19}$/.test(value.trim())) throw invalidOption(key, value, "a 64-bit integer");
  return BigInt(value);
}

function travelOfTime(parse: (text: string) => number | undefined, forms: string): TravelOfOption {
  return (value, key) => {
    const millis = parse(value);
    if (millis === undefined) throw invalidOption(key, value, forms);
    return { by: "time", millis };
  };
}
