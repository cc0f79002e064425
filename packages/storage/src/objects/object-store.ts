import { type ErrorCode, PaimonScanError } from "@paimon-scan/base/errors";
import { LRUCache } from "lru-cache";
import type { BuiltInStore, RequestSettings } from "../backend.ts";
import type { Grant, GrantRequest, HeldGrants } from "../grants.ts";
import { fileBody, rangeBody, rangeHeader, sizeFromFirstByte, textBody } from "../http/bodies.ts";
import { badReply, codeOfStatus, foreignAbsence, PassingFault, quotable, statusFault } from "../http/faults.ts";
import type { HttpClient } from "../http/http-client.ts";
import type { Reply } from "../http/reply.ts";
import type { Target } from "../http/transport.ts";
import { splitRemote } from "../paths.ts";
import { MissingBucket, type StoreEntry } from "../store.ts";

/** An object or a range of it, or a page of the keys up to the next slash after a prefix. */
export type Ask = { key: string; range?: string | undefined; isProbe?: boolean } | ListingAsk;

export interface ListingAsk {
  prefix: string;
  pageToken?: string | undefined;
  /** Unless it is set, a page is as long as the service likes. */
  maxKeys?: number;
}

export interface ListingPage {
  /** Whole keys. A folder's ends in a slash. */
  keys: (string | undefined)[];
  /** Of the objects, which come first in `keys`. NaN where the service does not say. */
  sizes?: number[];
  /** Set if more pages follow. */
  nextToken: string | undefined;
}

/** What a reply that is no success says, in the service's own terms. */
export interface Refusal {
  detail: string;
  /**
   * - `no-object`, `no-bucket`: only these make a 404 an absence.
   * - `unsure`: a 404 that the reply to a probe for the object would explain.
   * - `denied`: the credentials are good, but not for this.
   * - `skewed`: the request's time may be at fault.
   * - `moved`: the next request will be addressed otherwise.
   */
  meaning?: ErrorCode | "no-object" | "no-bucket" | "unsure" | "denied" | "skewed" | "moved" | undefined;
}

/** The protocol of one bucket, for one call. `Granted` is the value of its expiring credentials. */
export interface Service<Granted = unknown> {
  readonly requests: RequestSettings;
  /** Absent if the options hold the credentials, or none are needed. */
  readonly signIn: GrantRequest | undefined;
  /** What the server must not be quoted as saying about the last request. */
  readonly secrets: readonly (string | undefined)[];
  target(ask: Ask, granted: Granted | undefined, now: Date): Target;
  refusal(reply: Reply, body: string): Refusal;
  /** A partial listing must be refused: it would hide snapshots. */
  page(text: string, file: string): ListingPage;
  /** A file may be listed and read while it is still being written. */
  readonly showsUnfinishedFiles?: boolean;
  /** For a service where a folder may be an empty object under its own name. It gets the reply to a whole read. */
  isFolder?(reply: Reply): boolean;
}

/** What one thread's object stores share. */
export class ObjectContext {
  /** How far a server's clock is ahead of ours, in milliseconds, by backend and bucket. */
  readonly skews = new LRUCache<string, number>({ max: 1024 });

  constructor(
    readonly client: HttpClient,
    readonly grants: HeldGrants,
  ) {}
}

/** One request through its attempts. */
interface Call {
  file: string;
  service: Service;
  clock: string;
  /** The skew that the last attempt allowed for. */
  skewMillis: number;
  grant?: Grant;
  meaning?: Refusal["meaning"];
}

/** For this long after credentials were replaced, a denial of access is put down to the file. */
const TRUST_MILLIS = 30_000;
/** Servers allow 15 minutes, so a smaller difference than this is not why a request was refused. */
const MIN_SKEW_MILLIS = 60_000;

/** S3, Google Cloud Storage and Azure: all that does not depend on how a request is spelled. */
export class ObjectStore implements BuiltInStore {
  constructor(
    private readonly context: ObjectContext,
    private readonly id: string,
    private readonly serviceOf: (authority: string) => Service,
  ) {}

  async read(file: string, signal?: AbortSignal): Promise<Uint8Array> {
    return this.get(file, { key: keyOf(file) }, signal, (reply, service) => {
      if (service.isFolder?.(reply)) throw new PaimonScanError("NOT_FOUND", "This is a folder, not a file.", { file });
      return fileBody(reply, file);
    });
  }

  async readInto(file: string, offset: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    if (target.length === 0) return;
    const ask = { key: keyOf(file), ...rangeHeader(offset, target.length) };
    return this.get(file, ask, signal, (reply) => rangeBody(reply, file, offset, target));
  }

  async size(file: string, signal?: AbortSignal): Promise<number> {
    const ask = { key: keyOf(file), ...rangeHeader(0, 1) };
    const size = await this.get(file, ask, signal, (reply) => sizeFromFirstByte(reply, file));
    // The refusal of a range does not say what the object is.
    const mayBeFolder = size === 0 && this.serviceOf(splitRemote(file).authority).isFolder !== undefined;
    return mayBeFolder ? (await this.read(file, signal)).length : size;
  }

