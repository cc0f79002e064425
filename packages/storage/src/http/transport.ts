// The client is our own because `node:http` allocates twice for every 64 KiB that it receives, and has the thread's heap
// collected for it. That takes four times the CPU time of reading into one buffer, and `undici` allocates too.
import { unescape as percentDecode } from "node:querystring";
import { onAbort } from "@paimon-scan/base/abort";
import { type PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import { LRUCache } from "lru-cache";
import manifest from "../../../../package.json" with { type: "json" };
import type { RequestSettings } from "../backend.ts";
import { Connection, portOf, type TlsSessions } from "./connection.ts";
import { codeOfStatus, networkFault, PassingFault, statusFault } from "./faults.ts";
import { proxyFor } from "./proxies.ts";
import { isHeaderName, type Reply } from "./reply.ts";

/** Where a request goes. The path is sent as it is: a URL would resolve `..` in an object's key. */
export interface Target {
  origin: URL;
  path: string;
  headers: Record<string, string>;
  /** Makes it a POST, which must be as safe to repeat as a GET. */
  body?: string | undefined;
}

/** AWS's managed firewall rules block a request that has none. */
const USER_AGENT = `${manifest.name}/${manifest.version}`;
const MAX_TLS_SESSIONS = 100;

/** Single requests over kept-alive connections. */
export class Transport {
  private readonly busy = new Set<Connection>();
  /** By origin and proxy. The last is taken first, so that those which are not needed time out. */
  private readonly idle = new Map<string, Connection[]>();
  private readonly sessions: TlsSessions = new LRUCache({ max: MAX_TLS_SESSIONS });

  get sockets(): number {
    return this.busy.size;
  }

  /** Hands the reply to `use`. On every path the body is read to its end or the connection is destroyed. */
  async get<T>(
    target: Target,
    file: string,
    settings: RequestSettings,
    signal: AbortSignal | undefined,
    use: (reply: Reply) => Promise<T>,
  ): Promise<T> {
    const { origin } = target;
    const { stallMillis } = settings;
    const proxy = proxyFor(origin, settings);
    throwIfAborted(signal);
    const route = `${origin.origin} ${proxy?.href ?? ""}`;
    const server = proxy ? `${origin.host} through the proxy ${proxy.host}` : origin.host;
    const isTunnelled = proxy !== undefined && origin.protocol === "https:";
    let connection: Connection | undefined;
    let reason: PaimonScanError | undefined;
    const stop = (error: PaimonScanError): void => {
      reason ??= error;
      connection?.destroy(error);
    };
    const onStall = (): void => {
      stop(new PassingFault("TIMED_OUT", `${server} sent nothing for ${stallMillis} ms.`, { file }));
    };
    using _ = onAbort(signal, stop);
    try {
      const bytes = requestFor(target, isTunnelled ? undefined : proxy);
      const kept = this.idle.get(route)?.pop();
      connection = kept ?? this.connect(route, proxy ?? origin, isTunnelled);
      this.busy.add(connection);
      if (isTunnelled && !kept) {
        const request = { bytes: tunnelRequest(origin, proxy), isForTunnel: true, stallMillis, onStall };
        const answer = await connection.ask(request, async (reply) => reply);
        if (answer.statusCode !== 200) stop(proxyFault(answer, proxy, file));
        connection.secure(origin);
      }
      return await connection.ask({ bytes, stallMillis, onStall }, async (reply) => {
        if (proxy && reply.statusCode === 407) throw proxyFault(reply, proxy, file);
        return use(reply);
      });
    } catch (error) {
      throw reason ?? networkFault(error, file, server);
    } finally {
      if (connection) this.release(route, connection);
    }
  }

  close(): void {
    for (const connection of [...this.busy, ...[...this.idle.values()].flat()]) connection.destroy();
  }

  private connect(route: string, server: URL, willTunnel: boolean): Connection {
    const forget = (): void => {
      const others = this.idle.get(route)?.filter((other) => other !== connection) ?? [];
      if (others.length > 0) this.idle.set(route, others);
      else this.idle.delete(route);
    };
    const connection = new Connection(server, this.sessions, forget, willTunnel);
    return connection;
  }

  private release(route: string, connection: Connection): void {
    this.busy.delete(connection);
    if (connection.rest()) this.idle.get(route)?.push(connection) ?? this.idle.set(route, [connection]);
  }
}

/** A plain proxy is told the whole URL. */
function requestFor({ origin, path, headers: given, body }: Target, proxy: URL | undefined): Buffer {
  const content = body === undefined ? undefined : Buffer.from(body);
  const headers = {
    host: origin.host,
    "user-agent": USER_AGENT,
    connection: "keep-alive",
    ...given,
    ...(proxy && credentialsFor(proxy)),
    ...(content && { "content-length": `${content.length}` }),
  };
  const head = headOf(content ? "POST" : "GET", proxy ? origin.origin + path : path, headers);
  return content ? Buffer.concat([head, content]) : head;
}

function tunnelRequest(origin: URL, proxy: URL): Buffer {
  const host = `${origin.hostname}:${portOf(origin)}`;
  return headOf("CONNECT", host, { host, ...credentialsFor(proxy) });
}

/** Of names that differ only in case, the last counts. Errors quote no value, which may be a secret. */
function headOf(method: string, resource: string, headers: Record<string, string>): Buffer {
  if (!/^[!-\xff]+$/.test(resource)) throw new Error("its path has a character that must be escaped");
  const lines = new Map<string, string>();
  for (const [name, value] of Object.entries(headers)) {
    if (!isHeaderName(name) || /[^\t -~\x80-\xff]/.test(value)) {
      throw new Error(`its header ${JSON.stringify(name)} has a character that HTTP forbids`);
    }
    lines.set(name.toLowerCase(), `${name}: ${value}\r\n`);
  }
  return Buffer.from(`${method} ${resource} HTTP/1.1\r\n${[...lines.values()].join("")}\r\n`, "latin1");
}

function credentialsFor(proxy: URL): Record<string, string> {
  return proxy.username || proxy.password ? { "proxy-authorization": basicAuthorization(proxy) } : {};
}

/** The store has not been asked, so this never says that a file is absent. */
function proxyFault(answer: Reply, proxy: URL, file: string): PaimonScanError {
  const { statusCode } = answer;
  const code = statusCode === 407 ? "FORBIDDEN" : statusCode === 404 || statusCode === 410 ? "IO_ERROR" : undefined;
  return statusFault(answer, file, code ?? codeOfStatus(statusCode), "", `The proxy ${proxy.host}`);
}

export function basicAuthorization({ username, password }: URL): string {
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;
}

/** Percent-encodes all but the unreserved characters, as request signing needs. */
export function escapeText(text: string): string {
  // The round trip replaces lone surrogates, on which the encoder throws.
  const encoded = encodeURIComponent(Buffer.from(text).toString());
  return encoded.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function escapePath(path: string): string {
  return escapeText(path).replaceAll("%2F", "/");
}

export function queryString(parameters: Readonly<Record<string, string | number | undefined>>): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => `${name}=${escapeText(String(value))}`).join("&");
}
