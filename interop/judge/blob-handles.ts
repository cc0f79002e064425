import type { BlobHandle, Table } from "../../packages/runtime/src/api/types.ts";
import type { ExpectedRead } from "../../test/support/expected.ts";
import type { Row, Value } from "../../test/support/expected-values.ts";
import type { Random } from "../data/random.ts";
import { holdsBlobs } from "../data/types.ts";
import { differenceOf } from "./compare.ts";
import { type Filter, toSql, truthOf } from "./filter-model.ts";

/** Reads every blob of the matching rows through its handle: whole, as a stream, or as two ranges. */
export async function handleDifference(
  table: Table,
  read: ExpectedRead,
  filter: Filter | undefined,
  random: Random,
): Promise<string | undefined> {
  const blobs = [...read.fields.entries()].filter(([, { type }]) => holdsBlobs(type));
  const columns = blobs.map(([, { name }]) => name);
  const options = { "blob-as-descriptor": "true" };
  const actual: Row[] = [];
  for await (const row of table.scan({ ...read.at, columns, where: filter && toSql(filter), options }).rows()) {
    actual.push(await Promise.all(columns.map((name) => fetched(row[name], random))));
  }
  const matching = read.rows.filter((row) => !filter || truthOf(filter, row));
  return differenceOf(
    actual,
    matching.map((row) => blobs.map(([at]) => row[at])),
  );
}

async function fetched(value: unknown, random: Random): Promise<Value> {
  if (value === null) return null;
  if (Array.isArray(value)) return Promise.all(value.map((item) => fetched(item, random)));
  if (value instanceof Map) {
    const entry = async ([key, item]: [Value | bigint, unknown]): Promise<[Value, Value]> => [
      typeof key === "bigint" ? String(key) : key,
      await fetched(item, random),
    ];
    return { map: await Promise.all([...value].map(entry)) };
  }
  const handle = value as BlobHandle;
  const way = random.pick(["whole", "stream", "ranges"]);
  const cut = random.int(0, (handle.size ?? 0) + 1);
  const chunks: Uint8Array[] = [];
  if (way === "whole") chunks.push(await handle.bytes());
  else if (way === "ranges") chunks.push(await handle.bytes({ end: cut }), await handle.bytes({ start: cut }));
  else for await (const chunk of handle.stream()) chunks.push(chunk);
  const bytes = Buffer.concat(chunks);
  return handle.size === bytes.length ? bytes.toString("hex") : `${bytes.length} bytes of a size of ${handle.size}`;
}
