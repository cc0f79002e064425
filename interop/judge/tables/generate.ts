import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";
import { CACHE, type Release } from "../../java/build.ts";
import { type JavaDriver, type JavaDrivers, JavaError } from "../../java/driver.ts";
import {
  allStates,
  type ChangeRange,
  recordChanges,
  recordRead,
  recordSystemTable,
  recordUnderNewestColumns,
} from "../../java/record.ts";
import { type Create, type Step, type TableOptions, UNCHANGED } from "../../java/steps.ts";
import { drawSystemReads } from "../system-tables.ts";
import type { Subject } from "../trial.ts";
import { type Design, isCurrent } from "./design.ts";
import { drawDesign } from "./draw-design.ts";
import { History } from "./history.ts";

/** Raise this when a seed's table changes, so that cached tables are not reused. */
const GENERATOR_VERSION = 5;

const BRANCH_TIME = new Date("2026-01-02T03:04:05.500Z");

/** A table that Java wrote, and all that Java read from it. */
export interface GeneratedTable extends Subject {
  release: Release;
  kind: Design["kind"];
  create: Create;
  /** One line a step, for whoever looks into a difference. */
  log: string[];
  /** Steps and reads on which Java threw. */
  javaFailures: string[];
}

export async function tableOf(seed: number, drivers: JavaDrivers): Promise<GeneratedTable> {
  const folder = join(CACHE, `judge-${GENERATOR_VERSION}`, String(seed));
  const record = join(folder, "expected.json.gz");
  if (!existsSync(record)) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const table = await generate(seed, realpathSync(folder), drivers);
    writeFileSync(`${record}.partial`, gzipSync(JSON.stringify(table), { level: 1 }));
    renameSync(`${record}.partial`, record);
  }
  const table: GeneratedTable = JSON.parse(gunzipSync(readFileSync(record)).toString());
  const path = join(realpathSync(folder), "table");
  fixBranchTimes(path);
  return {
    ...table,
    path,
    favoured: favouredColumns(table),
    joinsBranches: joinsBranches(table),
    compositeKeys: table.log
      .flatMap((line) => /"column":(\[.*\])/.exec(line)?.slice(1) ?? [])
      .map((list) => JSON.parse(list)),
    options:
      "blob-descriptor-field" in (table.create.options ?? {}) ? { "external-paths.allowed": dirname(path) } : undefined,
    isGenerated: true,
  };
}

/** `$branches` gives the times of folders, which a restored cache may not have kept. */
function fixBranchTimes(table: string): void {
  const branches = join(table, "branch");
  for (const name of existsSync(branches) ? readdirSync(branches) : [])
    utimesSync(join(branches, name), BRANCH_TIME, BRANCH_TIME);
}

/**
 * On a delete's values in a merged row, a distinct listagg, a nested key that one array repeats, and a tag that a
 * fallback branch lacks. We follow 2.1.
 */
function releasesDisagree(table: GeneratedTable): boolean {
  const keys = Object.keys(table.create.options ?? {});
  const aggregatesDiffer = keys.some((key) =>
    /^aggregation\.remove-record-on-delete$|\.(distinct|nested-key)$/.test(key),
  );
  return table.kind === "partial-update" || aggregatesDiffer || joinsBranches(table);
}

function joinsBranches({ log }: GeneratedTable): boolean {
  return log.some((line) => line.includes("scan.fallback-branch"));
}

function favouredColumns({ create, log }: GeneratedTable): string[] {
  const { partitionKeys = [], primaryKeys = [], options = {} } = create;
  const inOptions = Object.entries(options).flatMap(([key, value]) => [...key.split("#"), ...value.split(",")]);
  const indexed = log.flatMap((line) => /"(?:column|to)":"([^"]+)"/.exec(line)?.[1] ?? []);
  return [...partitionKeys, ...primaryKeys, ...inOptions, ...indexed, "_ROW_ID"];
}

async function generate(seed: number, folder: string, drivers: JavaDrivers): Promise<GeneratedTable> {
  const design = drawDesign(seed, join(folder, "external"));
  const { release, kind, fields, partitionKeys, primaryKeys, options, unordered } = design;
  const create: Create = { op: "create", fields, partitionKeys, primaryKeys, options };
  const table: GeneratedTable = {
    ...{ version: 1, seed, path: join(folder, "table"), release, kind, create, unordered },
    ...{ favoured: [], log: [], javaFailures: [], reads: [], changes: [] },
  };
  const java = drivers.of(release);
  const branches = await applyHistory(java, table, design);
  const reader = releasesDisagree(table) ? drivers.of("2.1.0") : java;
  if (branches) await readBack(reader, table, design, branches);
  if (table.reads.length > 0) await readSystemTables(drivers.of("2.1.0"), table, design);
  return table;
}

