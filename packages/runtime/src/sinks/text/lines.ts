import type { Batch, Column } from "@paimon-scan/reader/column/column";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import { type DataType, type Field, mapEntryType } from "@paimon-scan/reader/types/data-type";
import { LineFlag } from "../../../assembly/protocol.ts";
import { inColumn, MAX_STRING_LENGTH, tooLongAsText } from "../../results/string-limit.ts";
import { withVariantsAsJson } from "../../results/variants.ts";
import type { Encoded, EncoderContext, TextFormat } from "../encoded.ts";
import { withArena } from "../kernels.ts";
import { objectLabels, planFields } from "./plan.ts";

/** Written in about a millisecond, and still in the CPU's cache when it is copied out. */
const PART_BYTES = 256 * 1024;
const GROWTH = 4;
const DELIMITERS = { csv: ",", tsv: "\t", jsonl: "", json: "" };

/** What lies between two rows of a JSON array. */
export const ROW_SEPARATOR = ",\n";

/** A line for each row, in parts of whole lines. The rows of a JSON array have nothing before the first or after the last. */
export async function linesOf(
  format: TextFormat,
  fields: readonly Field[],
  { rowCount, columns: given }: Batch,
  { pause, lends = false }: EncoderContext,
): Promise<Encoded> {
  const columns = fields.map(({ name, type }, i) => {
    try {
      return withVariantsAsJson(type, given[i]);
    } catch (error) {
      throw inColumn(error, name);
    }
  });
  if (rowCount === 1) checkLineLength(fields, columns);
  const delimiter = DELIMITERS[format.name].charCodeAt(0) || 0;
  const flags =
    (format.guardsFormulas ? LineFlag.GuardsFormulas : 0) | (format.onTerminal ? LineFlag.EscapesControls : 0);
  return withArena(async (arena) => {
    const text: Encoded = { parts: [], guardedCells: 0 };
    const plan = planFields(arena, fields, columns, labelsOf(format, fields));
    const [report, out] = [arena.allocate(12), arena.scratch()];
    let capacity = PART_BYTES;
    for (let row = 0; row < rowCount; ) {
      await pause?.();
      const at = out.reserve(capacity);
      const next = arena.kernels.writeLines(plan, row, rowCount, at, capacity, delimiter, flags, report);
      const [size, guardedCells, unfinished] = arena.heap.words.subarray(report >>> 2, (report >>> 2) + 3);
      if (next === row) {
        if (capacity >= MAX_STRING_LENGTH) throw tooLongAsText(fields[Math.min(unfinished, fields.length - 1)].name);
        capacity = Math.min(GROWTH * capacity, MAX_STRING_LENGTH + 1024);
        continue;
      }
      const skipped = row === 0 && format.name === "json" ? ROW_SEPARATOR.length : 0;
      text.parts.push(arena.copyOut(at + skipped, size - skipped, lends));
      text.guardedCells += guardedCells;
      row = next;
    }
    return text;
  });
}

/** The names, as a line of cells. */
export function headerOf(format: TextFormat, fields: readonly Field[]): Promise<Encoded> {
  const type: DataType = { kind: "string", nullable: false };
  const columns = fields.map(({ name }) => columnFromValues(type, [Buffer.from(name)]));
  const names = fields.map((field) => ({ ...field, type }));
  return linesOf(format, names, { rowCount: 1, columns }, {});
}

function labelsOf({ name }: TextFormat, fields: readonly Field[]): string[] {
  if (name === "jsonl") return objectLabels(fields, "", "\n");
  if (name === "json") return objectLabels(fields, ROW_SEPARATOR);
  return [...fields.map((_, i) => (i === 0 ? "" : DELIMITERS[name])), "\n"];
}

/** Fails before the work is done. So long a row is alone in its portion. */
function checkLineLength(fields: readonly Field[], columns: readonly Column[]): void {
  let length = 0;
  for (const [i, { name, type }] of fields.entries()) {
    length += stringsLength(type, columns[i]);
    if (length > MAX_STRING_LENGTH) throw tooLongAsText(name);
  }
}

function stringsLength(type: DataType, column: Column): number {
  if (column.layout === "bytes") return column.offsets[column.length] * (type.kind === "binary" ? 2 : 1);
  if (column.layout === "list" && type.kind === "list") return stringsLength(type.element, column.child);
  if (column.layout === "list" && type.kind === "map") return stringsLength(mapEntryType(type), column.child);
  if (column.layout !== "struct" || type.kind !== "struct") return 0;
  return type.fields.reduce((sum, field, i) => sum + stringsLength(field.type, column.children[i]), 0);
}
