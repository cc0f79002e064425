import { inspect, isDeepStrictEqual } from "node:util";
import type { Literal } from "@paimon-scan/reader/sql/filter";
import type { Table } from "../../packages/runtime/src/api/types.ts";
import type { ExpectedRead } from "../../test/support/expected.ts";
import type { Row, Value } from "../../test/support/expected-values.ts";
import type { Random } from "../data/random.ts";
import { describeType } from "../data/types.ts";
import { repeatsKeys } from "./changes.ts";

/** Types that print alike as objects and as canonical values. */
const PLAIN_TYPES = ["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "VARCHAR", "BLOB"];

/** So small that the judge's tables are cut into many blocks. */
export const SMALL_LOOKUP_CACHE = { "lookup.cache-max-memory-size": "128 kb" };

function printed(value: unknown): string {
  return value instanceof Uint8Array ? Buffer.from(value).toString("hex") : String(value);
}

/** Looks up keys of this state and of another, which may be absent or deleted in this one. */
export async function lookupDifference(
  table: Table,
  reads: ExpectedRead[],
  read: ExpectedRead,
  random: Random,
): Promise<string | undefined> {
  const { primaryKeys, partitionKeys } = table.schema;
  // The driver does not move a key between partitions, so a key without them can repeat.
  if (primaryKeys.length === 0 || partitionKeys.some((name) => !primaryKeys.includes(name))) return undefined;
  if (repeatsKeys(table, read)) return undefined;
  const keyOf = ({ fields }: ExpectedRead, row: Row): Value[] =>
    primaryKeys.map((name) => row[fields.findIndex((field) => field.name === name)]);
  const keys = [read, random.pick(reads)].flatMap((state) =>
    random.sample(state.rows, random.pick([1, 3, 40])).map((row) => keyOf(state, row)),
  );
  const isBinary = primaryKeys.map((key) =>
    read.fields.some(({ name, type }) => name === key && describeType(type).root === "VARBINARY"),
  );
  const literals = keys.map((key) =>
    key.map((value, i) => (isBinary[i] ? Buffer.from(String(value), "hex") : (value as Literal))),
  );
  // Read together, and then from single answers. Other columns are kept apart, and concurrent lookups load blocks.
  const answers = [await table.getMany(literals, read.at), await table.getMany(literals, read.at)];
  const concurrent = { ...read.at, columns: read.fields.map(({ name }) => name).reverse() };
  answers.push(await Promise.all([...literals, ...literals].map((key) => table.get(key, concurrent))));
  const isChar = primaryKeys.map((key) =>
    read.fields.some(({ name, type }) => name === key && String(type).startsWith("CHAR")),
  );
  const bare = (key: Value[]): string =>
    JSON.stringify(key.map((value, i) => (isChar[i] ? String(value).replace(/ +$/, "") : value)));
  const byKey = new Map(read.rows.map((row) => [JSON.stringify(keyOf(read, row)), row]));
  const byBareKey = new Map(read.rows.map((row) => [bare(keyOf(read, row)), row]));
  const plain = [...read.fields.entries()].filter(([, { type }]) => PLAIN_TYPES.includes(describeType(type).root));
  for (const [i, answer] of answers.flatMap((round) => [...round.entries()])) {
    const key = keys[i % keys.length];
    const row = byKey.get(JSON.stringify(key)) ?? byBareKey.get(bare(key));
    const ours = JSON.stringify(answer && plain.map(([, { name }]) => printed(answer[name])));
    const java = JSON.stringify(row && plain.map(([at]) => String(row[at])));
    if (ours !== java) return `key ${JSON.stringify(key)}: ours ${ours}, Java has ${java}`;
  }
  if (!/"(VARIANT|VECTOR|BLOB)/.test(JSON.stringify(read.fields))) return undefined;
  // As objects these have no canonical form, so they are compared with a scan's rows, which Java has judged.
  const scanned = await table.scan(read.at).rows();
  const stray = random
    .sample(answers.flat(), 20)
    .find((row) => row && !scanned.some((other) => isDeepStrictEqual(row, other)));
  return stray ? `no scanned row is ${inspect(stray, { depth: 5 }).slice(0, 500)}` : undefined;
}
