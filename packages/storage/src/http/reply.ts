// Replies of HTTP/1.1 (RFC 9112), with no I/O. Whatever leaves a body's length in doubt is refused.

export interface ReplyHead {
  readonly statusCode: number;
  /** By lower-case name. Repeated ones are joined by commas. */
  readonly headers: Readonly<Record<string, string | undefined>>;
}

/** Gets the next bytes of a body. They are valid only during the call. */
export type TakeBytes = (bytes: Buffer, position: number) => void;

export interface Reply extends ReplyHead {
  /**
   * Feeds the body to `take`, and resolves to its length. `take` is never called once the promise has settled. Call it
   * before awaiting anything, as a body is not kept.
   */
  drain(take: TakeBytes): Promise<number>;
}

/** Of all the lines before a body, between two of its chunks, or after the last. */
const MAX_LINES_BYTES = 64 * 1024;
const LINE_FEED = 10;
const STATUS_LINE = /^HTTP\/1\.([01]) ([1-9]\d\d)(?: |$)/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const CHUNK_LINE = /^0*([\da-f]{1,12})[ \t]*(?:;|$)/i;

type Expected =
  "status" | "header" | "body" | "body until closed" | "chunk size" | "chunk" | "chunk end" | "trailer" | "nothing";

/** Parses one reply as its bytes come. */
export class ReplyParser {
  /** Whether another request may follow on the connection, once this reply is complete. */
  keepsAlive = false;
  bodyBytes = 0;
  private expected: Expected = "status";
  private statusCode = 0;
  private headers: Record<string, string> = Object.create(null);
  /** An old server may fold a header over several lines. */
  private lastName = "";
  private partialLine = "";
  private linesBytes = 0;
  private bytesLeft = 0;

  /** Consent to a tunnel has no body. */
  constructor(
    private readonly onHead: (head: ReplyHead) => void,
    private readonly onBody: TakeBytes,
    private readonly isOfTunnel = false,
  ) {}

  get isComplete(): boolean {
    return this.expected === "nothing";
  }

  feed(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; ) {
      const { expected } = this;
      if (expected === "nothing") {
        this.keepsAlive = false;
        return;
      }
      const isBody = expected === "body" || expected === "chunk" || expected === "body until closed";
      at = isBody ? this.takeBody(bytes, at) : this.takeLine(bytes, at);
    }
  }

  /** The server has closed the connection in good order. */
  end(): void {
    if (this.expected === "body until closed") this.expected = "nothing";
  }

  private takeBody(bytes: Buffer, at: number): number {
    const length = Math.min(this.bytesLeft, bytes.length - at);
    this.onBody(length === bytes.length ? bytes : bytes.subarray(at, at + length), this.bodyBytes);
    this.bodyBytes += length;
    this.bytesLeft -= length;
    this.linesBytes = 0;
    if (this.bytesLeft === 0) this.expected = this.expected === "chunk" ? "chunk end" : "nothing";
    return at + length;
  }

  private takeLine(bytes: Buffer, at: number): number {
    const feed = bytes.indexOf(LINE_FEED, at);
    const end = feed < 0 ? bytes.length : feed + 1;
    this.linesBytes += end - at;
    if (this.linesBytes > MAX_LINES_BYTES) throw malformed("its headers are too long");
    const line = this.partialLine + bytes.toString("latin1", at, end);
    this.partialLine = feed < 0 ? line : "";
    if (this.expected === "status" && !"HTTP/".startsWith(line.slice(0, 5))) throw malformed("it has no status line");
    if (feed < 0) return end;
    if (line.indexOf("\r") !== line.length - 2 || line.length < 2) throw malformed("a line does not end in CRLF");
    this.onLine(line.slice(0, -2));
    return end;
  }

  private onLine(line: string): void {
    const { expected } = this;
    if (expected === "status") this.onStatus(line);
    else if (expected === "chunk size") this.onChunkSize(line);
    else if (expected === "header" && line !== "") this.onHeader(line);
    else if (expected === "header") this.endHead();
    else if (line === "") this.expected = expected === "trailer" ? "nothing" : "chunk size";
    else if (expected === "chunk end") throw malformed("a chunk is longer than it says");
  }

  private onStatus(line: string): void {
    const match = STATUS_LINE.exec(line);
    if (!match) throw malformed("it has no status line");
    this.keepsAlive = match[1] === "1";
    this.statusCode = Number(match[2]);
    this.expected = "header";
    this.lastName = "";
  }

  private onHeader(line: string): void {
    if (this.lastName && /^[ \t]/.test(line)) {
      this.headers[this.lastName] += ` ${line.trim()}`;
      return;
    }
    const colon = line.indexOf(":");
    const name = line.slice(0, colon).toLowerCase();
    if (colon < 0 || !HEADER_NAME.test(name)) throw malformed("a header has no valid name");
    this.lastName = name;
    const [earlier, value] = [this.headers[name], line.slice(colon + 1).trim()];
    this.headers[name] = earlier === undefined || earlier === value ? value : `${earlier}, ${value}`;
  }

  private endHead(): void {
    const { statusCode, headers } = this;
    if (statusCode === 101) throw malformed("it changes the protocol");
    if (statusCode < 200) {
      this.headers = Object.create(null);
      this.expected = "status";
      return;
    }
    this.expected = this.framing();
    const wish = headers.connection ?? "";
    const isClosing = this.expected === "body until closed" || /\bclose\b/i.test(wish);
    this.keepsAlive = !isClosing && (this.keepsAlive || /\bkeep-alive\b/i.test(wish));
    this.onHead({ statusCode, headers });
  }

  private framing(): Expected {
    const { statusCode, headers } = this;
    if (statusCode === 204 || statusCode === 304 || (this.isOfTunnel && statusCode < 300)) return "nothing";
    const { "content-length": length, "transfer-encoding": coding } = headers;
    if (coding !== undefined) {
      if (length === undefined && coding.toLowerCase() === "chunked") return "chunk size";
      throw malformed("it has an unknown transfer coding, or a length beside one");
    }
    if (length !== undefined && !/^\d{1,15}$/.test(length)) throw malformed("its length is no number");
    this.bytesLeft = length === undefined ? Number.POSITIVE_INFINITY : Number(length);
    if (length === undefined) return "body until closed";
    return this.bytesLeft > 0 ? "body" : "nothing";
  }

  private onChunkSize(line: string): void {
    const match = CHUNK_LINE.exec(line);
    if (!match) throw malformed("a chunk has no valid size");
    this.bytesLeft = Number.parseInt(match[1], 16);
    this.expected = this.bytesLeft > 0 ? "chunk" : "trailer";
  }
}

export function isHeaderName(name: string): boolean {
  return HEADER_NAME.test(name);
}

/** It quotes nothing, as a server may echo secrets. */
function malformed(problem: string): Error {
  return Object.assign(new Error(`the reply is not valid HTTP: ${problem}`), { code: "ERR_MALFORMED_REPLY" });
}
