import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "./support/scratch.ts";
import { startService } from "./support/serving.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
/** A line of Prometheus's text format. */
const LINE = /^(# (HELP|TYPE) \w+ .+|\w+(\{(\w+="([^"\\]|\\["\\n])*",?)+\})? [\d.e+-]+)$/;

test.skipIf(process.platform === "win32")("the lookup service counts its requests for Prometheus", async () => {
  const folder = scratchFolder();
  const table = join(folder, 'a"b\\c\nd');
  cpSync(join(ROOT, "sample/shop.db/customers"), table, { recursive: true });
  const url = await startService(["examples/lookup-service/server.mjs", table], { cwd: ROOT, env: { WORKERS: "1" } });
  const statuses = [];
  for (const path of ["row?id=10", "row?id=10", "row?id=13", "row?id=x", "rows"]) {
    statuses.push((await fetch(`${url}/${path}`)).status);
  }
  expect(statuses).toEqual([200, 200, 404, 400, 404]);

  const response = await fetch(`${url}/metrics`);
  expect(response.headers.get("content-type")).toContain("text/plain; version=0.0.4");
  const lines = (await response.text()).trimEnd().split("\n");
  expect(lines.filter((line) => !LINE.test(line))).toEqual([]);
  const labels = (kind, outcome) => `kind="${kind}",table="${folder}/a\\"b\\\\c\\nd",outcome="${outcome}"`;
  expect(lines).toEqual(
    expect.arrayContaining([
      `paimon_scan_operation_seconds_count{${labels("openTable", "OK")}} 1`,
      `paimon_scan_operation_seconds_count{${labels("get", "OK")}} 3`,
      `paimon_scan_operation_seconds_bucket{${labels("get", "OK")},le="+Inf"} 3`,
      `paimon_scan_operation_seconds_count{${labels("get", "INVALID_FILTER")}} 1`,
      `paimon_scan_cache_limit_bytes{cache="lookups"} ${256 * 2 ** 20}`,
      "paimon_scan_workers 1",
    ]),
  );
});
