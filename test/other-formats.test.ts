import { afterAll, expect, test } from "vitest";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

/** Reads the table as if its manifests gave each data file this extension. */
async function rowsAs(extension: string, settings = {}) {
  const { splits } = await (await runtime.openTable(fixturePath("partitions_awkward"))).scan(settings).plan();
  const texts = splits.map((split) => JSON.stringify(split).replaceAll('.parquet"', `.${extension}"`));
  return (await Promise.all(texts.map((text) => runtime.readSplit(text).rows()))).flat();
}

test.each(["lance", "vortex", "mosaic"])(
  "a %s file is refused by name, if a value is needed from it",
  async (format) => {
    await expect(rowsAs(format)).rejects.toMatchObject({
      code: "UNSUPPORTED",
      message: expect.stringContaining(`"${format}"`),
      file: expect.stringMatching(`\\.${format}$`),
    });
    const { partitionKeys } = (await runtime.openTable(fixturePath("partitions_awkward"))).schema;
    expect(await rowsAs(format, { columns: partitionKeys })).toHaveLength(
      expectedRead("partitions_awkward").rows.length,
    );
  },
);
