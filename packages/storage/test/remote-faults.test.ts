import { writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import fc from "fast-check";
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { eventually } from "../../../test/support/eventually.ts";
import { FakeStore, PASSING_FAULTS } from "../../../test/support/fake-store.ts";
import { mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { PaimonScanError } from "../../base/src/errors.ts";
import { normalizeLocation, secretUrlOf } from "../src/paths.ts";
import { Addressing } from "../src/s3/addressing.ts";
import { parseListing } from "../src/s3/s3-xml.ts";
import type { Store } from "../src/store.ts";
import { backendOf, settingsOf } from "./support/backends.ts";
import { contentOf, scratchFolder } from "./support/test-files.ts";

const folder = scratchFolder();
const CONTENT = contentOf(0, 0, 1000);
writeFileSync(join(folder, "data"), CONTENT);
const fake = await FakeStore.start(folder);
const file = fake.path("data");
afterAll(() => fake.close());
afterEach(() => {
  fake.reset();
  vi.unstubAllEnvs();
});

const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.unreachable(),
    (error: PaimonScanError) => error,
  );

function routerOf(options: Record<string, string>, secretUrl?: string) {
  const router = backendOf(options, { secretUrl });
  onTestFinished(() => router.close());
  return router;
}

async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function range(router: Store, path: string, signal?: AbortSignal) {
  const target = new Uint8Array(100);
  await router.readInto(path, 50, target, signal);
  return target;
}

describe("faults", () => {
  it.each(PASSING_FAULTS)("retries after %s", async (fault) => {
    fake.intercept = () => (fake.requests.length === 1 ? fault : undefined);
    const router = routerOf(fake.options);
    expect(await range(router, file)).toEqual(contentOf(0, 50, 100));
    expect(fake.requests.length).toBeGreaterThan(1);
    await eventually(() => expect([router.sockets, fake.openRequests]).toEqual([0, 0]));
  });

  it.each([
    ["throttle", "THROTTLED", 2],
    ["server-error", "UNAVAILABLE", 2],
    ["reset", "UNAVAILABLE", 2],
    ["cut-body", "UNAVAILABLE", 2],
    ["stall", "TIMED_OUT", 2],
    ["short-body", "IO_ERROR", 2],
    ["wrong-range", "IO_ERROR", 2],
    ["ignore-range", "IO_ERROR", 2],
    ["forbid", "FORBIDDEN", 1],
    ["absent", "NOT_FOUND", 1],
  ] as const)("reports a lasting %s as %s after %i attempts", async (fault, code, attempts) => {
    fake.intercept = () => fault;
    const router = routerOf({
      ...fake.options,
      "store.max-attempts": "2",
      ...(fault !== "stall" && { "store.stall-timeout": "1 min" }),
    });
    await expect(range(router, file)).rejects.toMatchObject({ code, file });
    expect(fake.requests).toHaveLength(attempts);
    await eventually(() => expect([router.sockets, fake.openRequests]).toEqual([0, 0]));
  });

  it("gives the real cause when the store is down", async () => {
    const { server, url } = await serve(() => {});
    server.close();
    const error = await failureOf(
      routerOf({ ...fake.options, "s3.endpoint": url, "store.max-attempts": "2" }).read(file),
    );
    expect(error).toMatchObject({ code: "UNAVAILABLE", cause: { code: "ECONNREFUSED" } });
  });

  it("gives up at once when told to wait longer than it would", async () => {
    const { url } = await serve((_, response) => response.writeHead(429, { "retry-after": "3600" }).end());
    await expect(routerOf({}).read(`${url}/a`)).rejects.toMatchObject({ code: "THROTTLED" });
  });

  it("keeps to the connection limit, and frees running and queued requests on abort or close", async () => {
    fake.intercept = () => "stall-in-body";
    const router = routerOf({ ...fake.options, "store.max-connections": "2", "store.stall-timeout": "1 min" });
    const controller = new AbortController();
    const aborted = [1, 2, 3].map(() => failureOf(range(router, file, controller.signal)));
    await eventually(() => expect(fake.openRequests).toBe(2));
    const closed = [1, 2, 3].map(() => failureOf(range(router, file)));
    expect(router.sockets).toBe(2);
    controller.abort();
    expect((await Promise.all(aborted)).map(({ code }) => code)).toEqual(["ABORTED", "ABORTED", "ABORTED"]);
    await eventually(() => expect(fake.requests).toHaveLength(4));
    router.close();
    expect((await Promise.all(closed)).map(({ code }) => code)).toEqual(["CLOSED", "CLOSED", "CLOSED"]);
    await eventually(() => expect([router.sockets, fake.openRequests]).toEqual([0, 0]));
  });
});

describe("S3", () => {
  it.each([
    [{}, "lake", "https://lake.s3.us-east-1.amazonaws.com", "us-east-1"],
    [{ "s3.region": "cn-north-1" }, "a.b", "https://s3.cn-north-1.amazonaws.com.cn/a.b", "cn-north-1"],
    [
      { "fs.s3a.endpoint": "s3.eu-west-1.amazonaws.com" },
      "lake",
      "https://lake.s3.eu-west-1.amazonaws.com",
      "eu-west-1",
    ],
    [
      { "s3.endpoint": "oss-cn-hangzhou-internal.aliyuncs.com" },
      "lake",
      "https://lake.oss-cn-hangzhou-internal.aliyuncs.com",
      "cn-hangzhou",
    ],
    [{ "s3.endpoint": "http://minio:9000/" }, "lake", "http://minio:9000/lake", "us-east-1"],
    [
      { "s3.endpoint": "s.example/base", "s3.path-style-access": "true" },
      "lake",
      "https://s.example/base/lake",
      "us-east-1",
    ],
  ])("addresses a bucket under %j", (options, bucket, url, region) => {
    const address = new Addressing({ ...settingsOf(options).backend, defaultRegion: undefined }, "s3").of(bucket);
    expect([address.origin.origin + address.prefix, address.region]).toEqual([url, region]);
  });

  it("signs again for the region that the store names", async () => {
    const { url } = await serve(({ headers }, response) => {
      if (headers.authorization?.includes("/eu-west-1/s3/")) response.end("moved");
      else response.writeHead(301, { "x-amz-bucket-region": "eu-west-1" }).end();
    });
    expect(await routerOf({ ...fake.options, "s3.endpoint": url }).read(file)).toHaveLength(5);
  });

  it("keeps secrets out of errors, even if the server echoes them", async () => {
    const { url } = await serve(({ headers }, response) => {
      const echo = `${headers["x-amz-security-token"]} fake-access-key fake-secret-key \x1b[2J`;
      response.writeHead(403).end(`<Error><Code>InvalidToken</Code><Message>${echo}</Message></Error>`);
    });
    const error = await failureOf(
      routerOf({ ...fake.options, "s3.endpoint": url, "s3.session.token": "hush" }).read(file),
    );
    expect(error.message).toContain("InvalidToken: *** *** *** [2J");
    vi.stubEnv("AWS_ENDPOINT_URL_S3", "http://me:hush@127.0.0.1");
    const badEndpoint = await failureOf(routerOf({ ...fake.options, "s3.endpoint": "" }).read(file));
    expect(badEndpoint.option).toBe("s3.endpoint");
    expect(inspect([error, badEndpoint])).not.toMatch(/hush|fake-secret-key/);
  });

  it("sends no signature when anonymous, and wants keys for OSS", async () => {
    await routerOf({ "s3.endpoint": fake.endpoint, "s3.anonymous": "true" }).read(file);
    expect(fake.requests[0].headers.authorization).toBeUndefined();
    const read = routerOf({ "fs.oss.endpoint": fake.endpoint }).read("oss://fake/data");
    await expect(read).rejects.toMatchObject({ code: "INVALID_OPTION", option: "fs.oss.accessKeyId" });
  });

  it("takes credentials from the AWS chain, and renews them when the store says that they expired", async () => {
    const script = join(folder, "credentials.cjs");
    const issue = (id: string) =>
      writeFileSync(
        script,
        `console.log('{"Version":1,"AccessKeyId":"${id}","SecretAccessKey":"s","SessionToken":"t"}')`,
      );
    writeFileSync(join(folder, "config"), `[profile test]\ncredential_process = ${process.execPath} ${script}\n`);
    for (const name of Object.keys(process.env))
      if (/^AWS_(?!EC2_METADATA_DISABLED)/.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv("AWS_PROFILE", "test");
    vi.stubEnv("AWS_CONFIG_FILE", join(folder, "config"));
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(folder, "absent"));
    const seen: (string | undefined)[] = [];
    const { url } = await serve(({ headers }, response) => {
      seen.push(/Credential=(\w+)/.exec(headers.authorization ?? "")?.[1]);
      issue("second");
      if (seen.length === 2) response.writeHead(400).end("<Error><Code>ExpiredToken</Code></Error>");
      else response.end();
    });
    issue("first");
    const router = routerOf({ "s3.endpoint": url });
    await router.read(file);
    await router.read(file);
    expect(seen).toEqual(["first", "first", "second"]);
    vi.stubEnv("AWS_PROFILE", "absent");
    await expect(routerOf({ "s3.endpoint": url }).read(file)).rejects.toThrow("s3.anonymous=true");
  });

  it.each([
    ["  spaces  ", "  spaces  "],
    ["007", "007"],
    ["1e3", "1e3"],
    ["true", "true"],
    ["&lt;&gt;&quot;&apos;&amp;lt;", "<>\"'&lt;"],
    ["&#13;&#x0A;&#9;&#x1F600;\u{1F600}\u0085\u2028", "\r\n\t\u{1F600}\u{1F600}\u0085\u2028"],
    ["<![CDATA[<Key>&amp;]]>", "<Key>&amp;"],
  ])("lists the key %j exactly", (written, name) => {
    const head = '<?xml version="1.0"?>\n<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">';
    const xml = `${head}\n <Contents>\n  <Key>${written}</Key>\n </Contents>\n</ListBucketResult>\n`;
    expect(parseListing(xml, "", file).entries).toEqual([{ name, isDirectory: false }]);
  });

  it("parses a listing, or refuses it, whatever the damage", () => {
    const body = "<Contents><Key>p/</Key></Contents><Contents><Key>p/a&amp;b&#x41;+</Key></Contents>";
    const xml = `<ListBucketResult>${body}<CommonPrefixes><Prefix>p/d/</Prefix></CommonPrefixes></ListBucketResult>`;
    expect(parseListing(xml, "p/", file).entries).toEqual([
      { name: "a&bA+", isDirectory: false },
      { name: "d", isDirectory: true },
    ]);
    expect(() => parseListing(xml.slice(0, -1), "p/", file)).toThrow("not a whole listing");
    const property = fc.property(mutationsOf(Buffer.from(xml)), (bytes) => {
      try {
        return parseListing(Buffer.from(bytes).toString(), "p/", file).entries.every(({ name }) =>
          /^[^/]+$/.test(name),
        );
      } catch (error) {
        return error instanceof PaimonScanError;
      }
    });
    fc.assert(property, seeded(500));
  });
});

describe("HTTP", () => {
  it("reads ranges and sizes, but cannot list", async () => {
    const [router, url] = [routerOf({}), `${fake.endpoint}/fake/data`];
    expect([await router.size(url), await range(router, url)]).toEqual([1000, contentOf(0, 50, 100)]);
    await expect(router.list(url)).rejects.toMatchObject({ code: "UNSUPPORTED" });
  });

  it("reads a small file from a server that ignores ranges", async () => {
    fake.intercept = () => "ignore-range";
    const [router, url] = [routerOf({}), `${fake.endpoint}/fake/data`];
    expect([await router.size(url), await range(router, url)]).toEqual([1000, contentOf(0, 50, 100)]);
  });

  it("sends a URL's secrets to its own server only, and never prints them", async () => {
    const seen: IncomingMessage[] = [];
    const { url } = await serve((request, response) => {
      seen.push(request);
      response.writeHead(302, { location: `${fake.endpoint}/fake/absent?other=hush` }).end();
    });
    const text = `${url.replace("//", "//me:hush@")}/a?signature=hush`;
    const error = await failureOf(routerOf({}, secretUrlOf(text)).read(normalizeLocation(text)));
    expect([seen[0].url, seen[0].headers.authorization]).toEqual(["/a?signature=hush", `Basic ${btoa("me:hush")}`]);
    expect([error.code, fake.requests[0].headers.authorization]).toEqual(["NOT_FOUND", undefined]);
    expect(inspect(error)).not.toContain("hush");
  });

  it.each([
    [302, { location: "/again" }, "redirected more than"],
    [302, { location: "file:///a" }, "invalid or less secure"],
    [200, { "content-encoding": "gzip" }, "compressed"],
    [200, { "content-length": "9000000000" }, "bytes long"],
  ])("refuses HTTP %i with %j", async (status, headers, message) => {
    const { url } = await serve((_, response) => response.writeHead(status, headers).end());
    await expect(routerOf({}).read(`${url}/a`)).rejects.toThrow(message);
  });
});

describe("WebHDFS", () => {
  it("does not take another server's 404 for an empty folder", async () => {
    const { url } = await serve((_, response) => response.writeHead(404).end("<html>Not Found</html>"));
    await expect(routerOf({}).list(`${url.replace("http", "webhdfs")}/a`)).rejects.toMatchObject({ code: "IO_ERROR" });
  });

  it("sends a delegation token in place of a user, and never prints it", async () => {
    const { url } = await serve((request, response) => {
      const RemoteException = { exception: "InvalidToken", message: `Bad request ${request.url}` };
      response.writeHead(403).end(JSON.stringify({ RemoteException }));
    });
    const options = { "webhdfs.endpoint": url, "webhdfs.user": "me", "webhdfs.delegation-token": "hush" };
    const error = await failureOf(routerOf(options).read("hdfs:///a"));
    expect(error.message).toContain("/webhdfs/v1/a?op=OPEN&delegation=***.");
    expect(inspect(error)).not.toContain("hush");
  });
});
