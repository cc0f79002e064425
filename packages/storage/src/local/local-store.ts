import * as fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { type ErrorCode, messageOf, PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import { localPathOf } from "../paths.ts";
import type { Store, StoreEntry } from "../store.ts";
import { endsEarly, readIfPresent } from "../store.ts";

const open = promisify(fs.open);
const fstat = promisify(fs.fstat);
const read = promisify(fs.read);

// Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
const OPEN_FLAGS = fs.constants.O_RDONLY | (fs.constants.O_NONBLOCK ?? 0);
const MAX_READ_BYTES = 2 ** 30;
const INLINE_READ_BYTES = 128 * 1024;
const SLOW_CALL_MILLIS = 5;
const CALLS_POOLED_AFTER_SLOW = 32;
const MAX_KNOWN_FOLDERS = 4096;
/** Linux's numbers for ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, none of which asks a server. */
const DISK_TYPES = new Set([0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630]);

const CODES: Readonly<Record<string, readonly [ErrorCode, string]>> = {
  ENOENT: ["NOT_FOUND", "No such file."],
  ENOTDIR: ["NOT_FOUND", "No such file."],
  ENAMETOOLONG: ["NOT_FOUND", "No such file: the name is too long."],
  EACCES: ["FORBIDDEN", "Permission denied."],
  EPERM: ["FORBIDDEN", "Permission denied."],
};

interface OpenFile {
  descriptor: number | Promise<number>;
  users: number;
}

export class LocalStore implements Store {
  private pooledCalls = 0;
  /** Reads that begin together share a descriptor. A later one opens the path anew, and so sees a replaced file. */
  private readonly justOpened = new Map<string, OpenFile>();
  /** Whether a polled folder is known to lie on a disk of this machine. */
  private readonly onDisk = new Map<string, boolean>();

  /**
   * A trip through libuv's thread pool costs more than a small read from the page cache. With `mayBlock`, which is for
   * threads that the application does not run on, such calls are made inline for as long as they prove quick.
   */
  constructor(private readonly mayBlock = false) {}

  read(path: string, signal?: AbortSignal): Promise<Uint8Array> {
    return this.withFile(path, signal, async (file) => {
      const size = sizeOfFile(this.inline(() => fs.fstatSync(file)) ?? (await fstat(file)), path);
      const bytes = Buffer.allocUnsafeSlow(size);
      return new Uint8Array(bytes.buffer, 0, await this.fill(file, 0, bytes));
    });
  }

  /** On a disk the kernel answers from memory, in microseconds, so this is done inline on any thread. */
  async poll(path: string, signal?: AbortSignal): Promise<Uint8Array | undefined> {
    throwIfAborted(signal);
    const local = localPathOf(path);
    const found = this.inline(() => readSmallFile(local), this.isOnDisk(dirname(local)));
    return found ? found.bytes : readIfPresent(this, path, signal);
  }

  readInto(path: string, offset: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    return this.withFile(path, signal, async (file) => {
      if ((await this.fill(file, offset, target)) < target.length) throw endsEarly(path, offset + target.length);
    });
  }

  async size(path: string, signal?: AbortSignal): Promise<number> {
    throwIfAborted(signal);
    try {
      return sizeOfFile(await fs.promises.stat(localPathOf(path)), path);
    } catch (error) {
      throw translate(error, path);
    }
  }

  async list(path: string, signal?: AbortSignal): Promise<StoreEntry[]> {
    throwIfAborted(signal);
    const folder = localPathOf(path);
    try {
      const entries = await fs.promises.readdir(folder, { withFileTypes: true });
      return await Promise.all(entries.map((entry) => describe(folder, entry)));
    } catch (error) {
      const failure = translate(error, path);
      if (failure.code === "NOT_FOUND") return [];
      throw failure;
    }
  }

  private async withFile<T>(
    path: string,
    signal: AbortSignal | undefined,
    use: (file: number) => Promise<T>,
  ): Promise<T> {
    throwIfAborted(signal);
    try {
      const file = this.justOpened.get(path) ?? this.open(path);
      file.users++;
      const descriptor = await file.descriptor;
      try {
        return await use(descriptor);
      } finally {
        // Closing a file that was only read has nothing to flush.
        if (--file.users === 0) fs.closeSync(descriptor);
      }
    } catch (error) {
      throw translate(error, path);
    }
  }

  private open(path: string): OpenFile {
    const local = localPathOf(path);
    const file = { descriptor: this.inline(() => fs.openSync(local, OPEN_FLAGS)) ?? open(local, OPEN_FLAGS), users: 0 };
    this.justOpened.set(path, file);
    // Queued before any reader goes on, so that none joins a file that is about to close.
    void Promise.resolve().then(() => this.justOpened.delete(path));
    return file;
  }

  /** Returns the number of bytes read, which is short only at the end of the file. */
  private async fill(file: number, offset: number, target: Uint8Array): Promise<number> {
    let filled = 0;
    while (filled < target.length) {
      const length = Math.min(target.length - filled, MAX_READ_BYTES);
      const request = [file, target, filled, length, offset + filled] as const;
      const inlined = length <= INLINE_READ_BYTES ? this.inline(() => fs.readSync(...request)) : undefined;
      const count = inlined ?? (await read(...request)).bytesRead;
      if (count === 0) break;
      filled += count;
    }
    return filled;
  }

  /** False until the answer has come. */
  private isOnDisk(folder: string): boolean {
    const { onDisk } = this;
    const known = onDisk.get(folder);
    if (known !== undefined || process.platform !== "linux") return known ?? false;
    if (onDisk.size >= MAX_KNOWN_FOLDERS) onDisk.clear();
    onDisk.set(folder, false);
    fs.statfs(folder, (error, stats) =>
      error ? onDisk.delete(folder) : onDisk.set(folder, DISK_TYPES.has(stats.type)),
    );
    return false;
  }

  private inline<T>(call: () => T, mayBlock = this.mayBlock): T | undefined {
    if (!mayBlock || this.pooledCalls-- > 0) return undefined;
    const start = performance.now();
    const result = call();
    this.pooledCalls = performance.now() - start > SLOW_CALL_MILLIS ? CALLS_POOLED_AFTER_SLOW : 0;
    return result;
  }
}

/** Makes no error for an absent file. It gives up on anything unusual, which an ordinary read then reports. */
function readSmallFile(local: string): { bytes: Uint8Array | undefined } | undefined {
  let file: number | undefined;
  try {
    const stats = fs.statSync(local, { throwIfNoEntry: false });
    if (!stats) return { bytes: undefined };
    if (!stats.isFile() || stats.size > INLINE_READ_BYTES) return undefined;
    file = fs.openSync(local, OPEN_FLAGS);
    // One byte more shows a file that was replaced by a longer one meanwhile.
    const bytes = Buffer.allocUnsafe(stats.size + 1);
    return fs.readSync(file, bytes, 0, bytes.length, 0) === stats.size ? { bytes: bytes.subarray(0, -1) } : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) fs.closeSync(file);
  }
}

async function describe(folder: string, entry: fs.Dirent): Promise<StoreEntry> {
  const { name } = entry;
  const target = entry.isSymbolicLink() ? await fs.promises.stat(`${folder}/${name}`).catch(() => entry) : entry;
  return { name, isDirectory: target.isDirectory() };
}

// A folder counts as absent, as it does on an object store.
function sizeOfFile(stats: fs.Stats, path: string): number {
  if (stats.isFile()) return stats.size;
  if (stats.isDirectory()) throw new PaimonScanError("NOT_FOUND", "This is a folder, not a file.", { file: path });
  throw new PaimonScanError("IO_ERROR", "This is not a regular file.", { file: path });
}

function translate(error: unknown, file: string): PaimonScanError {
  if (error instanceof PaimonScanError) return error;
  const known = CODES[(error as NodeJS.ErrnoException).code ?? ""];
  const [code, message] = known ?? ["IO_ERROR", `Cannot read the file: ${messageOf(error)}`];
  return new PaimonScanError(code, message, { file, cause: error });
}
