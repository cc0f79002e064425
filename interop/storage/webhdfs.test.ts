import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { backendOf } from "../../packages/storage/test/support/backends.ts";
import { storeContract, writeContractFiles } from "../../packages/storage/test/support/store-contract.ts";
import { scratchFolder } from "../../packages/storage/test/support/test-files.ts";
import { fixturePath } from "../../test/support/expected.ts";
import { createRuntime } from "../../test/support/runtime.ts";
import { startHdfsServer } from "./hdfs-server.ts";
import { expectSameRows, TABLES } from "./same-rows.ts";

const content = scratchFolder();
writeContractFiles(join(content, "files"));
for (const name of TABLES) cpSync(fixturePath(name), join(content, "private", name), { recursive: true });

const server = await startHdfsServer(content);
afterAll(() => server.stop());
const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const address = `127.0.0.1:${server.port}`;

describe.each([
  ["webhdfs://", {}, `webhdfs://${address}`],
  ["hdfs:// and an endpoint", { "webhdfs.endpoint": address }, "hdfs://cluster"],
])("with %s", (_name, options, root) => {
  const store = backendOf(options);
  afterAll(() => store.close());
  storeContract(() => ({ store, base: `${root}/files` }));
});

it("scans tables as their owner", () =>
  expectSameRows(runtime, `webhdfs://${address}/private`, { "webhdfs.user": "owner" }));

it("gives the server's reason for refusing another user", async () => {
  const opening = runtime.openTable(`webhdfs://${address}/private/${TABLES[0]}`, {
    options: { "webhdfs.user": "guest" },
  });
  await expect(opening).rejects.toMatchObject({ code: "FORBIDDEN", message: expect.stringContaining("user=guest") });
});
