import type { Result } from "./sink.ts";
import { csvHeader, type Text, type TextFormat } from "./text.ts";

export type Encoding = TextFormat | { name: "arrow" };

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
  for await (const text of into({ kind: "text", format })) yield* partsOf(text);
}
