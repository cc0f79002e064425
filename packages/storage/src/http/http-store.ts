import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import type { BackendDescriptor } from "../backend.ts";
import { normalizeLocation } from "../paths.ts";
import type { Store, StoreEntry } from "../store.ts";
import { fileBody, rangeBody, rangeHeader, sizeFromFirstByte } from "./bodies.ts";
import { codeOfStatus, statusFault } from "./faults.ts";
import { type HttpClient, isRedirect } from "./http-client.ts";
import type { Reply } from "./reply.ts";
import { basicAuthorization, type Target } from "./transport.ts";

/** A simple server sends the whole file for every range. That is bearable only for a small file. */
const MAX_UNRANGED_FILE_BYTES = 64 * 2 ** 20;

/** `aws-chunked` says how a file was uploaded, and some stores keep it with the file's metadata. */
const PLAIN_CODING = /^(identity|aws-chunked)?$/i;

/** Single files on a web server. It has no error codes, but an absent file then fails the read as any refusal does. */
export class HttpStore implements Store {
  constructor(
    private readonly client: HttpClient,
    private readonly backend: BackendDescriptor,
  ) {}

  read(path: string, signal?: AbortSignal): Promise<Uint8Array> {
    return this.get(path, {}, signal, (reply) => fileBody(reply, path));
  }

  async readInto(path: string, offset: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    if (target.length === 0) return;
    const accept = (reply: Reply): Promise<void> => rangeBody(reply, path, offset, target, MAX_UNRANGED_FILE_BYTES);
    return this.get(path, rangeHeader(offset, target.length), signal, accept);
  }

  size(path: string, signal?: AbortSignal): Promise<number> {
    return this.get(path, rangeHeader(0, 1), signal, (reply) => sizeFromFirstByte(reply, path));
  }

  async list(path: string): Promise<StoreEntry[]> {
    throw unsupported("HTTP cannot list folders, so it serves single files and not tables.", { file: path });
  }

  private get<T>(
    file: string,
    headers: Record<string, string>,
    signal: AbortSignal | undefined,
    accept: (reply: Reply) => Promise<T>,
  ): Promise<T> {
    return this.client.get(this.backend, {
      file,
      signal,
      followRedirects: !this.backend.isOfTable,
      target: () => this.targetOf(file, headers),
      accept(reply) {
        const codings = (reply.headers["content-encoding"] ?? "").split(",");
        if (codings.every((coding) => PLAIN_CODING.test(coding.trim()))) return accept(reply);
        throw new PaimonScanError("IO_ERROR", "The server compressed the file, though asked not to.", { file });
      },
      refuse(reply) {
        if (!isRedirect(reply)) return statusFault(reply, file, codeOfStatus(reply.statusCode));
        const message = "The server redirects this file of a table. That could lead anywhere, and is not followed.";
        return new PaimonScanError("FORBIDDEN", message, { file });
      },
    });
  }

  private targetOf(path: string, given: Record<string, string>): Target {
    const { secretUrl } = this.backend;
    const url = new URL(secretUrl && normalizeLocation(secretUrl) === path ? secretUrl : normalizeLocation(path));
    const headers: Record<string, string> = { ...given, "accept-encoding": "identity" };
    if (url.username || url.password) headers.authorization = basicAuthorization(url);
    return { origin: url, path: url.pathname + url.search, headers };
  }
}
