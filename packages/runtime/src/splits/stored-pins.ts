import type { Plan } from "@paimon-scan/planner/plan";
import type { StoredLayout } from "@paimon-scan/planner/scan/layout";
import type { Pin } from "@paimon-scan/planner/table/pins";
import { count, flag, list, openVersioned, optional, record, text } from "./codec.ts";

/** Pins travel as an option, since a reader of version 1 splits refuses an unknown property but takes any option. */
const OPTION = "scan.pins";
const VERSION = 1;

const pins = list(
  record<Pin>({
    snapshotId: count,
    branch: optional(text),
    identity: optional(text),
    tag: optional(text),
    forChanges: optional(flag),
  }),
);

export function withPins(layout: StoredLayout, stored: readonly Pin[]): StoredLayout {
  const value = JSON.stringify({ version: VERSION, pins: pins.write([...stored]) });
  return { ...layout, options: { ...layout.options, [OPTION]: value } };
}

/** The pins of a stored split's plan. The earliest splits give only a snapshot's ID. */
export function storedPins({ layouts: [layout], snapshotId, splits }: Plan): Pin[] {
  const value = layout.options[OPTION];
  if (value !== undefined) return pins.read(openVersioned(value, "split's pins", VERSION).pins, "split.table.options");
  return snapshotId === null ? [] : [{ snapshotId, forChanges: splits[0].kind === "changes" }];
}
