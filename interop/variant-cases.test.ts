// The `shredded_variant` cases of Apache's parquet-testing, which lie in the conformance corpus.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { variantText } from "../test/support/expected-variant.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { canonicalText, parseVariant, partAt } from "../test/support/variant-model.ts";

const CORPUS = fileURLToPath(new URL("../../shared/conformance", import.meta.url));
const FOLDER = join(CORPUS, "files/shredded_variant");
const cases = existsSync(CORPUS) ? JSON.parse(readFileSync(join(FOLDER, "cases.json"), "utf8")) : [];

/** The two that are marked as invalid here may be read or refused. */
const REFUSALS = {
  40: /both a value and a typed value/,
  42: /both a value and a typed value/,
  43: /a shredded member is also in its object's value/,
  87: /has shredded members, but is no object/,
  125: /a shredded member is also in its object's value/,
  127: /var\.typed_value shreds a VARIANT as .*, which is not supported/,
  128: /has shredded members, but is no object/,
  137: /var\.typed_value shreds a VARIANT as BINARY\(4\), which is not supported/,
};

const PATHS = {
  "var:a": ["a"],
  "var:b": ["b"],
  "var:c.a": ["c", "a"],
  "var:d": ["d"],
  "var[0]": [0],
  "var[1].b": [1, "b"],
  "var[0][1]": [0, 1],
};

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

/** The file has the metadata, and then the value. */
function expectedText(name) {
  if (name === null) return null;
  const bytes = readFileSync(join(FOLDER, name));
  const width = (bytes[0] >> 6) + 1;
  const names = 1 + (bytes.readUIntLE(1, width) + 2) * width;
  return variantText(bytes, bytes.subarray(names + bytes.readUIntLE(names - width, width)));
}

describe.skipIf(cases.length === 0)("shredded_variant", () => {
  test.each(cases.filter((one) => one.parquet_file))("$case_number: $test", async (one) => {
    const path = join(FOLDER, one.parquet_file);
    const file = await runtime.openFile(path);
    const reading = file.scan({ columns: ["var"] }).toArrow();
    if (one.error_message || one.case_number in REFUSALS) {
      const error = await reading.catch((thrown) => thrown);
      expect(error).toMatchObject({ code: expect.stringMatching(/^(CORRUPT|UNSUPPORTED)$/), file: path });
      expect(error.message).toMatch(REFUSALS[one.case_number]);
      return;
    }
    const texts = [...(await reading).getChild("var")].map(
      (cell) => cell && variantText(Buffer.from(cell.metadata), Buffer.from(cell.value)),
    );
    const expected = (one.variant_files ?? [one.variant_file]).map(expectedText);
    expect(texts).toEqual(expected);
    if (!/Object|Array|Mixed/.test(one.test)) return;
    const partsOf = (text) =>
      Object.values(PATHS).map((steps) => {
        const part = partAt(text === null ? undefined : parseVariant(text), steps);
        return part ? canonicalText(part) : null;
      });
    expect(await canonicalRows(file.scan({ columns: Object.keys(PATHS) }))).toEqual(expected.map(partsOf));
  });
});
