import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { EarlyRead } from "../src/lookup/early-read.ts";
import { executeOrRecall } from "../src/lookup/index-rows.ts";

vi.mock("../src/lookup/index-rows.ts", () => ({ executeOrRecall: vi.fn(), wantsFewRows: () => true }));

const PIECES = 100;

/** A read of few rows, each of them long. */
async function started() {
  const read = { made: 0, hasEnded: false };
  vi.mocked(executeOrRecall).mockImplementation(async function* (_engine, _workload, { metrics }) {
    try {
      while (read.made < PIECES) yield { value: read.made++, bytes: 2 ** 20 } as never;
    } finally {
      read.hasEnded = true;
      metrics["scan.rows"] = read.made;
    }
  });
  const execution = () => ({ signals: [], metrics: {} }) as never;
  const early = EarlyRead.start({} as never, { query: {} } as never, { remotePath: "s3://b" } as never, execution());
  await setImmediate();
  return { read, early: early as EarlyRead };
}

test("long rows wait for the plan unread, and then all come in order", async () => {
  const { read, early } = await started();
  expect(read.made).toBeLessThan(10);
  const [values, metrics]: [unknown[], object] = [[], {}];
  for await (const { value } of early.take({ signals: [], metrics } as never)) values.push(value);
  expect(values).toEqual([...Array(PIECES).keys()]);
  expect(metrics).toEqual({ "scan.rows": PIECES });
});

test("the read ends when it is dropped, or when its consumer leaves", async () => {
  const dropped = await started();
  dropped.early.drop();
  const left = await started();
  for await (const _ of left.early.take({ signals: [], metrics: {} } as never)) break;
  expect([dropped.read.hasEnded, left.read.hasEnded]).toEqual([true, true]);
});
