import type { FollowRequest } from "@paimon-scan/planner/changes/follow";
import type { FollowPosition } from "@paimon-scan/planner/changes/position";
import { invalidArgument } from "../api/arguments.ts";
import { count, oneOf, openVersioned, optional, record, text } from "../splits/codec.ts";

/** Version 2 adds the mode diff. A checkpoint that needs none of it is version 1, which every release reads. */
const VERSION = 2;

const position = record<FollowPosition>({
  snapshotId: count,
  identity: optional(text),
  recordCount: optional(count),
  origin: text,
  mode: optional(oneOf("diff")),
  schemaId: optional(count),
});

export function checkpointOf(at: FollowPosition): string {
  return JSON.stringify({ version: at.schemaId === undefined ? 1 : VERSION, ...(position.write(at) as object) });
}

export function openCheckpoint(checkpoint: string, mode: FollowRequest["mode"]): FollowPosition {
  const at = position.read(openVersioned(checkpoint, "checkpoint", VERSION), "checkpoint");
  if (at.mode === "diff" && mode !== "diff") {
    throw invalidArgument(
      "The checkpoint was made in the mode diff, and another would miss rows. Give that mode again.",
    );
  }
  return at;
}
