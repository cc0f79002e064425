import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { type Asked, PROTOCOLS, type Protocol, protocolOf, type Reply, reply } from "./fake-protocols.ts";

/** What goes wrong with one request. */
export const PASSING_FAULTS = [
  "throttle",
  "server-error",
  "reset",
  "stall",
  "stall-in-body",
  "cut-body",
  "short-body",
  "wrong-range",
  "ignore-range",
] as const;
export type Fault = (typeof PASSING_FAULTS)[number] | "forbid" | "absent" | "no-bucket" | "gateway-404";

export interface FakeRequest extends Asked {
  url: URL;
  headers: IncomingMessage["headers"];
}

export interface Chaos {
  seed: number;
  /** The share of requests that meet a fault. */
  faultRate: number;
  /** Each reply waits up to this long, which reorders them. */
  maxDelayMillis: number;
  faults?: readonly Fault[];
}

export const chaosArbitrary: fc.Arbitrary<Chaos> = fc.record({
  seed: fc.noShrink(fc.integer()),
  faultRate: fc.constantFrom(0, 0.05, 0.2, 0.5),
  maxDelayMillis: fc.constantFrom(0, 2, 10),
});

const ROOTS = {
  s3: "s3://fake",
  oss: "oss://fake",
  gcs: "gs://fake",
  azure: "abfss://fake@account.dfs.core.windows.net",
  webhdfs: "hdfs://fake",
};
export type StoreKind = keyof typeof ROOTS;
export const STORE_KINDS = Object.keys(ROOTS) as StoreKind[];

/** A data node's reply does not say which bytes it holds, so no reader could tell these from another file. */
export const RANGE_FAULTS: readonly Fault[] = ["short-body", "wrong-range", "ignore-range"];

/**
 * Serves a local folder on loopback as the bucket `fake` of every kind of store, with seeded delays and faults. A
 * request's fate depends on the seed, on what it asks for and on how often that was asked before; not on the order in
 * which requests arrive.
 */
export class FakeStore {
  readonly requests: FakeRequest[] = [];
  /** Requests that have been neither answered nor dropped by the client. */
  openRequests = 0;
  faultsInjected = 0;
  /** Runs before each reply. It may hold the reply back, and may choose its fault. */
  intercept: (request: FakeRequest) => Fault | undefined | Promise<Fault | undefined> = () => undefined;
  listingPageSize = 1000;
  private chaos: Chaos = { seed: 0, faultRate: 0, maxDelayMillis: 0 };
  private readonly timesAsked = new Map<string, number>();
  private readonly server = createServer((request, response) => void this.serve(request, response));

  private constructor(private readonly folder: string) {}

  static async start(folder: string): Promise<FakeStore> {
    const store = new FakeStore(folder);
    await new Promise<void>((resolve) => store.server.listen(0, "127.0.0.1", resolve));
    return store;
  }

