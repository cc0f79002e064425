// From a path or a catalog's name, which may end in `$branch_NAME` and in a system table's name, to an open table.

import { hasCode, type PaimonScanError } from "@paimon-scan/base/errors";
import { orRefusal } from "@paimon-scan/base/option-parsers";
import type { Settings, TableSettings } from "@paimon-scan/base/settings";
import { BRANCH_INFIX, type TableName, withoutBranch } from "@paimon-scan/planner/catalog/catalog";
import { isTable, tableLocation } from "@paimon-scan/planner/catalog/warehouse";
import type { SystemTable } from "@paimon-scan/planner/system/system-table";
import { TablePlanner } from "@paimon-scan/planner/table-planner";
import { type BackendDescriptor, describeBackend } from "@paimon-scan/storage/backend";
import { isRemote } from "@paimon-scan/storage/paths";
import { withSignal } from "@paimon-scan/storage/store";
import type { OpenedTable } from "../changes/read-changes.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Engine } from "./engine.ts";
import { isService } from "./named-table.ts";

/** With `system`, it is that which was named. The rest is its table's. */
export type NamedTable = OpenedTable & { system?: SystemTable };

interface Naming {
  /** Opens a table or a branch. */
  open(name: string): Promise<OpenedTable>;
  /** Whether a table's folder has this very name. */
  isFolder(name: string): Promise<boolean>;
}

export function openByPath(
  engine: Engine,
  path: string,
  options: ReadSettings,
  signal: AbortSignal,
): Promise<NamedTable> {
  const isFolder = (name: string): Promise<boolean> => holdsTable(engine, options.backend, name, signal);
  const open = async (name: string): Promise<OpenedTable> => {
    const start = name.lastIndexOf("/") + 1;
    if (!name.includes(BRANCH_INFIX, start) || (await isFolder(name))) return openAt(engine, name, options, signal);
    const { table, branch } = withoutBranch({ database: "", table: name.slice(start) });
    return openAt(engine, name.slice(0, start) + table, onBranch(options, branch), signal);
  };
  return openNamed(path, { open, isFolder });
}

export function openByName(
  engine: Engine,
  warehouse: string,
  settings: Settings,
  { database, table }: TableName,
  signal: AbortSignal,
): Promise<NamedTable> {
  const open = async (name: string): Promise<OpenedTable> => {
    const { branch, ...own } = withoutBranch({ database, table: name });
    const { location, backend } = await (await engine.catalogs.open(warehouse, settings)).locate(own, signal);
    const { memory, reading } = settings;
    return openAt(engine, location, onBranch({ memory, reading, backend }, branch), signal);
  };
  const isFolder = async (name: string): Promise<boolean> =>
    !isService(settings) &&
    holdsTable(engine, describeBackend(settings.store), tableLocation(warehouse, { database, table: name }), signal);
  return openNamed(table, { open, isFolder });
}

export function mayHaveGlobalIndexes(settings: TableSettings): boolean {
  return orRefusal(() => settings.dataEvolution) === true;
}

export function isAbsence(error: unknown): error is PaimonScanError {
  return hasCode(error, "NOT_FOUND") || hasCode(error, "NOT_A_TABLE");
}

/** Where it is, as people would name it. */
export function shownLocation({ location, system }: NamedTable): string {
  return system ? `${location}$${system.name}` : location;
}

async function openNamed(name: string, { open, isFolder }: Naming): Promise<NamedTable> {
  const [, base, suffix] = /^(.*[^/])\$([^$/]*)$/s.exec(name) ?? [];
  if (base === undefined || `$${suffix}`.startsWith(BRANCH_INFIX)) return open(name);
  const { isSystemName, noSuchSystemTable } = await import("@paimon-scan/planner/system/system-tables");
  if (isSystemName(suffix) && !(await isFolder(name))) {
    const opened = await open(base);
    return { ...opened, system: await opened.planner.system(suffix) };
  }
  return open(name).catch(async (error) => {
    const table = isAbsence(error) && (await open(base).catch(() => undefined));
    throw table ? noSuchSystemTable(suffix, table.location) : error;
  });
}

async function openAt(
  engine: Engine,
  location: string,
  given: ReadSettings,
  signal: AbortSignal,
): Promise<OpenedTable> {
  const options = { ...given, backend: { ...given.backend, isOfTable: true } };
  const context = engine.plannerContext(options.backend);
  const planner = await context.query(signal, () => TablePlanner.open(location, context, options.reading));
  const { primaryKeys, settings } = planner.opening.schema;
  const servesLookups = primaryKeys.length > 0 || mayHaveGlobalIndexes(settings);
  if (isRemote(location)) engine.getReadyFor(servesLookups ? "lookup" : "scan");
  return { location, engine, context, planner, options };
}

function onBranch(options: ReadSettings, branch: string | undefined): ReadSettings {
  return branch === undefined ? options : { ...options, reading: { ...options.reading, branch } };
}

async function holdsTable(
  engine: Engine,
  backend: BackendDescriptor,
  folder: string,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    return await isTable(withSignal(engine.stores.router.backend(backend), signal), folder);
  } catch (error) {
    // The keys may be good for the table's own folder alone.
    if (hasCode(error, "FORBIDDEN")) return false;
    throw error;
  }
}
