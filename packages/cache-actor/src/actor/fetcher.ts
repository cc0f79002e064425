import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import type { Backend, BackendDescriptor } from "@paimon-scan/storage/backend";
import { isRemote } from "@paimon-scan/storage/paths";
import type { StoreRouter } from "@paimon-scan/storage/router";
import type { CachedFile, FetchCommand } from "../cache/messages.ts";

const CANCELLED = new PaimonScanError("ABORTED", "The fetch was cancelled.");

/** Carries out the cache's fetches, each through its session's backend. */
export class Fetcher {
  private readonly sessions = new Map<string, Backend>();
  private readonly running = new Map<number, AbortController>();
  private readonly foundAtFallback = new WeakSet<CachedFile>();

  constructor(private readonly router: StoreRouter) {}

  openSession(client: number, session: number, backend: BackendDescriptor): void {
    this.sessions.set(`${client}/${session}`, this.router.backend(backend));
  }

  closeSession(client: number, session: number): void {
    this.sessions.delete(`${client}/${session}`);
  }

  async fetch({ fetch, client, session, file, offset }: FetchCommand, target: Uint8Array): Promise<void> {
    const backend = this.sessions.get(`${client}/${session}`);
    if (!backend) throw CANCELLED;
    // A local read cannot be stopped, and is not worth a controller.
    const controller = isRemote(file.path) ? new AbortController() : undefined;
    if (controller) this.running.set(fetch, controller);
    try {
      await this.readEither(file, (path) => backend.readInto(path, offset, target, controller?.signal));
    } finally {
      this.running.delete(fetch);
    }
  }

  cancel(fetch: number): void {
    this.running.get(fetch)?.abort(CANCELLED);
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
