import { rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import type { TableImpl } from "../packages/runtime/src/api/table.ts";
import type { ChangesSettings } from "../packages/runtime/src/index.ts";
import { gather } from "./support/changes.ts";
import { runCli } from "./support/cli.ts";
import { alterSchema, editJson, storeOptions } from "./support/edit-metadata.ts";
import { fixturePath } from "./support/expected.ts";
import { snapshotFile } from "./support/following.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

type Settings = Partial<Pick<ChangesSettings, "from" | "where" | "options" | "mode">>;
const overwrites = (...ids: number[]) => ids.map((id) => `Snapshot ${id} is an overwrite`);

/** What the command would say. */
async function lossesIn(call: "follow" | "changes", path: string, { mode, ...given }: Settings): Promise<string[]> {
  const table = (await runtime.openTable(path)) as TableImpl;
  const [said, settings] = [new Set<string>(), { from: 0, ...given }];
  const warn = (loss: string) => void said.add(loss);
  if (call === "changes") await table.changes({ ...settings, mode }, warn).plan();
  else await gather(table.follow({ ...settings, wait: false }, warn));
  return [...said];
}
const saying = (words: string[]) => words.map((text) => expect.stringContaining(text));

test.each<[string, Settings, string[]]>([
  ["spark_edits_keyed", {}, overwrites(5, 6)],
  ["spark_edits_vectors", {}, overwrites(2, 3, 4)],
  ["history", { from: 1 }, overwrites(5)],
  ["pk_partial_update", {}, ["merge-engine=partial-update"]],
  ["pk_aggregation", {}, ["merge-engine=aggregation"]],
  ["pk_sequence_field", {}, ["sequence.field"]],
  ["pk_deduplicate", { where: "city = 'Oslo'" }, ['tests "city"']],
  ["pk_deduplicate", { where: "id > 5" }, []],
  ["pk_aggregation", { from: 3 }, []],
  ["pk_changelog_lookup", { where: "city = 'Oslo'" }, []],
  ["pk_dv_32", {}, []],
  ["row_tracking", {}, []],
])("following %s with %j, like its changes, loses %j", async (name, settings, words) => {
  for (const call of ["follow", "changes"] as const) {
    expect(await lossesIn(call, fixturePath(name), settings)).toEqual(saying(words));
  }
});

test.each<["follow" | "changes", string, Settings, string[]]>([
  ["follow", "spark_edits_keyed", { options: { "streaming-read-overwrite": true } }, []],
  ["follow", "spark_edits_rewritten", { options: { "streaming-read-append-overwrite": true } }, ["no -D"]],
  ["follow", "dv_append_32", { options: { "streaming-read-append-overwrite": true } }, ["no -D"]],
  ["changes", "spark_edits_keyed", { mode: "diff" }, []],
  ["changes", "pk_changelog_lookup", { mode: "delta", where: "city = 'Oslo'" }, ['tests "city"']],
])("%s of %s with %j loses %j", async (call, name, settings, words) => {
  expect(await lossesIn(call, fixturePath(name), settings)).toEqual(saying(words));
});

test("an append table's deletes are told whatever kind of commit made them", async () => {
  for (const [name, id, commitKind] of [
    ["dv_append_32", 3, "APPEND"],
    ["spark_edits_rewritten", 3, "COMPACT"],
  ] as const) {
    const path = scratchTable(name);
    editJson(snapshotFile(path, id), (json) => Object.assign(json, { commitKind }));
    expect(await lossesIn("follow", path, { from: 2 })).toContainEqual(expect.stringContaining("no -D"));
  }
});

test("an overwrite is told even if only its changelog is left", async () => {
  const path = scratchTable("spark_edits_keyed");
  editJson(snapshotFile(path, 5), (json) => rmSync(`${path}/manifest/${json.deltaManifestList}`));
  expect(await lossesIn("follow", path, { from: 4 })).toEqual(saying(overwrites(5, 6)));
});

test("records that expire are told, and so is a producer that leaves rows waiting", async () => {
  const expiring = scratchTable("pk_changelog_lookup");
  storeOptions(expiring, { "record-level.expire-time": "1 d" });
  expect(await lossesIn("follow", expiring, {})).toEqual(saying(["record-level.expire-time"]));
  const altered = scratchTable("pk_changelog_lookup");
  alterSchema(altered, (json) => Object.assign(json.options, { "changelog-producer": "none" }));
  editJson(snapshotFile(altered, 4), (json) => Object.assign(json, { schemaId: 1 }));
  expect(await lossesIn("follow", altered, {})).toEqual(saying(["from lookup to none at snapshot 4"]));
});

test("ignore-delete is told, and so is a stored start", async () => {
  const path = scratchTable("pk_changelog_input");
  storeOptions(path, { "ignore-delete": "true", "scan.snapshot-id": "2" });
  const table = (await runtime.openTable(path)) as TableImpl;
  const said: string[] = [];
  await gather(table.follow({ wait: false }, (loss) => said.push(loss)));
  expect(said).toEqual(saying(["scan.snapshot-id leaves out the current rows", "ignore-delete"]));
});

test.each([
  [["follow", fixturePath("pk_aggregation"), "--no-wait"], ["aggregation"]],
  [["changes", fixturePath("spark_edits_keyed")], overwrites(5, 6)],
])("the command says each thing once, and names the remedy", async (args, words) => {
  const { code, stderr } = await runCli(...args, "--from", "0");
  const lines = words.map((text) => expect.stringMatching(`^paimon-scan: .*${text}.* --mode diff `));
  expect([code, stderr.trimEnd().split("\n")]).toEqual([0, lines]);
});
