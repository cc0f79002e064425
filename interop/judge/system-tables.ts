// Which system tables are compared, and the few places where Java's are not followed.
import type { ExpectedRead } from "../../test/support/expected.ts";
import type { Row, Value } from "../../test/support/expected-values.ts";
import type { Random } from "../data/random.ts";
import type { SystemRead } from "../java/record.ts";

/** Java gives these for a whole branch, whatever snapshot is asked for. */
const OF_BRANCH = ["snapshots", "schemas", "options", "consumers", "tags", "branches", "buckets"];
const OF_STATE = ["manifests", "table_indexes", "audit_log", "ro", "partitions", "files"];

/** Each at the latest state, and three at another. */
export function drawSystemReads(
  random: Random,
  reads: ExpectedRead[],
  partitionKeys: string[],
  { hadDeletionVectors, joinsBranches }: Record<"hadDeletionVectors" | "joinsBranches", boolean>,
): Pick<SystemRead, "name" | "at">[] {
  // Java looks a partition's deletions up by its name, in which blank text has become null, and so misses them.
  const miscounts = hadDeletionVectors && reads.some((read) => hasBlank(read, partitionKeys));
  // It also mixes in the partitions of a fallback branch, which ours leave out.
  const ofState = OF_STATE.filter((name) => name !== "partitions" || !(miscounts || joinsBranches));
  if (reads.some((read) => read.rowTracking)) ofState.push("row_tracking");
  const all = [...OF_BRANCH, ...ofState];
  // Java lists an earlier state's files only in the partitions that the latest still has.
  const ofEarlier =
    partitionKeys.length > 0 || reads[0].rows.length === 0 ? ofState.filter((name) => name !== "files") : ofState;
  const others = reads.map(({ at }) => at).filter((at) => Object.keys(at).length > 0);
  return [
    ...all.map((name) => ({ name, at: {} })),
    ...random.sample(others, 3).map((at) => ({ name: random.pick(at.branch ? all : ofEarlier), at })),
  ];
}

function hasBlank({ fields, rows }: ExpectedRead, names: string[]): boolean {
  return fields.some(({ name }, at) => names.includes(name) && rows.some((row) => String(row[at]).trim() === ""));
}

/** A branch's time is null on a store without folders, and a tag's has only the three digits of its type. */
export function asDocumented(read: SystemRead): SystemRead {
  const at = read.fields.findIndex(({ name }) => name === "create_time");
  if (read.name === "branches")
    return { ...read, fields: read.fields.with(at, { name: "create_time", type: "TIMESTAMP(3)" }) };
  if (read.name !== "tags") return { ...read };
  return {
    ...read,
    rows: read.rows.map((row) => row.with(at, row[at] && String(row[at]).replace(/\d{6}$/, "000000"))),
  };
}

/** A byte array's address, or a float with an exponent, which has surplus digits before Java 19. */
const MISPRINTS = /(\[B@[0-9a-f]+|\d\.\d+E\d+)/;

/** Java's `$files`, with our text in each cell that differs from Java's in nothing but misprints. */
export function withoutMisprints({ fields, rows }: SystemRead, ours: Row[]): { rows: Row[]; cells: number } {
  const [at, records, nulls, written] = ["file_path", "record_count", "null_value_counts", "write_cols"].map((wanted) =>
    fields.findIndex(({ name }) => name === wanted),
  );
  const byPath = new Map(ours.map((row) => [row[at], row]));
  let cells = 0;
  const restated = rows.map((row) =>
    row.map((cell, i) => {
      const own = byPath.get(row[at])?.[i];
      if (own === cell || typeof own !== "string") return cell;
      const miscounts = i === nulls && isMiscountOf(cell, own, row[records], row[written]);
      if (!miscounts && !isMisprintOf(cell, own)) return cell;
      cells++;
      return own;
    }),
  );
  return { rows: restated, cells };
}

/** Java counts a ROW as null in every record of a file that holds only some of its fields. We give what is stored. */
function isMiscountOf(java: Value, ours: string, records: Value, written: Value): boolean {
  const parents = new Set((Array.isArray(written) ? written : []).flatMap((name) => /^.*\./.exec(String(name)) ?? []));
  const [theirs, own] = [String(java), ours].map((text) => text.slice(1, -1).split(", "));
  const other = [...own.entries()].filter(([i, count]) => count !== theirs[i]);
  const isAllNull = ([i, count]: [number, string]): boolean => {
    const [name, value] = count.split("=");
    return (value === "null" || parents.has(`${name}.`)) && theirs[i] === `${name}=${records}`;
  };
  return own.length === theirs.length && other.length <= parents.size && other.every(isAllNull);
}

function isMisprintOf(java: Value, ours: string): boolean {
  const pieces = String(java).split(MISPRINTS);
  const pattern = pieces.map((piece, i) => {
    if (i % 2 === 0) return piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return piece.startsWith("[") ? "([0-9a-f]*)" : "(\\d\\.\\d+E\\d+)";
  });
  const [whole, ...own] = new RegExp(`^${pattern.join("")}$`).exec(ours) ?? [];
  return (
    whole !== undefined &&
    own.every((text, i) => pieces[2 * i + 1].startsWith("[") || isSameFloat(text, pieces[2 * i + 1]))
  );
}

function isSameFloat(ours: string, java: string): boolean {
  const fitsFloat = java.indexOf("E") <= 10;
  return Number(ours) === Number(java) || (fitsFloat && Math.fround(Number(ours)) === Math.fround(Number(java)));
}
