import { serialize } from "node:v8";
import { invalidArgument } from "../api/arguments.ts";
import type { ScanSplit } from "../api/types.ts";
import { asPlainData, unpack } from "../map/plain-data.ts";
import { openVersioned, text } from "../splits/codec.ts";

const VERSION = 1;

export interface SplitJob {
  version: number;
  split: ScanSplit;
  /** The run's input, packed. */
  input: string;
}

export function jobOf(split: ScanSplit, input: string): SplitJob {
  return { version: VERSION, split, input };
}

export function openJob(data: unknown): { split: ScanSplit; input: unknown } {
  const { split, input } = openVersioned(data, "job", VERSION);
  return { split: split as ScanSplit, input: unpackValue(text.read(input, "job.input")) };
}

/** BullMQ stores JSON, which has no bigint, Map or NaN. Unlike `map()`, this lets Arrow's decimals pass, as callers rely on. */
export function packValue(value: unknown): string {
  return asPlainData("An input or a result", () => serialize(value)).toString("base64");
}

export function unpackValue(packed: string): unknown {
  return unpack(Buffer.from(packed, "base64"));
}

export function queueName(queue: unknown): string {
  if (typeof queue === "string" && /^[^:]+$/.test(queue)) return queue;
  throw invalidArgument("queue must be a name with no colon.");
}
