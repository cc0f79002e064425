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

/** A remote fetch. A controller costs the actor about as much as handing the fetch on, so only its own have one. */
interface Running {
  isCancelled: boolean;
  controller: AbortController | undefined;
}

/** Carries out the cache's fetches, each through its session's backend: on this thread, or on one of the crew's. */
export class Fetcher {
  private readonly sessions = new Map<string, Session>();
  private readonly running = new Map<number, Running>();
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

  fetch(command: FetchCommand, target: Uint8Array<SharedArrayBuffer>): Promise<void> {
    const { client, session, file, offset } = command;
    const owner = this.sessions.get(`${client}/${session}`);
    if (!owner) return Promise.reject(CANCELLED);
    if (isRemote(file.path)) return this.fetchRemote(command, owner, target);
    // A local read cannot be stopped.
    const read = (part: FilePart, from: number, share: Uint8Array): Promise<void> =>
      this.readEither(part, (path) => owner.backend.readInto(path, from, share));
    return file.parts ? readParts(file.parts, offset, target, read) : read(file, offset, target);
  }

  cancel(fetch: number): void {
    const running = this.running.get(fetch);
    if (!running) return;
    running.isCancelled = true;
    running.controller?.abort(CANCELLED);
    this.crew?.cancel(fetch);
  }

  private async fetchRemote(
    { fetch, file, offset }: FetchCommand,
    { descriptor, backend, isShort }: Session,
    target: Uint8Array<SharedArrayBuffer>,
  ): Promise<void> {
    const running: Running = { isCancelled: false, controller: undefined };
    // A short session would feel the hop, and the wait behind others' bytes.
    const crew = isShort ? undefined : this.crew;
    const read = async (path: string): Promise<void> => {
      const range = { backend: descriptor, path, offset };
      if (crew && !running.isCancelled && (await crew.tryFetch(fetch, range, target))) return;
      if (running.isCancelled) throw CANCELLED;
      running.controller ??= new AbortController();
      await backend.readInto(path, offset, target, running.controller.signal);
    };
    this.running.set(fetch, running);
    try {
      await this.readEither(file, read);
    } finally {
      this.running.delete(fetch);
    }
  }

  private readEither(file: FilePart, read: (path: string) => Promise<void>): Promise<void> {
    const { path, fallbackPath = path } = file;
    return fallbackPath === path ? read(path) : this.readWithFallback(file, fallbackPath, read);
  }

  private async readWithFallback(
    file: FilePart,
    fallbackPath: string,
    read: (path: string) => Promise<void>,
  ): Promise<void> {
    const { path } = file;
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
