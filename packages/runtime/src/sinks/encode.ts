import { suggestNames } from "@paimon-scan/base/near-names";
import { checkSettings, invalidArgument } from "../api/arguments.ts";
import type { Encoded, TextFormat, WorkerFormat } from "./encoded.ts";
import type { EncodeFormat, EncodeSettings } from "./formats.ts";
import type { Result } from "./sink.ts";

// The calling thread's side of `encode`: what goes before, between and after the parts that the workers make.

export type Encoding = WorkerFormat & {
  bom?: boolean;
  /** The consumer is done with each piece when it asks for the next. */
  lends?: boolean;
};

export const ENCODE_FORMATS: readonly EncodeFormat[] = [
  "csv",
  "tsv",
  "jsonl",
  "json",
  "arrow",
  "arrow-file",
  "parquet",
];
export const BYTE_ORDER_MARK = "\ufeff";
const SWITCHES = ["rawCsv", "bom", "gzip"] as const;

/** Checks the arguments of `encode()`. */
export function encodingOf(name: EncodeFormat, settings: EncodeSettings): Encoding {
  checkSettings(settings, SWITCHES, "encode()");
  const wrong = SWITCHES.find((setting) => !["boolean", "undefined"].includes(typeof settings[setting]));
  if (wrong) throw invalidArgument(`${wrong} must be true or false.`);
  if (!ENCODE_FORMATS.includes(name)) {
    const help = suggestNames(String(name), ENCODE_FORMATS);
    throw invalidArgument(`The format of encode() must be one of ${ENCODE_FORMATS.join(", ")}.${help}`);
  }
  const { rawCsv = false, bom = false, gzip = false } = settings;
  if (bom && !hasCells(name)) throw invalidArgument(`bom is for csv and tsv, not for ${name}.`);
  if (gzip && name === "parquet") throw invalidArgument("gzip is not for parquet, which is compressed within.");
  return { name, guardsFormulas: !rawCsv, bom, gzip } as Encoding;
}

export function hasCells(name: string): boolean {
  return name === "csv" || name === "tsv";
}

/** A result as one document, piece by piece. The header of CSV or TSV is the first piece. */
export async function* encode(
  result: Result,
  format: Encoding,
  onGuarded: (cells: number) => void,
): AsyncGenerator<Uint8Array> {
  const document = new Document(result, format, onGuarded);
  switch (format.name) {
    case "csv":
    case "tsv":
      yield await document.header(format);
      return yield* document.lines();
    case "jsonl":
      return yield* document.lines();
    case "json":
      return yield* document.array();
    case "parquet":
      return yield* document.parquet();
    default:
      return yield* document.arrow();
  }
}

class Document {
  constructor(
    private readonly result: Result,
    private readonly format: Encoding,
    private readonly onGuarded: (cells: number) => void,
  ) {}

  async header(format: TextFormat): Promise<Uint8Array> {
    const { parts, guardedCells } = await (await import("./text/lines.ts")).headerOf(format, this.result.fields);
    if (guardedCells > 0) this.onGuarded(guardedCells);
    return this.own(new Uint8Array(Buffer.concat([utf8(this.format.bom ? BYTE_ORDER_MARK : ""), ...parts])));
  }

  async *lines(): AsyncGenerator<Uint8Array> {
    let isEmpty = true;
    for await (const { parts } of this.portions()) {
      isEmpty = false;
      yield* parts;
    }
    // A file of no bytes is not gzip.
    if (isEmpty && this.format.gzip && this.format.name === "jsonl") yield await this.own(utf8(""));
  }

  async *array(): AsyncGenerator<Uint8Array> {
    const { ROW_SEPARATOR } = await import("./text/lines.ts");
    const separator = await this.own(utf8(ROW_SEPARATOR));
    let isEmpty = true;
    for await (const { parts } of this.portions()) {
      yield isEmpty ? await this.own(utf8("[\n")) : separator.slice();
      isEmpty = false;
      yield* parts;
    }
    yield await this.own(utf8(isEmpty ? "[]\n" : "\n]\n"));
  }

  async *arrow(): AsyncGenerator<Uint8Array> {
    const { ArrowFrame, messageMaker } = await import("./arrow-ipc.ts");
    const { fields, into } = this.result;
    const frame = new ArrowFrame(fields, this.format.name === "arrow-file");
    // Unless it is compressed, a batch's message leaves nothing for a worker to do.
    async function* framedHere(): AsyncGenerator<Encoded> {
      const messageOf = messageMaker(fields);
      for await (const batch of into({ kind: "batches", isForArrow: true })) yield messageOf(batch);
    }
    let hasStarted = false;
    for await (const { parts, message } of this.format.gzip ? this.portions() : framedHere()) {
      if (!hasStarted) yield await this.own(frame.start);
      hasStarted = true;
      frame.add(message as NonNullable<typeof message>);
      yield* parts;
    }
    if (!hasStarted) yield await this.own(frame.start);
    yield await this.own(frame.end());
  }

  async *parquet(): AsyncGenerator<Uint8Array> {
    const { fields, into } = this.result;
    const { lends = false } = this.format;
    const { parquetFile } = await import("./parquet/file.ts");
    yield* parquetFile(fields, () => into({ kind: "encoded", format: { name: "parquet" }, lends }));
  }

  /** A portion is given back when the next is asked for. */
  private async *portions(): AsyncGenerator<Encoded> {
    const format = { ...this.format, columnCount: this.result.fields.length };
    for await (const portion of this.result.into({ kind: "encoded", format, lends: format.lends ?? false })) {
      if (portion.guardedCells > 0) this.onGuarded(portion.guardedCells);
      yield portion;
      portion.giveBack?.();
    }
  }

  /** The few bytes that are made here. */
  private async own(bytes: Uint8Array): Promise<Uint8Array> {
    return this.format.gzip ? (await import("./gzip.ts")).gzipped([bytes]) : bytes;
  }
}

function utf8(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}
