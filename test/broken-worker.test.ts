import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { heldStore } from "./support/held-store.ts";
import { copyOfBuild } from "./support/installed.ts";

test("every scan fails, and the runtime closes, if no worker can start", async () => {
  const folder = copyOfBuild();
  writeFileSync(join(folder, "worker.cjs"), 'throw new Error("cannot load");');

  const { createRuntime } = await import(pathToFileURL(join(folder, "index.js")).href);
  const runtime = await createRuntime({ workers: 2 });
  // Remote, since the calling thread would read so small a local table itself.
  const { options, path, release } = await heldStore();
  release();
  const table = await runtime.openTable(path("codecs_parquet"), { options });
  const failure = { code: "WORKER_FAILED", message: expect.stringContaining("cannot load") };
  for (let scan = 0; scan < 3; scan++) await expect(table.scan().toArrow()).rejects.toMatchObject(failure);
  await runtime.close();
});
