import { lookup } from "node:dns";
import { connect, isIP, type LookupFunction, type OnReadOpts, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { assert } from "@paimon-scan/base/errors";
import { IS_NODE } from "@paimon-scan/base/realm";
import type { LRUCache } from "lru-cache";
import { type Reply, type ReplyHead, ReplyParser, type TakeBytes } from "./reply.ts";

/** Node drops a connection to one of a host's addresses after 250 ms, less than a slow link's round trip. */
export const SLOW_LINKS = { autoSelectFamilyAttemptTimeout: 2000 };

/** Below the 20 s after which S3 closes an idle connection. */
const KEEP_ALIVE_MILLIS = 15_000;
/** How long before the time that a server states its connection is given up. */
const KEEP_ALIVE_MARGIN_MILLIS = 1000;
/** TCP's probes find a server that has gone without a word. Else each of its idle connections would cost a request an attempt. */
const PROBE_AFTER_MILLIS = 1000;
const RECEIVE_BYTES = 256 * 1024;

/** All of a thread's connections receive into it, and have used the bytes before the next read. */
let received: Buffer | undefined;

// Names under "localhost" are loopback by standard, but not to every resolver. Bucket hosts of local stores use them.
const lookUpHost: LookupFunction = (host, options, callback) =>
  lookup(host.endsWith(".localhost") ? "localhost" : host, options, callback);

/** By origin. Resuming one spares a new connection the check of a certificate. */
export type TlsSessions = LRUCache<string, Buffer>;

export interface Request {
  bytes: Buffer;
  isForTunnel?: boolean;
  stallMillis: number;
  /** Must destroy the connection. */
  onStall(): void;
}

interface Exchange {
  request: Request;
  parser: ReplyParser;
  complete(): void;
  fail(error: unknown): void;
}

/** A socket to a server or a proxy, which carries one request at a time. */
export class Connection {
  private socket: Socket;
  private exchange: Exchange | undefined;
  /** Nothing is sent to a server whose certificate has not yet passed. */
  private isTrusted = true;
  private idleMillis = 0;
  private isDestroyed = false;

  /** With `willTunnel`, the socket is left fit for TLS to take over. */
  constructor(
    server: URL,
    private readonly sessions: TlsSessions,
    private readonly onDestroyed: () => void,
    willTunnel = false,
  ) {
    // Other runtimes get the plainest use of a socket.
    const onread = IS_NODE && !willTunnel ? this.receiver() : undefined;
    const options = { host: hostOf(server), port: portOf(server), lookup: lookUpHost, onread, ...SLOW_LINKS };
    this.socket = this.heed(server.protocol === "https:" ? this.connectTls(server, options) : connect(options));
    this.socket.setNoDelay(true).setKeepAlive(true, PROBE_AFTER_MILLIS);
  }

  /** Hands the reply to `use` as soon as its head has come. */
  ask<T>(request: Request, use: (reply: Reply) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.isDestroyed) throw closedEarly();
      let take: TakeBytes | undefined;
      const onHead = (head: ReplyHead): void => {
        this.idleMillis = idleMillisOf(head);
        let isInTime = true;
        const drain = (taking: TakeBytes): Promise<number> => {
          assert(isInTime, "A reply's body was asked for too late.");
          take = taking;
          return new Promise((onEnd, fail) =>
            Object.assign(exchange, { complete: () => onEnd(parser.bodyBytes), fail }),
          );
        };
        resolve(use({ ...head, drain }));
        isInTime = false;
      };
      const parser = new ReplyParser(onHead, (bytes, position) => take?.(bytes, position), request.isForTunnel);
      const exchange: Exchange = { request, parser, complete: () => {}, fail: reject };
      this.exchange = exchange;
      this.socket.ref().setTimeout(request.stallMillis);
      if (this.isTrusted) this.socket.write(request.bytes);
    });
  }

  /** For when a proxy has opened a tunnel to `origin`. */
  secure(origin: URL): void {
    if (this.isDestroyed) return;
    const { socket } = this;
    socket.setTimeout(0).off("data", this.receive).off("end", this.onEnd);
    this.socket = this.heed(this.connectTls(origin, { socket, host: hostOf(origin) }));
  }

  /** Returns whether it can take another request. If not, it is destroyed. */
  rest(): boolean {
    if (this.exchange || this.idleMillis <= 0) this.destroy();
    if (!this.isDestroyed) this.socket.unref().setTimeout(this.idleMillis);
    return !this.isDestroyed;
  }

  destroy(error?: unknown): void {
    if (this.isDestroyed) return;
    const { exchange } = this;
    [this.isDestroyed, this.exchange] = [true, undefined];
    this.socket.destroy();
    exchange?.fail(error ?? closedEarly());
    this.onDestroyed();
  }

  private receiver(): OnReadOpts {
    received ??= Buffer.allocUnsafeSlow(RECEIVE_BYTES);
    const buffer = received;
    const callback = (length: number): boolean => {
      this.receive(buffer.subarray(0, length));
      return true;
    };
    return { buffer, callback };
  }

  private connectTls(server: URL, options: ConnectionOptions): Socket {
    const { sessions } = this;
    const host = hostOf(server);
    const identity = { servername: isIP(host) ? undefined : host, session: sessions.get(server.origin) };
    // Loading TLS takes milliseconds that a plain endpoint need not pay.
    const socket = process.getBuiltinModule("node:tls").connect({ ...options, ...identity });
    this.isTrusted = false;
    socket.once("secureConnect", () => {
      this.isTrusted = true;
      if (this.exchange) socket.write(this.exchange.request.bytes);
    });
    socket.on("session", (session) => sessions.set(server.origin, session));
    return socket.on("error", () => sessions.delete(server.origin));
  }

  private heed(socket: Socket): Socket {
    return socket
      .on("data", this.receive)
      .on("end", this.onEnd)
      .on("error", (error) => this.destroy(error))
      .on("close", () => this.destroy())
      .on("timeout", () => (this.exchange ? this.exchange.request.onStall() : this.destroy()));
  }

  private readonly receive = (bytes: Buffer): void => {
    const { exchange } = this;
    try {
      if (exchange) exchange.parser.feed(bytes);
      // Bytes that nobody asked for would pass for the next reply.
      else this.destroy();
      this.endIfComplete();
    } catch (error) {
      this.destroy(error);
    }
  };

  private readonly onEnd = (): void => {
    this.exchange?.parser.end();
    this.endIfComplete();
    this.destroy();
  };

  private endIfComplete(): void {
    const { exchange } = this;
    if (!exchange?.parser.isComplete) return;
    this.exchange = undefined;
    if (!exchange.parser.keepsAlive) this.idleMillis = 0;
    exchange.complete();
  }
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

function idleMillisOf({ headers }: ReplyHead): number {
  const seconds = Number(/\btimeout=(\d+)/.exec(headers["keep-alive"] ?? "")?.[1] ?? Number.POSITIVE_INFINITY);
  return Math.min(KEEP_ALIVE_MILLIS, seconds * 1000 - KEEP_ALIVE_MARGIN_MILLIS);
}

function closedEarly(): Error {
  return Object.assign(new Error("the connection closed before the reply ended"), { code: "ECONNRESET" });
}
