// Usage: blobs.js PRODUCT ENDPOINT TABLE fetch|stream. Reads blobs from the loopback store, and prints one line of JSON.

import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { crc32 } from "node:zlib";
import { peakRssMb } from "../race/runner-process.ts";
import type { Product } from "./product.ts";
import { packageVersion } from "./version.ts";

export interface BlobsRead {
  version: string;
  rows: number;
  /** Those whose bytes have the checksum that their writer computed. */
  rightRows: number;
  blobBytes: number;
  wallMs: number;
  cpuMs: number;
  peakRssMb: number;
}

const [entry, endpoint, location, mode] = process.argv.slice(2);
const { createRuntime }: Product = await import(pathToFileURL(entry).href);
const store = { "s3.endpoint": endpoint, "s3.access-key": "bench", "s3.secret-key": "bench-secret" };
const runtime = await createRuntime({
  workers: 2,
  options: { ...store, "blob-as-descriptor": `${mode === "stream"}` },
});
const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
const read = { version: packageVersion("../.."), rows: 0, rightRows: 0, blobBytes: 0 };
const table = await runtime.openTable(location);
for await (const row of table.scan({ where: mode === "fetch" ? "lot = 7" : undefined }).rows()) {
  const content = row.content as Uint8Array | { stream(): AsyncIterable<Uint8Array> };
  let crc = 0;
  const write = (chunk: Uint8Array, _: unknown, done: () => void): void => {
    crc = crc32(chunk, crc);
    read.blobBytes += chunk.length;
    done();
  };
  await pipeline("stream" in content ? content.stream() : [content], new Writable({ write }));
  read.rows++;
  if (BigInt(crc) === row.crc) read.rightRows++;
}
const { user, system } = process.cpuUsage(cpuBefore);
const costs = { wallMs: performance.now() - start, cpuMs: (user + system) / 1000 };
// Not `maxRSS`, which starts at that of the parent process.
console.log(JSON.stringify({ ...read, ...costs, peakRssMb: peakRssMb(process.pid) } satisfies BlobsRead));
await runtime.close();
