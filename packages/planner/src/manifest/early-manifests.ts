import { onAbort, UNWANTED } from "@paimon-scan/base/abort";
import { orRefusal } from "@paimon-scan/base/option-parsers";
import type { TableSettings } from "@paimon-scan/base/settings";
import { isRemote, joinPath } from "@paimon-scan/storage/paths";
import { LRUCache } from "lru-cache";
import type { MetadataCache } from "../cache/metadata-cache.ts";
import type { PlannerContext } from "../context.ts";
import { inBackground } from "../pacing.ts";

/** A folder with more files is left alone. By default a table keeps ten snapshots, with two lists each. */
const MAX_LISTED = 48;
const INDEX_MANIFEST = /^index-manifest-/;
/** A kind of file is fetched if the folder has no more of it than this. Only the newest lists will be wanted. */
const KINDS = [
  { pattern: /^manifest-list-/, most: 8 },
  { pattern: INDEX_MANIFEST, most: 4 },
  { pattern: /^manifest-(?!list-)/, most: 16 },
];
const MAX_FILE_BYTES = 64 * 1024;
/** What no query has taken by then is let go. A request that still waits is ended, or it would keep the process alive. */
const KEPT_MILLIS = 5000;

type Listed = [name: string, size: number];
/** A request that ends after `KEPT_MILLIS`, unless it is kept. */
interface Guess<T> {
  reply: Promise<T>;
  keep(): void;
}
/** By path. One that a plan has asked for is here as `undefined`. */
type Files = Map<string, (Guess<Uint8Array | undefined> & { size: number }) | undefined>;

/** The folders that a runtime has listed. A table that is opened again finds its manifests in the cache. */
const listedFolders = new WeakMap<MetadataCache, LRUCache<string, true>>();

/**
 * Only a snapshot names its lists, and only they name the manifests: two more round trips. A table with few commits has
 * so few of either that its first plan asks for them all, beside the snapshot. They are still used only if it names them.
 */
export class EarlyManifests {
  private readonly folder: string;
  private listing: Promise<Listed[]> | undefined;
  private files: Files | undefined;
  /** The context's, when the files were asked for. */
  private giveUps = 0;

  constructor(
    private readonly context: PlannerContext,
    root: string,
  ) {
    this.folder = joinPath(root, "manifest");
  }

  /** For when the table is opened. Nothing ever waits for the listing, or fails with it. */
  list(): void {
    const { store, caches, managed, sharedSignal } = this.context;
    if (!isRemote(this.folder) || managed || caches.external) return;
    const listed = listedFolders.get(caches.metadata) ?? new LRUCache<string, true>({ max: 1024 });
    const key = `${store.id}:${this.folder}`;
    if (listed.get(key)) return;
    listedFolders.set(caches.metadata, listed.set(key, true));
    const { reply } = guess(sharedSignal, async (signal) => store.listIfFew?.(this.folder, MAX_LISTED, signal));
    this.listing = reply.then(worthFetching, () => []);
  }

  /** For when a query begins. Only the first call does anything. */
  fetch(settings: TableSettings): void {
    const { listing, folder } = this;
    if (!listing) return;
    const files: Files = new Map();
    [this.listing, this.files, this.giveUps] = [undefined, files, this.context.giveUps];
    void listing.then((listed) => {
      const usesIndexes = orRefusal(() => settings.deletionVectors || settings.dataEvolution) === true;
      for (const [name, size] of listed.filter(([name]) => usesIndexes || !INDEX_MANIFEST.test(name))) {
        const path = joinPath(folder, name);
        if (!this.files || files.has(path)) continue;
        files.set(path, {
          size,
          ...guess(this.context.sharedSignal, (signal) => this.read(path, size, files, signal)),
        });
      }
    });
    setTimeout(() => (this.files = undefined), KEPT_MILLIS).unref();
  }

  /** Nothing if the caller must read the file itself. `size` is what the file's parent promised, if it did. */
  take(path: string, size: number | undefined): Promise<Uint8Array | undefined> | undefined {
    if (this.context.giveUps !== this.giveUps) this.files = undefined;
    const file = this.files?.get(path);
    this.files?.set(path, undefined);
    if (!file || (size !== undefined && size !== file.size)) return undefined;
    file.keep();
    return file.reply;
  }

  private async read(
    path: string,
    listedSize: number,
    files: Files,
    signal: AbortSignal,
  ): Promise<Uint8Array | undefined> {
    try {
      const bytes = await this.context.store.read(path, signal);
      return bytes.length === listedSize ? bytes : undefined;
    } catch (error) {
      // A failure is only that of a plan that waited for it. The request also ends when the table's queries give up,
      // though another handle's may be waiting for the same load.
      if (files.get(path) || signal.aborted) return undefined;
      throw error;
    }
  }
}

function guess<T>(shared: AbortSignal, ask: (signal: AbortSignal) => Promise<T>): Guess<T> {
  const request = new AbortController();
  const listening = onAbort(shared, (error) => request.abort(error));
  const timer = setTimeout(() => request.abort(UNWANTED), KEPT_MILLIS).unref();
  const keep = (): void => clearTimeout(timer);
  const reply = ask(request.signal).finally(() => {
    keep();
    listening?.[Symbol.dispose]();
  });
  return { reply: inBackground(reply), keep };
}

/** Some stores show a file while it is written: as empty, or shorter than its parent will promise. */
function worthFetching(sizes: ReadonlyMap<string, number> = new Map()): Listed[] {
  return KINDS.flatMap(({ pattern, most }) => {
    const files = [...sizes].filter(([name, size]) => size > 0 && pattern.test(name));
    return files.length <= most && files.every(([, size]) => size <= MAX_FILE_BYTES) ? files : [];
  });
}
