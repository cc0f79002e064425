// The `variant` cases of Apache's parquet-testing, which lie in the conformance corpus.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import { variantType } from "@paimon-scan/reader/types/data-type";
import { expect, test } from "vitest";
import { valueReader } from "../packages/runtime/src/results/rows.ts";
import { cellReader } from "../packages/runtime/src/sinks/cells.ts";

const FOLDER = fileURLToPath(new URL("../../shared/conformance/files/variant", import.meta.url));
const TYPE = variantType(true);
const read = (name: string) => readFileSync(join(FOLDER, name));
const names = existsSync(FOLDER) ? readdirSync(FOLDER).flatMap((name) => /^(.*)\.value$/.exec(name)?.[1] ?? []) : [];

/** The corpus's dictionary rounds these through doubles, or spells them in the ways of their writers. */
const RESPELLED = {
  primitive_binary: new Uint8Array(Buffer.from("AxM33q2+78r+", "base64")),
  primitive_decimal16: "12345678912345678.9",
  primitive_float: Math.fround(1234567940),
  primitive_int64: 1234567890123456789n,
  primitive_time: "12:33:54.123456",
  primitive_timestamp: "2025-04-16T16:34:56.780000Z",
  primitive_timestampntz: "2025-04-16T12:34:56.780000",
  primitive_timestamp_nanos: "2024-11-07T12:33:54.123456789Z",
  // It has no entry. Its value is a header of five bytes, and the text.
  get long_string() {
    return read("long_string.value").toString("utf8", 5);
  },
};

test.skipIf(names.length === 0).each(names)("%s", (name) => {
  const dictionary = JSON.parse(String(read("data_dictionary.json")).replace(/,\s*}\s*$/, "}"));
  const column = columnFromValues(TYPE, [[read(`${name}.metadata`), read(`${name}.value`)]]);
  expect(valueReader(TYPE, column)(0)).toEqual(name in RESPELLED ? RESPELLED[name] : dictionary[name]);
  const json = cellReader(TYPE, column)(0) as string;
  if (name === "primitive_decimal16" || name === "primitive_int64") expect(json).toBe(String(RESPELLED[name]));
  else if (!(name in RESPELLED)) expect(JSON.parse(json)).toEqual(dictionary[name]);
});
