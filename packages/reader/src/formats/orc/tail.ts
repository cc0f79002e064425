import { corrupt, ifWellFormed, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { type HeldPart, heldParts } from "../../source/held-parts.ts";
import { Compression, expandMetadata } from "./compression.ts";
import type { FileBytes } from "./file-bytes.ts";
import { ProtoReader, unsignedFields } from "./protobuf.ts";
import { type OrcColumn, parseSchema } from "./schema.ts";
import type { Stripe } from "./stripe.ts";

const KIB = 1024;
const MAGIC = "ORC";
const CALENDARS = [undefined, "legacy", "gregorian"] as const;
/** How much to read on a guess: files up to `whole` entirely, of others the end and the first stripe's index. */
const LOCAL_GUESS = { whole: 64 * KIB, end: 16 * KIB, start: 0 };
const REMOTE_GUESS = { whole: 1024 * KIB, end: 128 * KIB, start: 64 * KIB };
/** Parsed metadata takes about this many times its stored size. */
const PARSED_GROWTH = 16;

/** What the end of an ORC file says about it. */
export interface Tail {
  compression: Compression | undefined;
  root: OrcColumn;
  rowCount: number;
  stripes: Stripe[];
  /** Rows in a row group; 0 if the file has no row index. */
  stride: number;
  /** The file's statistics by column ID, not yet parsed. */
  statistics: Uint8Array[];
  /** Where the stripes' statistics lie. */
  metadata: ByteRange;
  /** By stripe and column ID, once a filter has needed them. */
  stripeStatistics?: Uint8Array[][];
  /** With `writtenByJava`, this tells which statistics can be trusted. */
  writerVersion: number;
  writtenByJava: boolean;
  /** What the writer noted about the file. */
  properties: Map<string, Uint8Array>;
  /** Absent from the files of early writers. */
  calendar?: "legacy" | "gregorian" | undefined;
}

interface HeldTail extends HeldPart {
  tail: Tail;
}

export async function loadTail(file: FileBytes): Promise<Tail> {
  const { cacheKey, size } = file.source;
  const key = cacheKey && `${cacheKey}\0tail`;
  const cached = key && (heldParts.get(key) as HeldTail | undefined);
  if (cached) return cached.tail;
  const tail = await readTail(file);
  // The stripes' footers and indexes join the entry as they are read, so it is charged for them from the start.
  const stored = tail.stripes.reduce((sum, { index, footer }) => sum + index.length + footer.length, 0);
  const held: HeldTail = { tail, weight: KIB + PARSED_GROWTH * (stored + size - tail.metadata.offset) };
  if (key) heldParts.set(key, held);
  return tail;
}

async function readTail(file: FileBytes): Promise<Tail> {
  const { size, remote } = file.source;
  if (size <= MAGIC.length) throw corrupt("The file is too short to be an ORC file.");
  const guess = remote ? REMOTE_GUESS : LOCAL_GUESS;
  const lastBytes = (length: number): ByteRange => ({ offset: size - length, length });
  await file.keep(size <= guess.whole ? [lastBytes(size)] : [{ offset: 0, length: guess.start }, lastBytes(guess.end)]);
  const script = await file.use([lastBytes(Math.min(size, 256))], ([end]) => parsePostscript(end));
  checkLimit("footerBytes", script.footerLength + script.metadataLength, "The size of the ORC footer");
  const compression = await Compression.load(script.compressionKind, script.blockSize);
  const footerStart = size - script.length - script.footerLength;
  const metadata = { offset: footerStart - script.metadataLength, length: script.metadataLength };
  const footer = await file.use([{ offset: footerStart, length: script.footerLength }], ([stored]) =>
    parseFooter(expandMetadata(stored, compression), metadata.offset),
  );
  return { ...footer, compression, metadata, writerVersion: script.writerVersion };
}

const POSTSCRIPT = {
  footerLength: 1,
  compression: 2,
  blockSize: 3,
  version: 4,
  metadataLength: 5,
  writerVersion: 6,
  magic: 8000,
};

type Postscript = Record<
  "length" | "footerLength" | "metadataLength" | "compressionKind" | "blockSize" | "writerVersion",
  number
>;

function parsePostscript(end: Uint8Array): Postscript {
  const length = end[end.length - 1] + 1;
  const script = {
    length,
    footerLength: 0,
    metadataLength: 0,
    compressionKind: 0,
    blockSize: 256 * KIB,
    writerVersion: 0,
  };
  const version: number[] = [];
  const magic = ifWellFormed(() => {
    let stated = MAGIC;
    for (const reader = new ProtoReader(end.subarray(-length, -1)); reader.next(); ) {
      if (reader.field === POSTSCRIPT.footerLength) script.footerLength = reader.unsigned();
      else if (reader.field === POSTSCRIPT.compression) script.compressionKind = reader.unsigned();
      else if (reader.field === POSTSCRIPT.blockSize) script.blockSize = reader.unsigned();
      else if (reader.field === POSTSCRIPT.version) reader.appendTo(version);
      else if (reader.field === POSTSCRIPT.metadataLength) script.metadataLength = reader.unsigned();
      else if (reader.field === POSTSCRIPT.writerVersion) script.writerVersion = reader.unsigned();
      else if (reader.field === POSTSCRIPT.magic) stated = reader.text();
    }
    return stated;
  });
  if (magic !== MAGIC || script.footerLength === 0) throw corrupt("The file is cut short, or is not an ORC file.");
  if (version[0] > 0) throw unsupported(`Version ${version.join(".")} of the ORC format is not supported.`);
  return script;
}

const FOOTER = {
  stripes: 3,
  types: 4,
  properties: 5,
  rowCount: 6,
  statistics: 7,
  stride: 8,
  writer: 9,
  encryption: 10,
  calendar: 11,
};
const PROPERTY = { key: 1, value: 2 };

type Footer = Omit<Tail, "compression" | "metadata" | "writerVersion">;

function parseFooter(message: Uint8Array, contentEnd: number): Footer {
  const footer: Omit<Footer, "root"> = {
    rowCount: 0,
    stripes: [],
    stride: 0,
    statistics: [],
    writtenByJava: true,
    properties: new Map(),
  };
  const types: Uint8Array[] = [];
  for (const reader = new ProtoReader(message); reader.next(); ) {
    if (reader.field === FOOTER.stripes)
      footer.stripes.push(parseStripe(reader.bytes(), footer.stripes.at(-1), contentEnd));
    else if (reader.field === FOOTER.types) types.push(reader.bytes());
    else if (reader.field === FOOTER.properties) footer.properties.set(...parseProperty(reader.bytes()));
    else if (reader.field === FOOTER.rowCount) footer.rowCount = reader.unsigned();
    else if (reader.field === FOOTER.statistics) footer.statistics.push(reader.bytes());
    else if (reader.field === FOOTER.stride) footer.stride = reader.unsigned();
    else if (reader.field === FOOTER.writer) footer.writtenByJava = reader.unsigned() === 0;
    else if (reader.field === FOOTER.calendar) footer.calendar = CALENDARS[reader.unsigned()];
    else if (reader.field === FOOTER.encryption && reader.bytes().length > 0) {
      throw unsupported("ORC column encryption is not supported.");
    }
  }
  if (!Number.isSafeInteger(footer.rowCount) || footer.rowCount !== (footer.stripes.at(-1)?.endRow ?? 0)) {
    throw corrupt(`The ORC stripes do not hold the ${footer.rowCount} rows that the footer promises.`);
  }
  const root = parseSchema(types);
  if (root.kind !== "struct") throw unsupported(`An ORC file whose rows are of type ${root.kind} is not supported.`);
  return { ...footer, root };
}

function parseProperty(message: Uint8Array): [key: string, value: Uint8Array] {
  const property: [string, Uint8Array] = ["", message.subarray(0, 0)];
  for (const reader = new ProtoReader(message); reader.next(); ) {
    if (reader.field === PROPERTY.key) property[0] = reader.text();
    else if (reader.field === PROPERTY.value) property[1] = reader.bytes();
  }
  return property;
}

function parseStripe(message: Uint8Array, previous: Stripe | undefined, contentEnd: number): Stripe {
  const [offset, indexLength, dataLength, footerLength, rowCount] = unsignedFields(message, 5);
  const footer = { offset: offset + indexLength + dataLength, length: footerLength };
  const earliest = previous ? previous.footer.offset + previous.footer.length : 0;
  if (offset < earliest || footer.offset + footer.length > contentEnd) throw corrupt("An ORC stripe is out of place.");
  const startRow = previous?.endRow ?? 0;
  return { startRow, endRow: startRow + rowCount, index: { offset, length: indexLength }, footer, indexes: new Map() };
}
