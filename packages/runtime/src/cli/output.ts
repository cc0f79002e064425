import { suggestNames } from "@paimon-scan/base/near-names";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { invalidArgument } from "../api/arguments.ts";
import { encode } from "../sinks/encode.ts";
import type { Result } from "../sinks/sink.ts";
import { appended } from "./appending.ts";
import { FORMATS, type Format, type Invocation } from "./command.ts";
import type { Arguments } from "./flags.ts";
import { tablePieces } from "./table.ts";
import { tell } from "./terminal.ts";
import { outputDestination, writeOutput } from "./write.ts";

/** A file with one of these endings would promise what it does not hold. */
const OTHER_FORMATS = ["parquet", "orc", "avro", "feather", "tsv", "xls", "xlsx", "gz", "zst", "zip"];

export function isTerminalOutput(args: Arguments): boolean {
  return !args.has("output") && process.stdout.isTTY === true;
}

/** False where rows may show on the terminal: directly, or by way of a pipe's reader. */
export function isFileOutput(args: Arguments): boolean {
  const { stats, descriptor } = outputDestination(args.text("output"));
  return descriptor === undefined || stats?.isFile() === true;
}

export function outputFormat(args: Arguments): Format {
  const file = args.text("output");
  const named = args.text("format");
  if (file === "") throw invalidArgument("--output needs the name of a file.");
  if (named === undefined && file === undefined) return isTerminalOutput(args) ? "table" : "jsonl";
  const wanted = named ?? extensionOf(file as string);
  if (named === undefined && OTHER_FORMATS.includes(wanted)) {
    throw invalidArgument(
      `Cannot write a .${wanted} file. End the name with .csv, .jsonl or .arrow, or give --format.`,
    );
  }
  const format = FORMATS.find((candidate) => candidate === wanted);
  if (named !== undefined && !format) {
    throw invalidArgument(`--format must be one of ${FORMATS.join(", ")}.${suggestNames(named, FORMATS)}`);
  }
  if (format === "arrow" && isTerminalOutput(args)) {
    throw invalidArgument("Arrow output is binary. Send it to a pipe, or to a file with --output.");
  }
  return format ?? "jsonl";
}

export interface PrintSettings {
  /** A table shows no more, and says if there are more. */
  maxRows?: number;
  /** What the rows go on from: an earlier run's output, if the file has any, or rows that this run has printed. */
  continues?: "earlier run" | "this run";
}

/** Prints rows in the format that the flags ask for. */
export async function printResult(
  { args, signal }: Invocation,
  result: Result,
  { maxRows, continues }: PrintSettings = {},
): Promise<void> {
  const onTerminal = isTerminalOutput(args);
  let guardedCells = 0;
  const file = args.text("output");
  const format = outputFormat(args);
  const pieces: AsyncGenerator<string | Uint8Array> =
    format === "table"
      ? tablePieces(result, { width: onTerminal ? process.stdout.columns || 80 : undefined, maxRows })
      : encode(result, { name: format, guardsFormulas: !args.has("raw-csv"), onTerminal }, (cells) => {
          guardedCells += cells;
        });
  const fitted =
    continues === "this run" ? pieces : appended(pieces, outputDestination(file), format, continues === "earlier run");
  await writeOutput(fitted, file, signal);
  if (guardedCells === 0) return;
  tell(
    `paimon-scan: put ' before ${guardedCells} CSV cell(s) that start like a formula. --raw-csv leaves them as they are.`,
  );
}
