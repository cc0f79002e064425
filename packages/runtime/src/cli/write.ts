import { createWriteStream, writeFileSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import { type Destination, destinationOf } from "./destination.ts";

export type Pieces = AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>;

export function outputDestination(file: string | undefined): Destination {
  try {
    return destinationOf(file);
  } catch (cause) {
    throw outputError(file, cause);
  }
}

/**
 * Writes all the pieces, or fails. They go to the file if one is named, else to stdout. No piece is looked at once the
 * next has been asked for, so their memory may be on loan.
 */
export async function writeOutput(pieces: Pieces, file: string | undefined, signal: AbortSignal): Promise<void> {
  await write(pieces, outputDestination(file), signal).catch((cause) => {
    throw outputError(file, cause);
  });
}

function outputError(file: string | undefined, cause: unknown): PaimonScanError {
  return cause instanceof PaimonScanError ? cause : fileError(`write ${file ?? "to stdout"}`, file, cause);
}

export function fileError(action: string, file: string | undefined, cause: unknown): PaimonScanError {
  // A system error's message ends with the path of the draft, which the user never named.
  const reason = messageOf(cause).replace(/, \w+ '.*$/s, "");
  return new PaimonScanError("IO_ERROR", `Cannot ${action}: ${reason}`, { file, cause });
}

async function write(pieces: Pieces, destination: Destination, signal: AbortSignal): Promise<void> {
  const { path, stats, descriptor, isReplaceable } = destination;
  if (isReplaceable) return replaceFile(pieces, destination, { signal });
  if (descriptor === 1 || descriptor === 2) return writeStandard(pieces, destination, signal);
  // A pipe is opened anew, as the inherited end may be one that does not wait for room.
  const fd = stats?.isFIFO() ? undefined : descriptor;
  const stream = createWriteStream(path, { fd, flags: stats?.isFile() ? "a" : "w" });
  return pipeline(copiesOf(pieces), stream, { signal });
}

async function* copiesOf(pieces: Pieces): AsyncGenerator<Buffer> {
  for await (const piece of pieces) yield Buffer.from(piece);
}

/** Each piece has left the process before the next is asked for, so a checkpoint never runs ahead of the output. */
async function writeStandard(pieces: Pieces, { descriptor, stats }: Destination, signal: AbortSignal): Promise<void> {
  const stream = descriptor === 1 ? process.stdout : process.stderr;
  // To a file or a device, Node's stream takes a short write for a whole one.
  const isReliable = stream.isTTY || stats?.isFIFO() || stats?.isSocket();
  for await (const piece of pieces) {
    signal.throwIfAborted();
    if (isReliable) await new Promise((resolve, reject) => stream.write(piece, (e) => (e ? reject(e) : resolve(e))));
    else writeFileSync(descriptor as number, piece);
  }
}

/** The file appears whole or not at all, and an older one stays until then. `flush` has it reach the disk first. */
export async function replaceFile(
  pieces: Pieces,
  { path, stats }: Destination,
  { signal, flush = false }: { signal?: AbortSignal; flush?: boolean },
): Promise<void> {
  const draft = join(dirname(path), `.paimon-scan-${crypto.randomUUID()}.tmp`);
  const file = await open(draft, "wx", stats?.mode);
  try {
    for await (const piece of pieces) {
      signal?.throwIfAborted();
      // The command's thread has nothing else to do, and handing a write to another costs more than most writes.
      writeFileSync(file.fd, piece);
    }
    if (flush) await file.sync();
    await file.close();
    signal?.throwIfAborted();
    await rename(draft, path);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}
