import { copyBytes } from "@paimon-scan/base/bytes";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { endsEarly } from "../store.ts";
import { badReply } from "./faults.ts";
import type { Reply } from "./reply.ts";

const MAX_WHOLE_FILE_BYTES = 2 ** 31 - 1;
const MAX_TEXT_BYTES = 256 * 2 ** 20;

async function wholeBody(reply: Reply, file: string, maxBytes = MAX_WHOLE_FILE_BYTES): Promise<Uint8Array> {
  const check = (bytes: number): void => {
    if (bytes > maxBytes)
      throw new PaimonScanError("LIMIT_EXCEEDED", `The reply is over ${maxBytes} bytes long.`, { file });
  };
  check(statedLength(reply) ?? 0);
  const chunks: Buffer[] = [];
  const length = await reply.drain((chunk, position) => {
    check(position + chunk.length);
    chunks.push(Buffer.from(chunk));
  });
  const bytes = new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length);
  let filled = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}

export async function textBody(reply: Reply, file: string, maxBytes = MAX_TEXT_BYTES): Promise<string> {
  return new TextDecoder().decode(await wholeBody(reply, file, maxBytes));
}

/**
 * Absent unless the text is a JSON object. The caller checks each field that it uses. The parser's own error is dropped: it
 * quotes the text, which may hold a token.
 */
export function objectIn<T = Record<string, unknown>>(text: string): Partial<T> | undefined {
  try {
    const json = JSON.parse(text);
    return typeof json === "object" && json !== null && !Array.isArray(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** A whole file. Its end must be marked, or a dropped connection would pass for it. */
export function fileBody(reply: Reply, file: string): Promise<Uint8Array> {
  if (reply.statusCode !== 200) throw badReply(file, `HTTP ${reply.statusCode} for a whole file`);
  if (statedLength(reply) === undefined && !reply.headers["transfer-encoding"])
    throw badReply(file, "it has no length");
  return wholeBody(reply, file);
}

/** Fills `target` from a body of exactly `bodyBytes`, leaving out the first `skipBytes`. */
export async function fillFromBody(
  reply: Reply,
  file: string,
  target: Uint8Array,
  skipBytes = 0,
  bodyBytes = target.length,
): Promise<void> {
  const length = await reply.drain((chunk, position) => {
    if (position + chunk.length > bodyBytes) throw badReply(file, `more than ${bodyBytes} bytes`);
    const start = Math.max(position, skipBytes);
    const end = Math.min(position + chunk.length, skipBytes + target.length);
    if (end - start === chunk.length) copyBytes(chunk, target, start - skipBytes);
    else if (end > start) copyBytes(chunk.subarray(start - position, end - position), target, start - skipBytes);
  });
  if (length < bodyBytes) throw badReply(file, `${length} bytes of ${bodyBytes}`);
}

export function statedLength(reply: Reply): number | undefined {
  const text = reply.headers["content-length"];
  return text === undefined ? undefined : Number(text);
}

export function rangeHeader(offset: number, length: number): { range: string } {
  return { range: `bytes=${offset}-${offset + length - 1}` };
}

/** Reads the reply to a `Range` request. A server that ignores the header may send up to `wholeFileBytes` instead. */
export async function rangeBody(
  reply: Reply,
  file: string,
  offset: number,
  target: Uint8Array,
  wholeFileBytes = 0,
): Promise<void> {
  const wantedEnd = offset + target.length;
  if (reply.statusCode === 416) throw endsEarly(file, wantedEnd);
  const range = contentRange(reply);
  if (range) {
    if (range.size !== undefined && range.size < wantedEnd) throw endsEarly(file, wantedEnd);
    if (range.start === offset && range.end === wantedEnd) return fillFromBody(reply, file, target);
    throw badReply(file, `bytes ${range.start} to ${range.end} instead of ${offset} to ${wantedEnd}`);
  }
  const size = reply.statusCode === 200 ? statedLength(reply) : undefined;
  if (size === undefined) throw badReply(file, `HTTP ${reply.statusCode} with no range`);
  if (size > Math.max(wholeFileBytes, wantedEnd) || (wholeFileBytes === 0 && offset > 0)) {
    throw badReply(file, "the whole file; the server must support range requests");
  }
  if (size < wantedEnd) throw endsEarly(file, wantedEnd);
  return fillFromBody(reply, file, target, offset, size);
}

/**
 * A file's size, from the reply to a request for its first byte. That beats `HEAD`, whose errors give no reason and
 * which a presigned URL does not allow.
 */
export async function sizeFromFirstByte(reply: Reply, file: string): Promise<number> {
  // Azurite gives the range of an empty file as `0--1/0`.
  if (reply.statusCode === 416 || reply.headers["content-range"]?.endsWith("/0")) return 0;
  const range = contentRange(reply);
  const size = range || reply.statusCode !== 200 ? range?.size : statedLength(reply);
  if (size === undefined || !Number.isSafeInteger(size)) throw badReply(file, "it does not state the file's size");
  // Reading a short body to its end keeps the connection for the next request.
  if ((statedLength(reply) ?? 2) <= 1) await reply.drain(() => {});
  return size;
}

function contentRange(reply: Reply): { start: number; end: number; size: number | undefined } | undefined {
  const match = /^bytes (\d+)-(\d+)\/(\d+|\*)$/i.exec(reply.headers["content-range"] ?? "");
  if (!match) return undefined;
  return { start: Number(match[1]), end: Number(match[2]) + 1, size: match[3] === "*" ? undefined : Number(match[3]) };
}