  get endpoint(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Options for a runtime or a router. The short timeout keeps stalls cheap. */
  get options(): Record<string, string> {
    const keys = { "s3.access-key": "fake-access-key", "s3.secret-key": "fake-secret-key" };
    return { "s3.endpoint": this.endpoint, ...keys, "store.stall-timeout": "500 ms" };
  }

  /** As `options`, for every kind of store. */
  get allOptions(): Record<string, string> {
    const { endpoint } = this;
    return {
      ...this.options,
      ...{ "fs.oss.endpoint": endpoint, "fs.oss.accessKeyId": "fake-id", "fs.oss.accessKeySecret": "fake-secret-key" },
      ...{ "gs.endpoint": endpoint, "gs.access-token": "fake-secret-token" },
      ...{ "azure.endpoint": `${endpoint}/account`, "azure.account.key": btoa("fake-secret-key") },
      "webhdfs.endpoint": endpoint,
    };
  }

  /** The path of something in the served folder. */
  path(key: string, kind: StoreKind = "s3"): string {
    return `${ROOTS[kind]}/${key}`;
  }

  /** Clears the log, the counts and the interceptor, and sets the faults to come. */
  reset(chaos: Partial<Chaos> = {}): void {
    this.chaos = { seed: 0, faultRate: 0, maxDelayMillis: 0, ...chaos };
    this.timesAsked.clear();
    this.requests.length = 0;
    this.faultsInjected = 0;
    this.intercept = () => undefined;
  }

  close(): Promise<void> {
    this.server.closeAllConnections();
    return new Promise((resolve) => this.server.close(() => resolve()));
  }

  private async serve(message: IncomingMessage, response: ServerResponse): Promise<void> {
    this.openRequests++;
    response.once("close", () => this.openRequests--);
    const url = new URL(message.url ?? "", this.endpoint);
    const protocol = protocolOf(url);
    const { pageToken, ...asked } = protocol.parse(url, message.headers);
    const request = { ...asked, url, headers: message.headers };
    this.requests.push(request);
    const { delayMillis, fault: drawn } = this.draw(
      `${message.url} ${message.headers.range ?? message.headers["x-ms-range"]}`,
    );
    const chosen = (await this.intercept(request)) ?? drawn;
    const fault = chosen && protocol === PROTOCOLS.webhdfs && RANGE_FAULTS.includes(chosen) ? "cut-body" : chosen;
    if (delayMillis > 0) await new Promise((resolve) => setTimeout(resolve, delayMillis));
    if (fault) this.faultsInjected++;
    if (fault === "reset") response.socket?.resetAndDestroy();
    else if (fault !== "stall") send(response, this.replyTo(protocol, request, Number(pageToken ?? 0), fault), fault);
  }

  private draw(identity: string): { delayMillis: number; fault: Fault | undefined } {
    const { seed, faultRate, maxDelayMillis, faults = PASSING_FAULTS } = this.chaos;
    const times = (this.timesAsked.get(identity) ?? 0) + 1;
    this.timesAsked.set(identity, times);
    const digest = createHash("sha256").update(`${seed} ${times} ${identity}`).digest();
    const [fails, how, delay] = [0, 4, 8].map((at) => digest.readUInt32LE(at) / 2 ** 32);
    const fault = fails < faultRate ? faults[Math.floor(how * faults.length)] : undefined;
    return { delayMillis: Math.floor(delay * (maxDelayMillis + 1)), fault };
  }

  private replyTo(protocol: Protocol, request: FakeRequest, pageStart: number, fault: Fault | undefined): Reply {
    const { key, isListing, range, url } = request;
    if (fault === "gateway-404") return reply(404, "<html><body><h1>404 Not Found</h1></body></html>");
    if (fault === "throttle" || fault === "server-error" || fault === "forbid" || fault === "no-bucket") {
      return protocol.refusal(fault, request);
    }
    if (isListing) return this.listing(protocol, request, pageStart);
    const path = join(this.folder, key);
    if (fault === "absent" || !this.isInside(path) || !statOf(path)?.isFile()) {
      return protocol.refusal("absent", request);
    }
    const bytes = readFileSync(path);
    if (range && range.offset >= bytes.length && fault !== "ignore-range")
      return protocol.refusal("bad-range", request);
    if (protocol === PROTOCOLS.webhdfs) return hdfsReply(url, bytes, range);
    if (!range || fault === "ignore-range") return { status: 200, body: bytes };
    const offset = fault === "wrong-range" ? (range.offset + 1) % bytes.length : range.offset;
    const body = bytes.subarray(offset, offset + range.length);
    return {
      status: 206,
      body,
      headers: { "content-range": `bytes ${offset}-${offset + body.length - 1}/${bytes.length}` },
    };
  }

  private listing(protocol: Protocol, { key: prefix, url }: FakeRequest, start: number): Reply {
    const folder = join(this.folder, prefix);
    const all =
      this.isInside(folder) && statOf(folder)?.isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
    const asked = [...url.searchParams].find(([name]) => /^(max-keys|maxresults)$/i.test(name))?.[1];
    const pageSize = Math.min(this.listingPageSize, Number(asked ?? Infinity));
    const end = protocol === PROTOCOLS.webhdfs ? all.length : start + pageSize;
    const names = all.slice(start, end).map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
    const sizeOf = (name: string) => statOf(join(folder, name))?.size ?? 0;
    return protocol.listing(prefix, names, end < all.length ? String(end) : undefined, sizeOf);
  }

  private isInside(path: string): boolean {
    return join(path, "/").startsWith(join(this.folder, "/"));
  }
}

/** The same server plays the name node and the data node. */
function hdfsReply(url: URL, bytes: Buffer, range: Asked["range"]): Reply {
  const { pathname, search, searchParams: query } = url;
  if (query.get("op") !== "OPEN") return reply(200, JSON.stringify({ FileStatus: { length: bytes.length } }));
  if (!query.has("datanode")) return reply(307, "", { location: `${pathname}${search}&datanode` });
  return { status: 200, body: range ? bytes.subarray(range.offset, range.offset + range.length) : bytes };
}

function send(response: ServerResponse, { status, body, headers }: Reply, fault: Fault | undefined): void {
  const half = body.subarray(0, body.length >> 1);
  // Only a range states how long it should be; a whole file with a false length would be a different file.
  const sent = fault === "short-body" && status === 206 ? half : body;
  response.writeHead(status, { ...headers, "content-length": sent.length });
  // An empty body is whole with its headers, so a client would go on to use the connection.
  if (sent.length === 0) response.end();
  else if (fault === "cut-body") response.write(half, () => response.destroy());
  else if (fault === "stall-in-body") response.write(half);
  else response.end(sent);
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
