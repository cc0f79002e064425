import { once } from "node:events";
import { type AddressInfo, createServer, Socket } from "node:net";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { textBody } from "../src/http/bodies.ts";
import { PassingFault } from "../src/http/faults.ts";
import { type ReplyHead, ReplyParser } from "../src/http/reply.ts";
import { type Target, Transport } from "../src/http/transport.ts";
import { settingsOf } from "./support/backends.ts";
import { serve } from "./support/servers.ts";

/** Feeds the text in pieces of these lengths, through one buffer that is overwritten as a socket's is. */
function parse(text: string, lengths = [text.length]) {
  const [heads, parts]: [ReplyHead[], string[]] = [[], []];
  const parser = new ReplyParser(
    (head) => heads.push(head),
    (bytes, position) => {
      expect(position).toBe(parts.join("").length);
      parts.push(bytes.toString("latin1"));
    },
  );
  const buffer = Buffer.alloc(text.length);
  for (let at = 0, i = 0; at < text.length; i++) {
    const length = buffer.fill(0).write(text.slice(at, at + lengths[i % lengths.length]), "latin1");
    parser.feed(buffer.subarray(0, length));
    at += length;
  }
  return { parser, heads, body: parts.join("") };
}

const OK = "HTTP/1.1 200 OK\r\n";
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;

describe("a reply", () => {
  const piece = fc.string({ unit: fc.constantFrom("a", "0", "\r", "\n", "\r\n", "\xff", "HTTP/1.1"), minLength: 1 });
  const lengths = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const replies = fc
    .record({ pieces: fc.array(piece), isChunked: fc.boolean(), isOrnate: fc.boolean() })
    .map(({ pieces, isChunked, isOrnate }) => {
      const ornament = (text: string) => (isOrnate ? text : "");
      const body = pieces.join("");
      const chunks = pieces.map((one) => `${one.length.toString(16)}${ornament(";a=b")}\r\n${one}\r\n`);
      const framed = isChunked
        ? `transfer-encoding: Chunked\r\n\r\n${chunks.join("")}0\r\n${ornament("Late: 1\r\n")}\r\n`
        : `Content-Length:${body.length} \r\n\r\n${body}`;
      const hints = ornament("HTTP/1.1 103 Early Hints\r\nX-A: early\r\n\r\n");
      return { body, text: `${hints}HTTP/1.1 206${ornament(" Partial")}\r\nX-A: 1\r\nx-a: 2:\r\n\t3\r\n${framed}` };
    });

  it("is the same however its bytes are cut, and is complete only with the last", () => {
    const property = fc.property(replies, lengths, fc.nat(), ({ text, body }, cuts, short) => {
      expect(parse(text, cuts)).toMatchObject({
        parser: { isComplete: true, keepsAlive: true },
        heads: [{ statusCode: 206, headers: { "x-a": "1, 2: 3" } }],
        body,
      });
      const { parser } = parse(text.slice(0, short % text.length), cuts);
      parser.end();
      expect(parser.isComplete).toBe(false);
      expect(parse(`${text}H`, cuts)).toMatchObject({ parser: { keepsAlive: false }, body });
    });
    fc.assert(property, seeded(300));
  });

  it("is parsed or refused, whatever the damage", () => {
    const damaged = mutationsOf(Buffer.from(`${CHUNKED}3;x\r\nabc\r\n1\r\nd\r\n0\r\nA: b\r\n\r\n`));
    const property = fc.property(damaged, lengths, (bytes, cuts) => {
      try {
        parse(Buffer.from(bytes).toString("latin1"), cuts);
      } catch (error) {
        expect(error).toMatchObject({ code: "ERR_MALFORMED_REPLY" });
      }
    });
    fc.assert(property, seeded(300));
  });

  it.each([
    ["another protocol", "SSH-2"],
    ["an upgrade", "HTTP/1.1 101 Switching\r\n\r\n"],
    ["two lengths", `${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n`],
    ["a signed length", `${OK}Content-Length: +1\r\n\r\n`],
    ["a length and chunks", `${OK}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n`],
    ["compressed chunks", `${OK}Transfer-Encoding: gzip, chunked\r\n\r\n`],
    ["a space before a colon", `${OK}Content-Length : 1\r\n\r\n`],
    ["a bare line feed", `${OK}A: b\nContent-Length: 1\r\n\r\n`],
    ["a bare return", `${OK}A: b\rContent-Length: 1\r\n\r\n`],
    ["a long chunk", `${CHUNKED}1\r\nab\r\n`],
    ["a negative chunk", `${CHUNKED}-1\r\n`],
    ["endless headers", OK + "A: b\r\n".repeat(20_000)],
    ["endless hints", "HTTP/1.1 100 Continue\r\n\r\n".repeat(5000)],
  ])("with %s is refused", (_, text) => {
    expect(() => parse(text)).toThrow("not valid HTTP");
  });
});

