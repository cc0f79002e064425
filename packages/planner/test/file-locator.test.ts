import { tableSettings } from "@paimon-scan/base/settings";
import { expect, test } from "vitest";
import { FileLocator } from "../src/paths/file-locator.ts";

const file = { partition: new Uint8Array(12), partitionKey: "", bucket: 3, fileName: "f", externalPath: undefined };
const index = { ...file, deletionVectors: [], globalIndex: undefined };
const locator = (options = {}) => new FileLocator("s3://lake/t", [], tableSettings(options));

test("an external path outranks every option", () => {
  const external = { externalPath: "oss://cold/x/f" };
  const moved = locator({ "data-file.path-directory": "data" });
  expect(moved.dataFile({ ...file, ...external })).toEqual({ path: "oss://cold/x/f" });
  expect(moved.indexFile({ ...index, ...external })).toEqual({ path: "oss://cold/x/f" });
});

test("postponed files have a folder of their own", () => {
  expect(locator().dataFile({ ...file, bucket: -2 }).path).toBe("s3://lake/t/bucket-postpone/f");
});

test("index-file-in-data-file-dir moves a bucket's index files, but not a global index", () => {
  const beside = locator({ "index-file-in-data-file-dir": "true" });
  expect(locator().indexFile(index).path).toBe("s3://lake/t/index/f");
  expect(beside.indexFile(index)).toEqual({ path: "s3://lake/t/bucket-3/f", fallbackPath: "s3://lake/t/index/f" });
  const sorted = { ...index, globalIndex: { sourceMeta: new Uint8Array(8) } };
  expect(beside.indexFile(sorted).path).toBe("s3://lake/t/bucket-3/f");
  const evolving = locator({ "index-file-in-data-file-dir": "true", "data-evolution.enabled": "true" });
  expect(evolving.indexFile(sorted).path).toBe("s3://lake/t/index/f");
});

test.each(["../f", "a/../../f", "..\\f"])("a manifest that names %s is damaged", (fileName) => {
  expect(() => locator().dataFile({ ...file, fileName })).toThrow("outside its folder");
});