/** Returns the branches made, or undefined if Java refuses the table itself. */
async function applyHistory(java: JavaDriver, table: GeneratedTable, design: Design): Promise<string[] | undefined> {
  const created = await attempt(table, "create", java.apply(table.path, table.create));
  if (!created) return undefined;
  let state = created;
  const history = new History(design);
  const branches: string[] = [];
  const apply = async (steps: Step[]): Promise<void> => {
    for (const step of steps) {
      const after = await attempt(table, step.op, java.apply(table.path, step));
      table.log.push(`${summary(step)} -> ${after ? `snapshot ${after.snapshots.at(-1)}` : "failed"}`);
      if (after && step.op === "createBranch") branches.push(step.name);
      if (after && !step.branch) state = after;
    }
  };
  await apply(design.firstSteps);
  for (let turns = design.random.int(4, 11); turns > 0; turns--) await apply(history.next(state));
  await apply(history.featureSteps(state));
  if (design.trickles) await apply(history.trickle(state));
  for (let turns = design.random.int(1, 3); turns > 0; turns--) await apply(history.nextEdit(state));
  const consumers = state.snapshots.slice(0, table.seed % 3);
  await apply(consumers.map((id) => ({ op: "consumer", id: `job ${id}`, nextSnapshot: id + 1 })));
  return branches;
}

async function readBack(java: JavaDriver, table: GeneratedTable, design: Design, branches: string[]): Promise<void> {
  const states = await attempt(table, "open", allStates(java, table.path, branches));
  if (!states) return;
  const reads = states.map((at) => attempt(table, "read", recordRead(java, table.path, at)));
  if ("row-tracking.enabled" in design.options)
    reads.push(attempt(table, "read", recordRead(java, table.path, {}, true)));
  table.reads = (await Promise.all(reads)).filter((read) => read !== undefined);
  const { options, fields } = await java.state(table.path);
  const asFollowed = joinsBranches(table) ? [] : table.reads.filter((read) => isDeepStrictEqual(read.fields, fields));
  const restated = states
    .filter((at) => (at.snapshot ?? at.tag) !== undefined && !asFollowed.some((read) => read.at === at))
    .map((at) => attempt(table, "read in today's columns", recordUnderNewestColumns(java, table.path, at)));
  table.restated = (await Promise.all(restated)).filter((read) => read !== undefined);
  table.recordsTouched = await attempt(table, "count", java.recordsTouched(table.path));
  const snapshots = states.flatMap(({ snapshot }) => snapshot ?? []);
  const changes = changeRanges(design, table.log, options, snapshots).map((range) =>
    attempt(table, "changes", recordChanges(java, table.path, range)),
  );
  table.changes = (await Promise.all(changes)).filter((read) => read !== undefined);
}

async function readSystemTables(java: JavaDriver, table: GeneratedTable, design: Design): Promise<void> {
  fixBranchTimes(table.path);
  const wanted = drawSystemReads(design.random, table.reads, design.partitionKeys, {
    hadDeletionVectors: hadDeletionVectors(design, table.log),
    joinsBranches: joinsBranches(table),
  });
  const reads = wanted.map(({ name, at }) => attempt(table, `$${name}`, recordSystemTable(java, table.path, name, at)));
  table.system = (await Promise.all(reads)).filter((read) => read !== undefined);
}

function hadDeletionVectors({ options }: Design, log: string[]): boolean {
  return "deletion-vectors.enabled" in options || log.some((line) => line.includes("vectors.enabled"));
}

function changeRanges(design: Design, log: string[], latest: TableOptions, snapshots: number[]): ChangeRange[] {
  const { random, kind } = design;
  // Where a scan hides level-0 files, 1.3 hides them from the changes too, and so gives none.
  const hidesChanges = !isCurrent(design) && (kind === "first-row" || hadDeletionVectors(design, log));
  if (snapshots.length < 2 || hidesChanges) return [];
  const modes: ChangeRange["mode"][] = ["delta"];
  if ((latest["changelog-producer"] ?? "none") !== "none") modes.push("changelog");
  return modes.map((mode) => {
    const [from, to] = random.sample(snapshots, 2).sort((a, b) => a - b);
    return { from, to, mode };
  });
}

/** Random tables meet Java's own limits and faults; such a step is noted and passed over. */
async function attempt<Result>(
  table: GeneratedTable,
  what: string,
  request: Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof JavaError)) throw error;
    const rootCause = error.message.split("\nCaused by: ").at(-1) ?? "";
    table.javaFailures.push(`${what}: ${rootCause.split("\n").slice(0, 2).join(" ").slice(0, 400)}`);
    return undefined;
  }
}

function summary(step: Step): string {
  const unchanged = (step.op === "updateColumns" && step.rows.flat().includes(UNCHANGED)) || undefined;
  return JSON.stringify({ ...step, unchanged }, (key, value) =>
    key === "rows" ? value.length : key === "kinds" || key === "hex" ? undefined : value,
  );
}
