import { corrupt, unsupported } from "@paimon-scan/base/errors";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { withinParent } from "../cast/cast-column.ts";
import type { Column, DictionaryColumn, StructColumn } from "../column/column.ts";
import { allOf, anyOf, isLeaf, type Junction, type Leaf, type Predicate } from "../predicate/predicate.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../source/row-source.ts";
import type { Field, TypeOfKind } from "../types/data-type.ts";
import { rootOf } from "../types/field-path.ts";
import type { ReadContext } from "./read-context.ts";
import type { SideFile } from "./side-columns.ts";
import { type DataFile, mainFiles, placeIn, type Split, type TableLayout } from "./split.ts";
import { membersIn, storedField } from "./table-columns.ts";
import { openTableFile, TableFile } from "./table-file.ts";

export async function openStitchedFiles(
  split: Split,
  layout: TableLayout,
  context: ReadContext,
): Promise<StitchedFiles> {
  const [newest] = split.files;
  for (const file of split.files) {
    const { start, end } = placeIn(split, file);
    if (file.isSide ? start >= 0 && end <= newest.rowCount : start === 0 && end === newest.rowCount) continue;
    throw corrupt(`The file does not cover the same row IDs as ${newest.path}, with which it overlaps.`, file.path);
  }
  const opening = mainFiles(split).map(
    async (file) => [file, await openTableFile(file, split, layout, context)] as const,
  );
  return new StitchedFiles(new Map(await Promise.all(opening)), split, layout, context);
}

/** The files that a column is read from, each list newest first. */
export interface Suppliers {
  /** One, unless they share a ROW's members. System columns, and columns that none holds, fall to the newest. */
  main: DataFile[];
  /** Where these have a row, it hides the main file's. */
  side: DataFile[];
}

export function suppliersIn({ files }: Split, field: Field, layout: TableLayout): Suppliers {
  const root = rootOf(field);
  const holders = files.filter((file) => storedField(root, file, layout));
  const newest = holders.find((file) => !file.isSide);
  const side = holders.filter((file) => file.isSide && !(newest && newest.maxSequence > file.maxSequence));
  const isShared = newest && membersIn(newest, root);
  return { main: isShared ? holders.filter((file) => membersIn(file, root)) : [newest ?? files[0]], side };
}

/** Files over the same rows, joined by position. Each field comes from the newest file that holds it. */
class StitchedFiles implements RowSource {
  readonly rowCount: number;
  readonly liveRows: RowSelection;
  private readonly sideFiles = new Map<DataFile, SideFile>();
  private readonly sideEnds: number[];

  constructor(
    private readonly files: ReadonlyMap<DataFile, TableFile>,
    private readonly split: Split,
    private readonly layout: TableLayout,
    private readonly context: ReadContext,
  ) {
    this.rowCount = split.files[0].rowCount;
    this.liveRows = [...files.values()].map((file) => file.liveRows).reduce((a, b) => a.intersect(b));
    this.sideEnds = [...new Set(split.files.map((file) => placeIn(split, file).end))].sort((a, b) => a - b);
  }

  get groupEnds(): readonly number[] {
    const ends = [...this.files.values()].map((file) => file.groupEnds);
    return ends.reduce((a, b) => (b.length > a.length ? b : a), this.sideEnds);
  }

  /** Only the file that supplies a field may prune by it: an older file's values are no longer the rows'. */
  async prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    if (isLeaf(predicate)) return this.judgeOf(predicate).prune(predicate, rows);
    if (predicate.op === "true" || predicate.op === "residual") return rows;
    if (predicate.op === "false") return RowSelection.EMPTY;
    const kept = await Promise.all(this.byJudge(predicate).map(([judge, part]) => judge.prune(part, rows)));
    return kept.reduce((a, b) => (predicate.op === "and" ? a.intersect(b) : a.union(b)));
  }

  async openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
    const shares = new Map<string, Suppliers & { fields: Field[] }>();
    const placeOf = (field: Field, suppliers: Suppliers): Place => {
      const key = JSON.stringify([...suppliers.main, ...suppliers.side].map(({ path }) => path));
      const share = shares.get(key) ?? { ...suppliers, fields: [] };
      shares.set(key, share);
      return { share: [...shares.keys()].indexOf(key), position: share.fields.push(field) - 1 };
    };
    const recipes = fields.map((field): Place | Assembly => {
      const { main, side } = suppliersIn(this.split, field, this.layout);
      if (main.length === 1 || field.type.kind !== "struct") return placeOf(field, { main, side });
      const { parts, members } = dealMembers(field, field.type, main);
      return { parts: parts.map((part, i) => placeOf(part, { main: [main[i]], side })), members };
    });
    const readers = await Promise.all([...shares.values()].map((share) => this.openShare(share, share.fields, rows)));
    return new StitchedColumnsReader(readers, recipes);
  }

  close(): void {
    for (const file of [...this.files.values(), ...this.sideFiles.values()]) file.close();
  }

  private async openShare({ main, side }: Suppliers, fields: Field[], rows: RowSelection): Promise<ColumnsReader> {
    const { split, layout, context } = this;
    const file = this.files.get(main[0]) as TableFile;
    if (side.length === 0) return file.openColumns(fields, rows);
    sideColumns ??= import("./side-columns.ts");
    const { SideFile, openSideColumns } = await sideColumns;
    const files = side.map((one) => {
      const { start, end } = placeIn(split, one);
      const create = (): TableFile => new TableFile(one, split, layout, context, RowSelection.range(0, one.rowCount));
      const opened = this.sideFiles.get(one) ?? new SideFile(start, end, create);
      this.sideFiles.set(one, opened);
      return opened;
    });
    const below = split.kind === "stitch" && split.isCommit ? { openColumns: () => refuseGaps(fields, side) } : file;
    return openSideColumns(files, below, fields, rows);
  }

  /** No one file can speak for a column in side files, nor for whether a ROW is null whose members several share. */
  private judgeOf({ field }: Leaf): Judge {
    const { main, side } = suppliersIn(this.split, field, this.layout);
    const file = main.length === 1 ? main[0] : main[holderOf(field.path?.ids[0], rootOf(field), main)];
    return (side.length === 0 && this.files.get(file)) || KEEPS_ALL;
  }

  private byJudge({ op, children }: Junction): [Judge, Predicate][] {
    const join = op === "and" ? allOf : anyOf;
    const leaves = children.filter(isLeaf);
    const judges = leaves.map((leaf) => this.judgeOf(leaf));
    const nested = children.filter((child) => !isLeaf(child)).map((child): [Judge, Predicate] => [this, child]);
    const direct = [...new Set(judges)].map((judge): [Judge, Predicate] => [
      judge,
      join(leaves.filter((_, i) => judges[i] === judge)),
    ]);
    return [...direct, ...nested];
  }
}