  async list(file: string, signal?: AbortSignal): Promise<StoreEntry[]> {
    const prefix = prefixOf(file);
    const accept = async (reply: Reply, service: Service) => {
      const { keys, nextToken } = service.page(await textBody(reply, file), file);
      return { entries: entriesOf(keys, prefix, file), nextToken };
    };
    // A folder may be listed twice: for its marker, and for what it holds.
    const found = new Map<string, StoreEntry>();
    const tokens = new Set<string | undefined>();
    for (let pageToken: string | undefined; !tokens.has(pageToken); ) {
      tokens.add(pageToken);
      const { entries, nextToken } = await this.get(file, { prefix, pageToken }, signal, accept);
      for (const entry of entries) found.set(`${entry.isDirectory}/${entry.name}`, entry);
      if (nextToken === undefined) return [...found.values()];
      pageToken = nextToken;
    }
    throw badReply(file, "a listing that goes round in a circle");
  }

  async listIfFew(file: string, maxKeys: number, signal?: AbortSignal): Promise<Map<string, number> | undefined> {
    if (this.serviceOf(splitRemote(file).authority).showsUnfinishedFiles) return undefined;
    const prefix = prefixOf(file);
    return this.get(file, { prefix, maxKeys }, signal, async (reply, service) => {
      const { keys, sizes = [], nextToken } = service.page(await textBody(reply, file), file);
      if (nextToken !== undefined || keys.length > maxKeys) return undefined;
      const named = sizes.map((size, at) => ({ ...entriesOf([keys[at]], prefix, file)[0], size }));
      return new Map(named.filter(({ isDirectory }) => isDirectory === false).map(({ name, size }) => [name, size]));
    });
  }

  /** If credentials that we found are refused, they are sought anew, and others are tried once. */
  private async get<T>(
    file: string,
    ask: Ask,
    signal: AbortSignal | undefined,
    accept: (reply: Reply, service: Service) => Promise<T>,
  ): Promise<T> {
    const { client, grants, skews } = this.context;
    const { authority } = splitRemote(file);
    const service = this.serviceOf(authority);
    const { requests, signIn } = service;
    const call: Call = { file, service, clock: `${this.id}:${authority}`, skewMillis: 0 };
    const send = (): Promise<T> =>
      client.get(
        { id: this.id, requests },
        {
          file,
          signal,
          followRedirects: false,
          async target() {
            call.meaning = undefined;
            if (signIn) call.grant = await grants.get(signIn, signal);
            call.skewMillis = skews.get(call.clock) ?? 0;
            return service.target(ask, call.grant?.value, new Date(Date.now() + call.skewMillis));
          },
          accept: (reply) => accept(reply, service),
          refuse: (reply, body) => this.faultOf(reply, body, call),
        },
      );
    try {
      return await send();
    } catch (error) {
      const { grant, meaning } = call;
      if (meaning === "unsure" && "key" in ask) {
        await this.get(file, { key: ask.key, isProbe: true }, signal, (reply) => textBody(reply, file));
        // It is there after all, or by now.
        return send();
      }
      if (!signIn || !grant || (meaning === "denied" && Date.now() < grant.replacedAt + TRUST_MILLIS)) throw error;
      if (!(await grants.renewAfter(error, grant, signIn, signal))) throw error;
      return send();
    }
  }

  private faultOf(reply: Reply, body: string, call: Call): PaimonScanError {
    const { file, service } = call;
    const { meaning, ...said } = service.refusal(reply, body);
    call.meaning = meaning;
    const detail = quotable(said.detail, service.secrets);
    const usual = codeOfStatus(reply.statusCode);
    const fault = (code: ErrorCode, subject?: string) => statusFault(reply, file, code, detail, subject);
    const again = ({ code, message }: PaimonScanError) => new PassingFault(code, message, { file });
    switch (meaning) {
      case "no-object":
        return fault("NOT_FOUND");
      case "no-bucket":
        return new MissingBucket("NOT_FOUND", fault("NOT_FOUND", "No such bucket: the store").message, { file });
      case "denied":
        return fault("FORBIDDEN");
      case "moved":
        return again(fault(usual));
      case "skewed":
        return this.learnsSkew(reply, call) ? again(fault(usual)) : fault(usual);
      case "unsure":
      case undefined:
        return usual === "NOT_FOUND" ? foreignAbsence(reply, file, detail) : fault(usual);
      default:
        return fault(meaning);
    }
  }

  private learnsSkew(reply: Reply, { clock, skewMillis }: Call): boolean {
    const actual = Date.parse(reply.headers.date ?? "") - Date.now();
    const isNews = Math.abs(actual - skewMillis) > MIN_SKEW_MILLIS;
    if (isNews) this.context.skews.set(clock, actual);
    return isNews;
  }
}

function keyOf(file: string): string {
  const { key } = splitRemote(file);
  // A request for no key would return the bucket's listing.
  if (key === "") throw new PaimonScanError("NOT_FOUND", "This is a bucket, not a file.", { file });
  return key;
}

function prefixOf(folder: string): string {
  return splitRemote(folder).key.replace(/([^/])$/, "$1/");
}

export function entriesOf(keys: ListingPage["keys"], prefix: string, file: string): StoreEntry[] {
  const entries = keys.map((key) => {
    if (typeof key !== "string" || !key.startsWith(prefix))
      throw badReply(file, "a listed key lies outside the folder");
    const [name, ...below] = key.slice(prefix.length).split("/");
    return { name, isDirectory: below.length > 0 };
  });
  // Hadoop marks a folder with an empty object under the folder's own name.
  return entries.filter(({ name }) => name !== "");
}

export function checkBucket(bucket: string): string {
  if (/^\w[\w.-]*$/.test(bucket)) return bucket;
  throw new PaimonScanError("INVALID_ARGUMENT", "The path has no valid bucket name: expected scheme://bucket/key.");
}
