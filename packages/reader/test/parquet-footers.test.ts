import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { locateStructs, parseFooter, withStructKernel } from "../src/formats/parquet/metadata.ts";
import { ThriftReader, Wire } from "../src/formats/parquet/thrift.ts";
import { OPTIONAL_INT32, type Struct, thrift } from "./support/parquet-writer.ts";

const WRITERS = new URL("./parquet-writers/", import.meta.url);

/** Each real footer as a list of two structs. */
const lists = readdirSync(WRITERS)
  .filter((name) => name.endsWith(".parquet"))
  .map((name) => {
    const file = readFileSync(new URL(name, WRITERS));
    const footer = file.subarray(-8 - file.readUInt32LE(file.length - 8), -8);
    return Buffer.concat([Uint8Array.of(0x20 | Wire.Struct), footer, footer]);
  });

function outcome(bytes: Uint8Array, locate: (reader: ThriftReader) => ArrayLike<number>): unknown {
  const reader = new ThriftReader(bytes);
  reader.type = Wire.List;
  try {
    return { starts: Array.from(locate(reader)), end: reader.position };
  } catch (error) {
    return String(error);
  }
}

const byKernel = (bytes: Uint8Array): unknown => withStructKernel(bytes, (locate) => outcome(bytes, locate));

test("the kernel passes over real footers by itself", () => {
  const skip = vi.spyOn(ThriftReader.prototype, "skip");
  for (const bytes of lists) {
    expect(byKernel(bytes)).toEqual({ starts: [1, (bytes.length + 1) / 2], end: bytes.length });
  }
  expect(skip).not.toHaveBeenCalled();
  skip.mockRestore();
});

test("the kernel and the plain reader agree on damaged footers", () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.property(fc.nat(lists.length - 1), edits, fc.nat(3), (list, changes, cut) => {
    const bytes = Buffer.from(lists[list].subarray(0, lists[list].length - cut));
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    expect(byKernel(bytes)).toEqual(outcome(bytes, locateStructs));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a footer takes an earlier one's notes only if they are all its own", () => {
  const [schema, groups] = [{ 2: [{ 4: "root", 5: 1 }, OPTIONAL_INT32] }, { 4: [{ 1: [{ 2: 0n }], 3: 7n }] }];
  const [writer, other, pair] = [{ 6: "one" }, { 6: "two" }, { 5: [{ 1: "key", 2: "value" }] }];
  const read = (...parts: Struct[]): unknown[] => {
    const footer = Uint8Array.from([...parts.flatMap((part) => thrift(part).slice(0, -1)), 0]);
    const { createdBy, properties, rowCount } = parseFooter(footer, 4);
    return [createdBy, [...properties.keys()], rowCount];
  };
  const cases: [Struct[], unknown[]][] = [
    [
      [schema, groups, writer],
      ["one", [], 7],
    ],
    [
      [schema, groups, other],
      ["two", [], 7],
    ],
    [
      [schema, pair, groups, writer],
      ["one", ["key"], 7],
    ],
    [
      [groups, writer, schema],
      ["one", [], 7],
    ],
    [
      [schema, groups, writer, groups],
      ["one", [], 14],
    ],
  ];
  for (const first of cases) {
    for (const second of cases)
      for (const [parts, expected] of [first, second]) expect(read(...parts)).toEqual(expected);
  }
});
