import { suggestNames } from "@paimon-scan/base/near-names";
import { checkSettings, invalidArgument } from "../api/arguments.ts";
import type { EncodeFormat, EncodeSettings } from "./formats.ts";
import type { Result } from "./sink.ts";
import { csvHeader, type Text, type TextFormat } from "./text.ts";

export type Encoding = TextFormat | { name: "arrow" };

const ENCODE_FORMATS: readonly EncodeFormat[] = ["csv", "jsonl", "arrow"];

/** Checks the arguments of `encode()`. */
export function encodingOf(name: EncodeFormat, settings: EncodeSettings): Encoding {
  checkSettings(settings, ["rawCsv"], "encode()");
  const { rawCsv = false } = settings;
  if (typeof rawCsv !== "boolean") throw invalidArgument("rawCsv must be true or false.");
  if (ENCODE_FORMATS.includes(name)) return { name, guardsFormulas: !rawCsv, onTerminal: false } as Encoding;
  const help = suggestNames(String(name), ENCODE_FORMATS);
  throw invalidArgument(`The format of encode() must be one of ${ENCODE_FORMATS.join(", ")}.${help}`);
}

/** A result as one document, piece by piece. The header of CSV is the first piece. */
export async function* encode(
  { fields, into }: Result,
  format: Encoding,
  onGuarded: (cells: number) => void,
): AsyncGenerator<Uint8Array> {
  if (format.name === "arrow") {
    // A stream is the batches' own buffers between small headers, which leaves nothing for a worker to do.
    const { arrowSchema, arrowStream } = await import("../results/arrow.ts");
    return yield* arrowStream(arrowSchema(fields), into({ kind: "batches" }));
  }
  const partsOf = ({ parts, guardedCells }: Text): Uint8Array[] => {
    if (guardedCells > 0) onGuarded(guardedCells);
    return parts;
  };
  if (format.name === "csv") yield* partsOf(csvHeader(format, fields));
  for await (const text of into({ kind: "encoded", format })) yield* partsOf(text);
}
