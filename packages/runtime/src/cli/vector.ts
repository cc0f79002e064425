// The value of --vector: numbers as people have them, in the flag itself, in a file or on stdin.
import { createReadStream } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { invalidArgument } from "../api/arguments.ts";
import { fileError } from "./write.ts";

const MAX_MIB = 4;
const ENCODINGS: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const SHOWN_CHARACTERS = 20;

export async function readVector(value: string, signal: AbortSignal): Promise<number[]> {
  if (value === "-") return numbersIn(await textOf(addAbortSignal(signal, process.stdin), "stdin"), "stdin");
  const isInline = /^\s*[[{]|^[\s\d,.+-]*$/.test(value) || wordsOf(value).every((word) => NUMBER.test(word));
  if (isInline) return numbersIn(value, "--vector");
  const source = `the vector file ${value}`;
  return numbersIn(await textOf(createReadStream(value, { signal }), source), source);
}

async function textOf(stream: Readable, source: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > MAX_MIB * 2 ** 20) throw invalidArgument(`There is more than ${MAX_MIB} MiB in ${source}.`);
      chunks.push(chunk);
    }
  } catch (cause) {
    throw cause instanceof PaimonScanError
      ? cause
      : invalidArgument(fileError(`read ${source}`, undefined, cause).message);
  }
  const bytes = Buffer.concat(chunks);
  return new TextDecoder(ENCODINGS[bytes.toString("hex", 0, 2)]).decode(bytes);
}

/** A JSON array, maybe within another, as a batch of one is. NumPy prints no commas, and CSV may have quotes, semicolons and empty cells at its end. */
function numbersIn(text: string, source: string): number[] {
  const trimmed = text.trim();
  const bare = /^\[\s*\[([^[\]]*)\]\s*\]$|^\[([^[\]]*)\]$/.exec(trimmed);
  const cells = (bare?.[1] ?? bare?.[2] ?? trimmed).replace(/"([^",]*)"/g, "$1");
  const list = (cells.includes(",") ? cells : cells.replaceAll(";", ",")).replace(/(?<![\s,])[\s,]+$/, "").trim();
  const advice = "Give one array of numbers, such as [0.1, -0.4].";
  if (list === "") throw invalidArgument(`There is no number in ${source}. ${advice}`);
  const words = wordsOf(list);
  const numbers = words.map((word, i) => {
    if (NUMBER.test(word)) return Number(word);
    const shown = JSON.stringify(word.slice(0, SHOWN_CHARACTERS));
    throw invalidArgument(`Item ${i + 1} of ${source} is ${shown}, which is not a number. ${advice}`);
  });
  // Several lines of CSV, or decimal commas.
  const commas = list.split(",").length - 1;
  if (commas === 0 || commas === words.length - 1) return numbers;
  throw invalidArgument(`Both commas and spaces part the numbers in ${source}. ${advice}`);
}

function wordsOf(list: string): string[] {
  return list
    .trim()
    .replace(/\s+/g, " ")
    .split(/ ?, ?| /);
}
