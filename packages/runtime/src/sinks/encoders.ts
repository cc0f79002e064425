import type { Pause } from "@paimon-scan/base/abort";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { type Text, type TextFormat, textOf } from "./text.ts";

// The workers' side of `encode`: the part of a document that some rows make.

export type WorkerFormat = TextFormat;

/** Each of its `parts` has a buffer of its own. */
export type Encoded = Text;

export interface PortionSize {
  maxBytes: number;
  maxRows: number;
}

/** Turned into text or objects in some tens of milliseconds. */
export const SMALL_PORTION: PortionSize = { maxBytes: 256 * 1024, maxRows: 32 * 1024 };

export function encodedPortionSize(_format: WorkerFormat): PortionSize {
  return SMALL_PORTION;
}

export async function encodeBatch(
  format: WorkerFormat,
  fields: readonly Field[],
  batch: Batch,
  pause: Pause | undefined,
): Promise<Encoded> {
  await pause?.();
  return textOf(format, fields, batch);
}