/** Even a repeated `import()` costs more than opening a small file. */
let sideColumns: Promise<typeof import("./side-columns.ts")> | undefined;

type Judge = Pick<RowSource, "prune">;

const KEEPS_ALL: Judge = { prune: async (_, rows) => rows };

async function refuseGaps([{ name }]: readonly Field[], [{ path }]: readonly DataFile[]): Promise<never> {
  const cause = `A commit left some values of ${JSON.stringify(name)} as they were under data-evolution.enabled`;
  const message = `${cause}, so it cannot be read as changed rows. Use the mode diff.`;
  throw unsupported(message, { option: "data-evolution.enabled", file: path });
}

/** A column among those that one of the readers gives. */
interface Place {
  share: number;
  position: number;
}

/** A ROW column, from a part in each of several files. */
interface Assembly {
  parts: Place[];
  /** For each member, its part and its position there. */
  members: [part: number, position: number][];
}

function holderOf(memberId: number | undefined, column: Field, files: readonly DataFile[]): number {
  return files.findIndex((file) => membersIn(file, column)?.some((id) => id === memberId));
}

/** What to ask each file for. One with no wanted member is still asked, since it may keep the row from being null. */
function dealMembers(
  column: Field,
  type: TypeOfKind<"struct">,
  files: readonly DataFile[],
): { parts: Field[]; members: Assembly["members"] } {
  const dealt = files.map((): Field[] => []);
  const members = type.fields.map((member): [number, number] => {
    const part = Math.max(0, holderOf(member.id, column, files));
    return [part, dealt[part].push(member) - 1];
  });
  return { parts: dealt.map((fields) => ({ ...column, type: { ...type, fields } })), members };
}

/** A row is null only where all its parts are. */
function assemble(parts: readonly StructColumn[], members: Assembly["members"]): StructColumn {
  const validity = parts.map((part) => part.validity).reduce((a, b) => a && b && a.map((bits, i) => bits | b[i]));
  const children = members.map(([part, position]) => withinParent(parts[part].children[position], parts[part]));
  return { layout: "struct", length: parts[0].length, validity, children };
}

class StitchedColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;

  constructor(
    private readonly readers: readonly ColumnsReader[],
    private readonly recipes: readonly (Place | Assembly)[],
  ) {
    this.bytesPerRow = readers.reduce((total, reader) => total + reader.bytesPerRow, 0);
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    for (const reader of this.readers) reader.prefetch(rows, phase);
  }

  read(rows: RowSelection): Promise<Column[]> {
    return this.gather((reader) => reader.read(rows));
  }

  readEncoded(rows: RowSelection): Promise<(Column | DictionaryColumn)[]> {
    return this.gather((reader) => reader.readEncoded?.(rows) ?? reader.read(rows));
  }

  close(): void {
    for (const reader of this.readers) reader.close();
  }

  private async gather<T>(read: (reader: ColumnsReader) => Promise<T[]>): Promise<(T | Column)[]> {
    const shares = await allFinished(this.readers.map(read));
    const at = ({ share, position }: Place): T => shares[share][position];
    return this.recipes.map((recipe) =>
      "parts" in recipe ? assemble(recipe.parts.map(at) as StructColumn[], recipe.members) : at(recipe),
    );
  }
}

/** As `Promise.all`, but a failure waits for the rest: a reader must not be closed while it decodes. */
async function allFinished<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
