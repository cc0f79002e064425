import fc from "fast-check";
import { expect, test } from "vitest";
import type { Split } from "../../reader/src/scan/split.ts";
import { withSmallSplitsJoined } from "../src/engine/small-splits.ts";

const QUERY = { columns: [], predicate: { op: "true" } } as never;
const PARTITIONS = [[1], [2]];
const ODDITIES = [
  { partition: PARTITIONS[1] },
  { layout: 1 },
  { kind: "stitch" },
  { keys: [[1]] },
  { keepsRetractions: true },
];

test("each file keeps its place and all that its split said of it", () => {
  const meanings = (splits: Split[]) => splits.flatMap(({ files, ...split }) => files.map((file) => [split, file]));
  const property = fc.property(fc.infiniteStream(fc.nat(100)), (oddities) => {
    const splits = [...oddities.take(300)].map((oddity, i) => {
      const files = [{ path: `/t/${i}.parquet`, size: 2000 }];
      return { kind: "plain", layout: 0, partition: PARTITIONS[0], files, ...ODDITIES[oddity] } as Split;
    });
    const before = meanings(splits);
    const joined = withSmallSplitsJoined(splits, QUERY, 2);
    expect(meanings(joined)).toEqual(before);
    expect(meanings(splits)).toEqual(before);
    expect(joined.every(({ kind, keys, files }) => files.length === 1 || (kind === "plain" && !keys))).toBe(true);
    expect(joined.length).toBeLessThan(splits.length);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test.each(["bytes", "descriptor"])("blobs as %s keep their splits, from whose folders they are found", (blob) => {
  const splits = Array.from({ length: 300 }, (_, i) => {
    return { kind: "plain", layout: 0, partition: [], files: [{ path: `/t/${i}.parquet`, size: 2000 }] } as never;
  });
  const columns = [{ id: 0, name: "b", type: { kind: "binary", nullable: true, blob } }];
  expect(withSmallSplitsJoined(splits, { columns, predicate: { op: "true" } } as never, 2)).toEqual(splits);
});
