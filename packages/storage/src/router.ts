import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import type { Backend, BackendDescriptor, BuiltInStore } from "./backend.ts";
import type { HeldGrants } from "./grants.ts";
import type { HttpClient } from "./http/http-client.ts";
import { LocalStore } from "./local/local-store.ts";
import { schemeOf } from "./paths.ts";
import type { RemoteFamily, RemoteStores } from "./remote-stores.ts";
import { poll, type Store } from "./store.ts";

/** Stores that the caller supplies, by scheme. They take precedence over the built-in ones. */
export type CustomStores = Readonly<Record<string, Store>>;

export interface RouterSettings {
  /** Lets small local reads block this thread. Never set it on the application's thread. */
  mayBlock?: boolean;
}

const FAMILIES = new Map<string, RemoteFamily>([
  ["s3", "s3"],
  ["s3a", "s3"],
  ["s3n", "s3"],
  ["oss", "oss"],
  ["gs", "gcs"],
  ["abfs", "azure"],
  ["abfss", "azure"],
  ["wasb", "azure"],
  ["wasbs", "azure"],
  ["http", "http"],
  ["https", "http"],
  ["hdfs", "webhdfs"],
  ["webhdfs", "webhdfs"],
  ["swebhdfs", "webhdfs"],
]);

let lastRouter = 0;

/** One thread's stores and connections, for all the backends of a runtime. It sends each path to its scheme's store. */
export class StoreRouter {
  private readonly serial = ++lastRouter;
  private readonly stores: ReadonlyMap<string, Store>;
  private closed = false;
  private remote: RemoteStores | undefined;

  /** The `custom` stores must keep the contract. */
  constructor(
    custom: ReadonlyMap<string, Store>,
    private readonly grants: HeldGrants,
    settings: RouterSettings = {},
  ) {
    this.stores = new Map([["file", new LocalStore(settings.mayBlock)], ...custom]);
  }

  /** It holds nothing of its own, so there is no need to keep or close it. */
  backend(descriptor: BackendDescriptor): Backend {
    const storeOf = (path: string): BuiltInStore | Promise<BuiltInStore> => this.storeOf(path, descriptor);
    return {
      id: descriptor.id,
      processWideId: `${this.serial}:${descriptor.id}`,
      read: async (path, signal) => (await storeOf(path)).read(path, signal),
      readInto: async (path, offset, target, signal) => (await storeOf(path)).readInto(path, offset, target, signal),
      size: async (path, signal) => (await storeOf(path)).size(path, signal),
      list: async (path, signal) => (await storeOf(path)).list(path, signal),
      listIfFew: async (path, most, signal) => (await storeOf(path)).listIfFew?.(path, most, signal),
      poll: async (path, signal) => poll(await storeOf(path), path, signal),
    };
  }

  /** For the requests of a catalog service, which share the stores' connections and retries. */
  async httpClient(): Promise<HttpClient> {
    return (this.remote ?? (await this.loadRemote())).client;
  }

  /** Connections that a request is using. */
  get sockets(): number {
    return this.remote?.client.sockets ?? 0;
  }

  /** Drops every connection; requests in flight reject. */
  close(): void {
    this.closed = true;
    this.remote?.client.close();
  }

  private storeOf(path: string, backend: BackendDescriptor): Store | Promise<Store> {
    if (this.closed) throw new PaimonScanError("CLOSED", "The runtime is closed.");
    const scheme = schemeOf(path);
    const store = this.stores.get(scheme);
    if (store) return store;
    const family = FAMILIES.get(scheme);
    if (family) return this.remote?.of(family, backend) ?? this.loadRemote().then(() => this.storeOf(path, backend));
    const known = [...new Set([...this.stores.keys(), ...FAMILIES.keys()])].join(", ");
    throw unsupported(`There is no store for ${scheme}:// paths. Use one of ${known}, or supply a store.`, {
      file: path,
    });
  }

  private async loadRemote(): Promise<RemoteStores> {
    const { RemoteStores } = await import("./remote-stores.ts");
    this.remote ??= new RemoteStores(this.grants);
    if (this.closed) this.remote.client.close();
    return this.remote;
  }
}
