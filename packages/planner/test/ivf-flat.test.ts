import { readFileSync } from "node:fs";
import { corrupt } from "@paimon-scan/base/errors";
import { scoreVectors } from "@paimon-scan/reader/expression/scores";
import type { Store } from "@paimon-scan/storage/store";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fixtureFiles } from "../../../test/support/expected.ts";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { METRICS, modelScore } from "../../../test/support/vector-model.ts";
import { HEADER, parseDirectory, parseHeader, scoreLists } from "../src/index/ivf-flat.ts";

function storeOf(file: Uint8Array): Store {
  return {
    async readInto(_: string, offset: number, target: Uint8Array) {
      if (offset + target.length > file.length) throw corrupt("The file ends early.");
      target.set(file.subarray(offset, offset + target.length));
    },
  } as Store;
}

async function searchAll(file: Uint8Array, rowCount: number, wanted: number) {
  const read = async ({ offset, length }: typeof HEADER) => {
    const bytes = Buffer.from(new ArrayBuffer(length));
    await storeOf(file).readInto("", offset, bytes);
    return bytes;
  };
  const header = parseHeader(await read(HEADER));
  const { lists } = parseDirectory(await read(header.directory), header, file.length);
  const vector = new Float32Array(header.dimension).fill(1);
  return scoreLists({ path: "index", lists, rowCount, vector, metric: header.metric, wanted }, storeOf(file));
}

test("the kernel scores as the model does, at any length and alignment, and over several blocks", () => {
  const shapes = fc.record({
    length: fc.oneof(fc.integer({ min: 1, max: 70 }), fc.constantFrom(384, 1537)),
    type: fc.constantFrom(Float32Array, Float64Array),
    metric: fc.constantFrom(...METRICS),
  });
  const property = fc.property(fc.noBias(shapes), ({ length, type, metric }) => {
    const numbers = new type(31 * length).map((_, i) => Math.sin(i * i));
    const [vector, scores] = [numbers.slice(0, length), new Float64Array(30)];
    scoreVectors(
      Buffer.concat([Buffer.of(0), new Uint8Array(numbers.buffer)]).subarray(1 + vector.byteLength),
      { vector, metric },
      scores,
    );
    const model = [...scores.keys()].map((row) =>
      modelScore(metric, vector, numbers.subarray((row + 1) * length, (row + 2) * length)),
    );
    expect([...scores]).toEqual(model.map((score) => expect.closeTo(score, type === Float32Array ? 4 : 10)));
  });
  fc.assert(property, seeded(40));
});

test("a list longer than a job's memory is read in parts, and only the best are kept", async () => {
  const [dimension, count, gap] = [1024, 1100, 200];
  const ids = Buffer.from([0, ...Array.from({ length: count - 1 }, () => [0x80 | (gap & 0x7f), gap >> 7]).flat()]);
  const vectors = new Float32Array(count * dimension);
  for (let row = 0; row < count; row++) vectors[row * dimension] = row % 550;
  const listAt = 64 + 4 * dimension + 16;
  const words = (...values: number[]) => new Uint8Array(Int32Array.from(values).buffer);
  const file = Buffer.concat([
    words(0x4956464c, 1, dimension, 1, 1, count, 0, 1),
    Buffer.alloc(32 + 4 * dimension),
    words(listAt, 0, count, ids.length, 7, 0, ids.length),
    ids,
    new Uint8Array(vectors.buffer),
  ]);
  expect([...(await searchAll(file, 7 + count * gap, 2))]).toEqual([7 + 549 * gap, 549, 7 + 1099 * gap, 549]);
  await expect(searchAll(file, 7 + 1099 * gap, 2)).rejects.toMatchObject({ code: "CORRUPT", file: "index" });
});

test("a damaged index is refused, or lists only rows of its range", async () => {
  const original = readFileSync(fixtureFiles("ivf_flat_side_files", /\.index$/)[0]);
  const outcomes = await checkDamage(mutationsOf(original), 500, async (file) => {
    const pairs = await searchAll(file, 30, 30);
    expect(pairs.every((id, at) => at % 2 === 1 || (Number.isInteger(id) && id >= 0 && id < 30))).toBe(true);
  });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(50);
});
