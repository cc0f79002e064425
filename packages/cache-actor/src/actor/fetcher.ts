import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import type { Backend, BackendDescriptor } from "@paimon-scan/storage/backend";
import { isRemote } from "@paimon-scan/storage/paths";
import type { StoreRouter } from "@paimon-scan/storage/router";
import type { CachedFile, FetchCommand } from "../cache/messages.ts";
import type { FetchCrew } from "./fetch-crew.ts";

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
  private readonly foundAtFallback = new WeakSet<CachedFile>();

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

  private async readEither(file: CachedFile, read: (path: string) => Promise<void>): Promise<void> {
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
