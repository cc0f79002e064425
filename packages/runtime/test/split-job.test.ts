import { util } from "apache-arrow";
import { expect, test } from "vitest";
import { packValue, unpackValue } from "../src/bullmq/job.ts";

test("a row's decimal passes through a job as its four words", () => {
  const total = util.BN.decimal(Uint32Array.of(7990, 0, 0, 0));
  expect(unpackValue(packValue({ total }))).toStrictEqual({ total: Uint32Array.of(7990, 0, 0, 0) });
});
