import { connect, type Socket } from "node:net";
import { onAbort } from "@paimon-scan/base/abort";
import { corrupt, hasCode, inFile, messageOf, PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { SLOW_LINKS } from "@paimon-scan/storage/http/connection";
import { networkFault, PassingFault, quotable } from "@paimon-scan/storage/http/faults";
import type { Decoding, Fields, Shape } from "./thrift.ts";
import { EXCEPTION, encodeCall, Input, int, REPLY, struct, text } from "./thrift.ts";

export interface Server {
  /** As `thrift://host:port`. */
  uri: string;
  host: string;
  port: number;
}

export interface Call<T> {
  method: string;
  args: Fields;
  /** Field 0 is the result, and the others are the method's exceptions. */
  reply: Shape<T>;
}

const UNKNOWN_METHOD = 1;
const APPLICATION_EXCEPTION = struct({ message: [1, text], kind: [2, int] });
const SASL_START = Buffer.of(1, 0, 0, 0, 0);
const HTTP = 0x4854_5450;
const USUAL_PORT = "A metastore usually listens on port 9083.";

/** The server accepted the connection, and closed it without a word. */
export class HangUp extends PassingFault {}

/** One socket to a metastore, for one call at a time. It is not kept between pieces of work. */
export class Connection implements Disposable {
  private readonly socket: Socket;
  private readonly listening: Disposable | undefined;
  private serial = 0;
  private hasHeard = false;
  private failure: PaimonScanError | undefined;
  private waiter: { hear(chunk: Buffer): void; reject(error: PaimonScanError): void } | undefined;

  constructor(
    readonly server: Server,
    stallMillis: number,
    signal: AbortSignal,
  ) {
    const { uri: file, host, port } = server;
    this.socket = connect({ host, port, timeout: stallMillis, noDelay: true, ...SLOW_LINKS });
    this.socket.on("data", (chunk) => this.hear(chunk));
    this.socket.on("end", () => this.fail(this.hungUp()));
    this.socket.on("error", (error: NodeJS.ErrnoException) => {
      this.fail(error.code === "ECONNRESET" ? this.hungUp() : networkFault(error, file, file));
    });
    this.socket.on("timeout", () => {
      this.fail(new PassingFault("TIMED_OUT", `${file} sent nothing for ${stallMillis} ms.`, { file }));
    });
    this.listening = onAbort(signal, (error) => this.fail(error));
  }

  /** Absent if the server has no such method. */
  call<T>(call: Call<T>): Promise<T | undefined> {
    const serial = ++this.serial;
    this.socket.write(encodeCall(call.method, serial, call.args));
    return this.receive(decodeReply(call, serial, this.server.uri));
  }

  /** Begins a SASL sign-in with no mechanism, which only a server that speaks SASL answers. */
  speaksSasl(): Promise<boolean> {
    this.socket.end(SASL_START);
    return this.receive(new Input().int()).then(isSaslRefusal, () => false);
  }

  [Symbol.dispose](): void {
    this.listening?.[Symbol.dispose]();
    this.socket.destroy();
  }

  private receive<T>(decoding: Decoding<T>): Promise<T> {
    if (this.failure) return Promise.reject(this.failure);
    decoding.next();
    return new Promise((resolve, reject) => {
      const hear = (chunk: Buffer): void => {
        const step = decoding.next(chunk);
        if (!step.done) return;
        this.waiter = undefined;
        resolve(step.value);
      };
      this.waiter = { hear, reject };
    });
  }

  private hear(chunk: Buffer): void {
    const { uri } = this.server;
    this.hasHeard = true;
    // Node reads up to 2 MiB in one turn of the event loop, which would take 100 ms to decode.
    this.socket.pause();
    setImmediate(() => this.socket.resume());
    try {
      if (!this.waiter) throw corrupt("bytes after its end");
      this.waiter.hear(chunk);
    } catch (error) {
      this.fail(hasCode(error, "CORRUPT") ? damagedReply(uri, messageOf(error)) : inFile(error, uri));
    }
  }

  private hungUp(): PaimonScanError {
    const { uri: file } = this.server;
    const closed = `${file} closed the connection`;
    if (this.hasHeard) return new PassingFault("UNAVAILABLE", `${closed} before its reply ended.`, { file });
    const advice = "Check that it is a Hive metastore that takes plain Thrift, with no TLS or framing.";
    return new HangUp("UNAVAILABLE", `${closed} without a reply. ${advice}`, { file });
  }

  private fail(error: PaimonScanError): void {
    this.failure ??= error;
    this.socket.destroy();
    this.waiter?.reject(this.failure);
  }
}

export function damagedReply(file: string, problem: string): PaimonScanError {
  return new PassingFault("IO_ERROR", `The metastore's reply is damaged: it has ${problem}.`, { file });
}

export function notAMetastore(file: string, evidence: string): PaimonScanError {
  return new PaimonScanError("IO_ERROR", `${file} is not a Hive metastore: ${evidence}. ${USUAL_PORT}`, { file });
}

export function wantsSasl(file: string): PaimonScanError {
  const advice = `If it is HiveServer2, name the metastore instead. ${USUAL_PORT}`;
  return unsupported(`${file} wants Kerberos or another SASL sign-in, which is not supported. ${advice}`, { file });
}

/** Hive's exceptions have no codes, so its words must tell. */
export function refusal(file: string, words = ""): PaimonScanError {
  const message = `The metastore answered with an error: ${quotable(words, []) || "it gave no reason"}`;
  if (/AccessControl|Authorization|Permission[ .](denied|NotAllow)/i.test(words)) {
    return new PaimonScanError("FORBIDDEN", message, { file });
  }
  const lostItsDatabase = /JDO\w*Exception|SQL\w*Exception|JDBC/.test(words);
  return lostItsDatabase
    ? new PassingFault("UNAVAILABLE", message, { file })
    : new PaimonScanError("IO_ERROR", message, { file });
}

function* decodeReply<T>({ method, reply }: Call<T>, serial: number, file: string): Decoding<T | undefined> {
  const input = new Input();
  const first = (yield* input.int()) >>> 0;
  if (first !== REPLY && first !== EXCEPTION) throw foreignReply(first, file);
  if ((yield* text.decode(input, 0)) !== method || (yield* input.int()) !== serial) {
    throw corrupt("another call's name or number");
  }
  const result = first === REPLY ? yield* reply.decode(input, 0) : undefined;
  const exception = first === EXCEPTION ? yield* APPLICATION_EXCEPTION.decode(input, 0) : undefined;
  if (input.hasMore) throw corrupt("bytes after its end");
  if (exception && exception.kind !== UNKNOWN_METHOD) throw refusal(file, exception.message);
  return result;
}

/** The status BAD or ERROR, and the top of a short message's length. */
function isSaslRefusal(first: number): boolean {
  return first === 0x0300_0000 || first === 0x0400_0000;
}

/** By its first four bytes. */
function foreignReply(first: number, file: string): PaimonScanError {
  if (isSaslRefusal(first)) return wantsSasl(file);
  const isTlsAlert = first >>> 16 === 0x1503;
  if (isTlsAlert) return unsupported(`${file} wants TLS, which is not supported for a metastore.`, { file });
  return notAMetastore(file, first === HTTP ? "it speaks HTTP" : "its reply is not in Thrift's binary protocol");
}
