import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import type { Backend, BackendDescriptor } from "@paimon-scan/storage/backend";
import { isRemote } from "@paimon-scan/storage/paths";
import type { StoreRouter } from "@paimon-scan/storage/router";
import type { FetchCommand, FilePart } from "../cache/messages.ts";
import type { FetchCrew } from "./fetch-crew.ts";

/** On a slow disk, reads go to libuv's pool, which has this many threads. */
const PARTS_AT_ONCE = 4;

export const CANCELLED = new PaimonScanError("ABORTED", "The fetch was cancelled.");

interface Session {
  descriptor: BackendDescriptor;
  backend: Backend;
  isShort: boolean;
}

/** Carries out the cache's fetches, each through its session's backend: on this thread, or on one of the crew's. */
export class Fetcher {
  private readonly sessions = new Map<string, Session>();
  private readonly running = new Map<number, AbortController>();
  private readonly foundAtFallback = new WeakSet<FilePart>();

  constructor(
    private readonly router: StoreRouter,
    private readonly crew: FetchCrew | undefined,
  ) {}

  openSession(client: number, session: number, descriptor: BackendDescriptor, isShort = false): void {
    this.sessions.set(`${client}/${session}`, { descriptor, backend: this.router.backend(descriptor), isShort });
  }

  closeSession(client: number, session: number): void {
    this.sessions.delete(`${client}/${session}`);
  }

  async fetch(
    { fetch, client, session, file, offset }: FetchCommand,
    target: Uint8Array<SharedArrayBuffer>,
  ): Promise<void> {
    const owner = this.sessions.get(`${client}/${session}`);
    if (!owner) throw CANCELLED;
    if (file.parts) {
      return readParts(file.parts, offset, target, (part, from, share) =>
        this.readEither(part, (path) => owner.backend.readInto(path, from, share)),
      );
    }
    // A local read cannot be stopped, and is not worth a controller.
    const controller = isRemote(file.path) ? new AbortController() : undefined;
    if (controller) this.running.set(fetch, controller);
    try {
      await this.readEither(file, (path) => this.read(owner, path, offset, target, controller?.signal));
    } finally {
      this.running.delete(fetch);
    }
  }

  cancel(fetch: number): void {
    this.running.get(fetch)?.abort(CANCELLED);
  }

  private async read(
    { descriptor, backend, isShort }: Session,
    path: string,
    offset: number,
    target: Uint8Array<SharedArrayBuffer>,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const range = { backend: descriptor, path, offset };
    // A short session would feel the hop, and the wait behind others' bytes.
    if (signal && !isShort && (await this.crew?.tryFetch(range, target, signal))) return;
    await backend.readInto(path, offset, target, signal);
  }

  private async readEither(file: FilePart, read: (path: string) => Promise<void>): Promise<void> {
    const { path, fallbackPath } = file;
    if (fallbackPath === undefined || fallbackPath === path) return read(path);
    try {
      if (!this.foundAtFallback.has(file)) return await read(path);
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND")) throw error;
    }
    try {
      await read(fallbackPath);
      this.foundAtFallback.add(file);
    } catch (cause) {
      if (!hasCode(cause, "NOT_FOUND")) throw cause;
      throw new PaimonScanError("NOT_FOUND", `No such file: tried ${path} and ${fallbackPath}.`, { file: path, cause });
    }
  }
}

/** Fills `target` with a bundle's bytes from `offset` on. No read is left running when it fails. */
async function readParts(
  parts: readonly FilePart[],
  offset: number,
  target: Uint8Array,
  readPart: (part: FilePart, offset: number, target: Uint8Array) => Promise<void>,
): Promise<void> {
  let next = 0;
  /** Where the next part starts in `target`. */
  let nextStart = -offset;
  const readOn = async (): Promise<void> => {
    while (next < parts.length && nextStart < target.length) {
      const part = parts[next++];
      const start = nextStart;
      const end = start + part.size;
      nextStart = end;
      if (end > 0) await readPart(part, Math.max(0, -start), target.subarray(Math.max(0, start), end));
    }
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: PARTS_AT_ONCE }, readOn))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}