describe("a connection", () => {
  function asker(url: string) {
    const transport = new Transport();
    onTestFinished(() => transport.close());
    const { requests } = settingsOf().backend;
    return (target: Partial<Target> = {}) =>
      transport.get({ origin: new URL(url), path: "/", headers: {}, ...target }, url, requests, undefined, (reply) =>
        textBody(reply, url),
      );
  }

  async function answering(answer: (socket: Socket) => void) {
    const sockets: Socket[] = [];
    const server = createServer((socket) =>
      sockets.push(socket.on("data", () => answer(socket)).on("error", () => {})),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    return { sockets, ask: asker(`http://127.0.0.1:${(server.address() as AddressInfo).port}`) };
  }

  const BODY = "Content-Length: 2\r\n\r\nhi";

  it.each([
    [OK + BODY, 1],
    [`${OK}Keep-Alive: timeout=50\r\n${BODY}`, 1],
    [`HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n${BODY}`, 1],
    [`HTTP/1.0 200 OK\r\n${BODY}`, 2],
    [`${OK}Connection: close\r\n${BODY}`, 2],
    [`${OK}Keep-Alive: timeout=1\r\n${BODY}`, 2],
    [`${OK + BODY}${OK}Content-Length: 2\r\n\r\nno`, 2],
  ])("after %j is one of %i for two requests", async (text, count) => {
    const { ask, sockets } = await answering((socket) => socket.write(text));
    expect([await ask(), await ask(), sockets.length]).toEqual(["hi", "hi", count]);
  });

  it("is dropped if its server speaks or leaves while it is idle", async () => {
    const { ask, sockets } = await answering((socket) => socket.write(OK + BODY));
    await ask();
    sockets[0].write(`${OK}Content-Length: 2\r\n\r\nno`);
    await once(sockets[0], "close");
    expect(await ask()).toBe("hi");
    await once(sockets[1].end(), "close");
    expect([await ask(), sockets.length]).toEqual(["hi", 3]);
  });

  it("has TCP probe its server, which may go without a word", async () => {
    const probing = vi.spyOn(Socket.prototype, "setKeepAlive");
    onTestFinished(() => probing.mockRestore());
    await (await answering((socket) => socket.write(OK + BODY))).ask();
    expect(probing).toHaveBeenCalledWith(true, 1000);
  });

  it("that is closed just as it is reused fails in a way that is retried", async () => {
    const used = new Set<Socket>();
    const { ask } = await answering((socket) =>
      used.has(socket) ? socket.end() : used.add(socket) && socket.write(OK + BODY),
    );
    await ask();
    await expect(ask()).rejects.toBeInstanceOf(PassingFault);
    expect(await ask()).toBe("hi");
  });

  it("may end a body by closing, unless that has a length", async () => {
    expect(await (await answering((socket) => socket.end(`${OK}\r\nhi`))).ask()).toBe("hi");
    const { ask } = await answering((socket) => socket.end((OK + BODY).slice(0, -1)));
    await expect(ask()).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });

  it("carries a request that Node's server reads as it was meant", async () => {
    const { url } = await serve(async (request, response) => {
      const { method, url, headersDistinct: headers } = request;
      response.end(JSON.stringify([method, url, headers.host, Buffer.concat(await request.toArray()).toString()]));
    });
    const echoed = await asker(url)({ path: "/a/../b?c", headers: { Host: "other" }, body: "é" });
    expect(JSON.parse(echoed)).toEqual(["POST", "/a/../b?c", ["other"], "é"]);
  });

  it.each<Partial<Target>>([{ path: "/hush b" }, { headers: { a: "hush\r\nb: c" } }, { headers: { "a:": "hush" } }])(
    "is not opened for %j",
    async (target) => {
      const { ask, sockets } = await answering((socket) => socket.write(OK + BODY));
      await expect(ask(target)).rejects.toMatchObject({ code: "IO_ERROR", message: expect.not.stringMatching("hush") });
      expect(sockets).toEqual([]);
    },
  );
});
