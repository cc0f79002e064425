import { closeSync, constants, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { invalidArgument } from "../api/arguments.ts";
import { BYTE_ORDER_MARK, hasCells } from "../sinks/encode.ts";
import type { Format } from "./command.ts";
import type { Destination } from "./destination.ts";
import { tell } from "./terminal.ts";

// Output to a file that holds an earlier run's, which may have stopped at any byte. Nothing in it is ever removed.

const CHUNK_BYTES = 1024 * 1024;
const [QUOTE, COMMA, TAB, NEWLINE] = Buffer.from('",\t\n');
const MARK = Buffer.from(BYTE_ORDER_MARK);
const END_OF_ARROW_STREAM = Buffer.from("ffffffff00000000", "hex");

interface EarlierOutput {
  size: number;
  bytes(start: number, end: number): Buffer;
}

/** What ends the file's last line, and how many bytes of the header it starts with. */
interface Seam {
  lineEnd: string;
  heldBytes: number;
}

/** A run's first result, fitted to what the file holds. A run that `resumes` goes on with the same document. */
export async function* appended(
  pieces: AsyncGenerator<string | Uint8Array>,
  { path, stats, descriptor, isReplaceable }: Destination,
  format: Format,
  resumes: boolean,
): AsyncGenerator<string | Uint8Array> {
  if (!isReplaceable && stats?.isFile() && stats.size > 0 && (resumes || isOpenToAppend(descriptor))) {
    if (format === "parquet" || format === "arrow-file" || (format === "json" && resumes)) {
      throw invalidArgument(`${format} is one whole document, and cannot be added to a file. Use a new file.`);
    }
    // A byte order mark belongs only at the start of a file.
    const header = withoutMark(Buffer.from(hasCells(format) ? (await pieces.next()).value : ""));
    const repeated = resumes ? header : Buffer.alloc(0);
    const seam = inspect(path, stats.size, (earlier) => seamOf(earlier, repeated, format, resumes));
    // Where the file cannot be read, a blank line does less harm than a row joined to a torn one.
    yield seam?.lineEnd ?? (format === "arrow" ? "" : "\n");
    // Not before the line is ended, as stderr may go to the same file.
    if (seam?.lineEnd) tell("paimon-scan: the file ends with part of a line, which is left on a line of its own.");
    yield header.subarray(seam?.heldBytes);
  }
  yield* pieces;
}

function withoutMark(text: Buffer): Buffer {
  return text.subarray(0, MARK.length).equals(MARK) ? text.subarray(MARK.length) : text;
}

/** Under `>`, what the file holds is the same script's, such as a label for the row. Only Linux tells the two apart. */
function isOpenToAppend(descriptor: number | undefined): boolean {
  if (descriptor === undefined) return true;
  const info = `/proc/self/fdinfo/${descriptor}`;
  const flags = existsSync(info) ? /^flags:\s*(\d+)/m.exec(readFileSync(info, "utf8"))?.[1] : undefined;
  return (Number.parseInt(flags ?? "0", 8) & constants.O_APPEND) !== 0;
}

function seamOf(earlier: EarlierOutput, header: Buffer, format: Format, resumes: boolean): Seam {
  const { size, bytes } = earlier;
  if (format === "arrow") {
    const isWhole = bytes(size - END_OF_ARROW_STREAM.length, size).equals(END_OF_ARROW_STREAM);
    if (isWhole || !resumes) return { lineEnd: "", heldBytes: 0 };
    throw invalidArgument("The file ends in an unfinished Arrow stream, which would hide new rows. Use a new file.");
  }
  const first = bytes(0, MARK.length + header.length);
  const start = withoutMark(first).subarray(0, header.length);
  const heldBytes = start.equals(header.subarray(0, start.length)) ? start.length : 0;
  if (heldBytes + first.length - withoutMark(first).length === size) return { lineEnd: "", heldBytes };
  if (hasCells(format) && endsInQuotes(earlier, format === "csv" ? COMMA : TAB)) return { lineEnd: '"\n', heldBytes };
  return { lineEnd: bytes(size - 1, size)[0] === NEWLINE ? "" : "\n", heldBytes };
}

/** Counts quotes back from the end, as far as one that follows a cell's text and so lies within quotes. */
function endsInQuotes({ size, bytes }: EarlierOutput, delimiter: number): boolean {
  let quotes = 0;
  for (let end = size; end > 0; end -= CHUNK_BYTES) {
    const chunk = bytes(end - CHUNK_BYTES, end);
    for (let at = chunk.lastIndexOf(QUOTE); at >= 0; at = at === 0 ? -1 : chunk.lastIndexOf(QUOTE, at - 1)) {
      quotes++;
      if (at > 0 && ![QUOTE, delimiter, NEWLINE].includes(chunk[at - 1])) return quotes % 2 === 0;
    }
  }
  return quotes % 2 === 1;
}

/** The shell opens a file for writing only, so it is opened again. Absent if that is not allowed. */
function inspect<T>(path: string, size: number, look: (earlier: EarlierOutput) => T): T | undefined {
  let file: number;
  try {
    file = openSync(path, "r");
  } catch {
    return undefined;
  }
  const bytes = (start: number, end: number): Buffer => {
    const position = Math.max(0, start);
    const buffer = Buffer.allocUnsafe(end - position);
    return buffer.subarray(0, readSync(file, buffer, { position }));
  };
  try {
    return look({ size, bytes });
  } finally {
    closeSync(file);
  }
}
