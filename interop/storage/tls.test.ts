import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer as createPlainServer, type Server } from "node:http";
import { createServer } from "node:https";
import { type AddressInfo, connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import tls, { type ConnectionOptions, type TLSSocket } from "node:tls";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { hurriedStore } from "../../packages/storage/test/support/backends.ts";
import { contentOf } from "../../packages/storage/test/support/test-files.ts";
import { loopbackCertificate } from "./certificate.ts";

const folder = mkdtempSync(join(tmpdir(), "paimon-scan-tls-"));
const [key, cert] = Object.values(loopbackCertificate(folder)).map((path) => readFileSync(path));
rmSync(folder, { recursive: true });
const CONTENT = Buffer.from(contentOf(0, 0, 1_000_000));

afterEach(() => vi.restoreAllMocks());

function trustCertificate() {
  const real = tls.connect;
  vi.spyOn(tls, "connect").mockImplementation(((options: ConnectionOptions) =>
    real({ ...options, ca: cert })) as never);
}

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** `sockets` has the connection of each request. */
async function storeAt(host: string, options: Record<string, string> = {}) {
  const sockets: TLSSocket[] = [];
  const server = createServer({ key, cert }, ({ socket }, response) => {
    sockets.push(socket as TLSSocket);
    response.end(CONTENT);
  });
  const endpoint = { "s3.endpoint": `https://${host}:${await portOf(server)}`, "s3.path-style-access": "true" };
  const { store } = hurriedStore("s3", { ...endpoint, "s3.anonymous": "true", ...options });
  return { sockets, read: async () => CONTENT.equals(await store.read("s3://lake/a")) };
}

test.each(["127.0.0.1", "lake.localhost"])(
  "keeps a connection to %s, and resumes its session on the next",
  async (host) => {
    trustCertificate();
    const { read, sockets } = await storeAt(host);
    expect([await read(), ...(await Promise.all([read(), read()]))]).toEqual([true, true, true]);
    expect([...new Set(sockets)].map((socket) => socket.isSessionReused())).toEqual([false, true]);
    expect(sockets[0].servername).toBe(host === "127.0.0.1" ? false : host);
  },
);

test.each([
  ["is not trusted", "127.0.0.1", "DEPTH_ZERO_SELF_SIGNED_CERT"],
  ["is another host's", "other.localhost", "ERR_TLS_CERT_ALTNAME_INVALID"],
])("sends nothing to a server whose certificate %s", async (_, host, code) => {
  if (host !== "127.0.0.1") trustCertificate();
  const { read, sockets } = await storeAt(host);
  for (let tries = 0; tries < 2; tries++) {
    await expect(read()).rejects.toMatchObject({ code: "IO_ERROR", cause: { code } });
  }
  expect(sockets).toEqual([]);
});

test.each(["http", "https"])("keeps a tunnel through an %s proxy, and checks the name at its end", async (scheme) => {
  trustCertificate();
  const tunnels: string[] = [];
  const proxy = scheme === "https" ? createServer({ key, cert }) : createPlainServer();
  proxy.on("connect", ({ url = "" }, socket) => {
    const [host, port] = url.split(":");
    tunnels.push(host);
    const onward = connect(Number(port), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [socket, onward]) end.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  const options = { "fs.s3a.proxy.host": `${scheme}://127.0.0.1:${await portOf(proxy)}` };
  const { read } = await storeAt("lake.localhost", options);
  expect([await read(), await read(), tunnels]).toEqual([true, true, ["lake.localhost"]]);
  const other = await storeAt("other.localhost", options);
  await expect(other.read()).rejects.toMatchObject({ cause: { code: "ERR_TLS_CERT_ALTNAME_INVALID" } });
});
