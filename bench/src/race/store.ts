import { closeSync, existsSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BUCKET } from "../paths.ts";
import { seededRandom } from "../random.ts";
import { isDataFile } from "../setup/tables.ts";

const FIRST_BYTE_MS = 30;
const BYTES_PER_MS = 80_000;
/** Large, so that pacing costs few timers and system calls. */
const CHUNK_BYTES = 512 * 1024;
const MODIFIED = new Date(1_700_000_000_000);

export interface Traffic {
  requests: number;
  bytes: number;
  dataRequests: number;
  faults: number;
}

/**
 * An S3 look-alike on loopback, serving `root` from memory. The first segment of a key is ignored, so the same files
 * appear under any number of new paths. Signatures are not checked.
 */
export class Store {
  /** The share of requests that are throttled, reset or cut short. */
  failureRate = 0;
  private traffic = noTraffic();
  private readonly contents = new Map<string, Buffer>();
  /** By inode, so that the hard links of a large table share their memory. */
  private readonly linked = new Map<number, Buffer>();
  private readonly random = seededRandom(1);
  private readonly server: Server;

  /** Given the paths of a key and a certificate, it speaks TLS. */
  constructor(
    private readonly root: string,
    private readonly tls?: { key: string; cert: string },
  ) {
    const options = { keepAliveTimeout: 600_000 };
    this.server = tls
      ? createTlsServer({ ...options, key: readFileSync(tls.key), cert: readFileSync(tls.cert) })
      : createServer(options);
    this.server.on("request", (request, response) => {
      this.answer(request, response).catch((error) => response.destroy(error));
    });
  }

  async listen(): Promise<string> {
    await new Promise<void>((resolve) => this.server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, resolve));
    return `${this.tls ? "https" : "http"}://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** Loads a folder's files ahead of time, so that no runner pays for the disk. */
  preload(folder: string): void {
    for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) this.load(join(folder, name));
  }

  /** The traffic since the last call. */
  takeTraffic(): Traffic {
    const taken = this.traffic;
    this.traffic = noTraffic();
    return taken;
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "/", "http://store");
    const key = decodeURIComponent(url.pathname).slice(BUCKET.length + 2);
    this.traffic.requests++;
    if (isDataFile(key)) this.traffic.dataRequests++;
    const fault = this.drawFault();
    await sleep(FIRST_BYTE_MS);
    if (fault === "reset") return void request.socket.resetAndDestroy();
    if (fault === "throttle") return refuse(response, 503, "SlowDown");
    const body = key === "" ? this.list(url.searchParams, response) : this.object(key, request, response);
    if (!body) return;
    response.setHeader("content-length", body.length);
    if (request.method === "HEAD") return void response.end();
    await this.send(fault === "cut" ? body.subarray(0, body.length >> 1) : body, response);
    if (fault === "cut") request.socket.end();
    else response.end();
  }

  private drawFault(): "throttle" | "reset" | "cut" | undefined {
    if (this.random() >= this.failureRate) return undefined;
    this.traffic.faults++;
    return (["throttle", "reset", "cut"] as const)[Math.floor(this.random() * 3)];
  }

  /** Each chunk leaves when its last byte is due. */
  private async send(body: Buffer, response: ServerResponse): Promise<void> {
    const start = performance.now();
    for (let at = 0; at < body.length && !response.destroyed; at += CHUNK_BYTES) {
      const chunk = body.subarray(at, at + CHUNK_BYTES);
      const early = start + (at + chunk.length) / BYTES_PER_MS - performance.now();
      if (early >= 1) await sleep(early);
      this.traffic.bytes += chunk.length;
      await new Promise((resolve) => response.write(chunk, resolve));
    }
  }

  private object(key: string, request: IncomingMessage, response: ServerResponse): Buffer | undefined {
    const content = key.endsWith(".blob") ? onDisk(this.pathOf(key)) : this.load(this.pathOf(key));
    if (!content) return refuse(response, 404, "NoSuchKey");
    response.setHeader("etag", `"${content.length}"`).setHeader("last-modified", MODIFIED.toUTCString());
    const range = /^bytes=(\d*)-(\d*)$/.exec(request.headers.range ?? "");
    if (!range) return content.subarray(0, content.length);
    const [, first, last] = range;
    const start = first ? Number(first) : Math.max(0, content.length - Number(last));
    const end = first && last ? Math.min(content.length, Number(last) + 1) : content.length;
    if (start >= end) return refuse(response, 416, "InvalidRange");
    response.statusCode = 206;
    response.setHeader("content-range", `bytes ${start}-${end - 1}/${content.length}`);
    return content.subarray(start, end);
  }

  /** ListObjectsV2, in one page. */
  private list(query: URLSearchParams, response: ServerResponse): Buffer {
    const prefix = query.get("prefix") ?? "";
    const parent = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const folder = this.pathOf(parent);
    const recursive = !query.get("delimiter");
    const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory();
    const names = isFolder ? readdirSync(folder, { recursive, encoding: "utf8" }).sort() : [];
    const entries = names.flatMap((name) => {
      const key = parent + name;
      if (!key.startsWith(prefix) || key <= (query.get("start-after") ?? "")) return [];
      const stat = statSync(join(folder, name));
      if (stat.isDirectory()) return recursive ? [] : [`<CommonPrefixes><Prefix>${key}/</Prefix></CommonPrefixes>`];
      const details = `<Size>${stat.size}</Size><ETag>"${stat.size}"</ETag>`;
      return [`<Contents><Key>${key}</Key>${details}<LastModified>${MODIFIED.toISOString()}</LastModified></Contents>`];
    });
    response.setHeader("content-type", "application/xml");
    const head = `<Name>${BUCKET}</Name><KeyCount>${entries.length}</KeyCount><IsTruncated>false</IsTruncated>`;
    return Buffer.from(`<ListBucketResult>${head}${entries.join("")}</ListBucketResult>`);
  }

  private pathOf(key: string): string {
    return join(this.root, join("/", ...key.split("/").slice(1)));
  }

  private load(path: string): Buffer | undefined {
    // The one file that a writer replaces.
    if (path.endsWith("/snapshot/LATEST")) this.contents.delete(path);
    const stats = !this.contents.has(path) && existsSync(path) ? statSync(path) : undefined;
    if (stats?.isFile()) {
      const content = this.linked.get(stats.ino) ?? readFileSync(path);
      if (stats.nlink > 1 && isDataFile(path)) this.linked.set(stats.ino, content);
      this.contents.set(path, content);
    }
    return this.contents.get(path);
  }
}

/** Blob files outgrow memory, so only the range that is asked for is read. */
function onDisk(path: string): { length: number; subarray(start: number, end: number): Buffer } | undefined {
  const subarray = (start: number, end: number): Buffer => {
    const [file, bytes] = [openSync(path, "r"), Buffer.allocUnsafe(end - start)];
    readSync(file, bytes, 0, bytes.length, start);
    closeSync(file);
    return bytes;
  };
  return existsSync(path) ? { length: statSync(path).size, subarray } : undefined;
}

function noTraffic(): Traffic {
  return { requests: 0, bytes: 0, dataRequests: 0, faults: 0 };
}

function refuse(response: ServerResponse, status: number, code: string): undefined {
  response.writeHead(status, { "content-type": "application/xml" }).end(`<Error><Code>${code}</Code></Error>`);
}
