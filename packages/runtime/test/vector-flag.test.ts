import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/support/scratch.ts";
import { readVector } from "../src/cli/vector.ts";

const read = (value: string) => readVector(value, new AbortController().signal);

function fileOf(content: string | Buffer): string {
  const path = join(scratchFolder(), "query");
  writeFileSync(path, content);
  return path;
}

test.each(["[-1, 0.5, 2e-3]", "-1,.5,0.002", "[[-1.0,0.5,2E-3]]", "[-1.   0.5\n  0.002]", "-1\r\n0.5\r\n2e-3\r\n"])(
  "%j is one vector, in the flag and in a file of any encoding",
  async (text) => {
    const values = [text, fileOf(text), fileOf(`\ufeff${text}`), fileOf(Buffer.from(`\ufeff${text}`, "utf16le"))];
    for (const value of values) expect(await read(value)).toEqual([-1, 0.5, 0.002]);
  },
);

test.each(["-1;0.5", '"-1","0.5"\n', "-1,0.5,\n,,\n"])("a spreadsheet's row %j is one vector", async (text) => {
  expect(await read(fileOf(text))).toEqual([-1, 0.5]);
});

test.each([
  ["[]", "no number in --vector"],
  ["[1,,2]", 'Item 2 of --vector is ""'],
  ["[1, 2", 'Item 1 of --vector is "[1"'],
  ["[0.1 0.2 ... 0.9]", 'Item 3 of --vector is "..."'],
  ["[[1, 2], [3, 4]]", "Give one array"],
  ['{"embedding": [1]}', "Give one array"],
  ["0,5 0,25", "commas and spaces"],
  ["no-such.json", "Cannot read the vector file no-such.json: ENOENT"],
])("%j is refused", async (value, text) => {
  await expect(read(value)).rejects.toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringContaining(text) });
});

test.each([
  ["1,2\n3,4\n", "commas and spaces"],
  ["0,5;0,25", "Item 2"],
  ['"0,5","0,25"', "Item 1"],
  ["1,".repeat(3_000_000), "more than 4 MiB"],
])("file %# is refused", async (content, text) => {
  await expect(read(fileOf(content))).rejects.toThrow(text);
});
