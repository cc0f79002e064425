import type { Options } from "@paimon-scan/base/option-table";
import type { RequestLimits, S3Settings, StoreSettings } from "@paimon-scan/base/store-options";
import { isRemote, splitRemote } from "./paths.ts";
import type { Store } from "./store.ts";

/** Where the stores are and who reads them, as plain data for any thread. Keys that the caller gave travel in it. */
export interface BackendDescriptor extends StoreSettings {
  /**
   * Names the servers and the principal, alike in every process, and holds no secret. Session tokens, URL signatures
   * and request limits do not change it. Whatever the environment's credentials are, they count as one principal.
   * Caches and request lanes are keyed by it, so a renewed token drops nothing and two principals share nothing.
   */
  readonly id: string;
  readonly requests: RequestSettings;
  /** For S3, where neither an option nor the endpoint names one. */
  readonly defaultRegion: string | undefined;
  /** The whole URL of a single file, if it has a password or a query, which its path leaves out. */
  readonly secretUrl: string | undefined;
  /** A table names the files, so a web server's redirect would lead past `external-paths.allowed`. */
  readonly isOfTable?: boolean;
  /** For a table of a REST catalog, which then gives the stores' settings in place of these. */
  readonly catalog?: CatalogAccess;
}

export interface RequestSettings extends RequestLimits {
  /** The environment's, or one store's own. Their URLs may hold passwords. */
  readonly proxies?: Record<"http" | "https" | "except", string | undefined> | { all: string };
}

/** A table in a REST catalog. It holds no secret, and does not say where the catalog is. */
export interface TableReference {
  warehouse: string;
  database: string;
  table: string;
  /** Kept through a rename, and new for a re-created table. */
  id: string;
  /** The catalog only knows where its folder is. */
  isExternal: boolean;
}

export interface CatalogAccess {
  /** The caller's options for the catalog and the stores. */
  levels: readonly Options[];
  table: TableReference;
}

export interface BuiltInStore extends Store {
  /** The sizes of a folder's finished files by name, in one request. Nothing if it has more, or the store cannot say. */
  listIfFew?(path: string, most: number, signal?: AbortSignal): Promise<Map<string, number> | undefined>;
}

/** The stores of one descriptor, on one thread. */
export interface Backend extends BuiltInStore {
  readonly id: string;
  /** The ID for a cache that runtimes share: each may have stores of its own under the same schemes. */
  readonly processWideId: string;
}

/** For the calling thread: the others have only the copy of the environment that they started with. */
export function describeBackend(settings: StoreSettings, secretUrl?: string): BackendDescriptor {
  const { env } = process;
  const defaultEndpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined;
  const located = (own: S3Settings): S3Settings => ({ ...own, endpoint: own.endpoint ?? defaultEndpoint });
  const s3 = located(settings.s3);
  const buckets = settings.buckets && new Map([...settings.buckets].map(([name, own]) => [name, located(own)]));
  const defaultRegion = env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined;
  const webhdfs = { ...settings.webhdfs, user: settings.webhdfs.user ?? env.HADOOP_USER_NAME };
  // A token is all that names its principal. One for HDFS stays the same when it is renewed.
  const { endpoint, user, delegationToken, ...cluster } = webhdfs;
  const { proxyHost, proxyUser, proxyPassword, ...gcs } = settings.gcs;
  const ofBuckets = buckets && new Map([...buckets].map(([name, own]) => [name, identityOf(own)]));
  const others = inOrder({ ofBuckets, gcs, azure: settings.azure, accounts: settings.accounts, cluster });
  const parts = [...identityOf(s3), defaultRegion, ...identityOf(settings.oss), endpoint, user, delegationToken];
  const id = digestOf(others === undefined ? parts : [...parts, others]);
  return { ...settings, s3, buckets, webhdfs, requests: withProxies(settings.requests), id, defaultRegion, secretUrl };
}

/** For the calling thread too. */
export function withProxies(limits: RequestLimits): RequestSettings {
  const variable = (name: string): string | undefined => process.env[name] || process.env[name.toUpperCase()];
  const [http, https] = [variable("http_proxy"), variable("https_proxy")];
  return http || https ? { ...limits, proxies: { http, https, except: variable("no_proxy") } } : limits;
}

/** Names the server that a path's requests wait for, as one principal. Local files share one name. */
export function laneOf({ id }: BackendDescriptor, path: string): string {
  if (!isRemote(path)) return "";
  const { scheme, authority } = splitRemote(path);
  return `${id}:${scheme}:${authority}`;
}

function identityOf({ endpoint, region, pathStyle, anonymous, accessKey, usesTls }: S3Settings): unknown[] {
  const scheme = usesTls === false ? "http:" : "https:";
  const server = endpoint?.replace(/^(?=\/\/)/, scheme) ?? (usesTls === false ? scheme : undefined);
  return [server, region, pathStyle, anonymous || accessKey];
}

/** Settings as nested lists, alike in whichever order they were given. Undefined if none has a value. */
function inOrder(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  const given = entries.map(([key, one]) => [key, inOrder(one)]).filter(([, one]) => one !== undefined);
  return given.length === 0 ? undefined : given.sort(([a], [b]) => (a < b ? -1 : 1));
}

export function digestOf(parts: readonly unknown[]): string {
  // A read of local files need not load the crypto module.
  if (parts.every((part) => part === undefined)) return "default";
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  return hash.update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}
