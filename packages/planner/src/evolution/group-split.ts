import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { extensionOf, isReadableFormat } from "@paimon-scan/reader/formats/formats";
import { columnsNamedBy } from "@paimon-scan/reader/scan/read-context";
import type { DataFile, Split } from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import type { ProjectedSchemaCache } from "./projected-schemas.ts";
import { anchorOf, isVectorFile, type RowIdGroup, rowIdsIn, spansGroup } from "./row-groups.ts";
import { narrowFile } from "./row-id-filter.ts";
import { isRow, writtenMembers } from "./written-columns.ts";

/** By file, as `DataFile.members`. */
type Members = Map<ManifestEntry, number[][]>;

/** Makes a split of each group, from the files that supply a column which is read or filtered on. */
export class GroupSplitter {
  private readonly needed: readonly Field[];

  constructor(
    private readonly scope: ScanScope,
    private readonly schemas: ProjectedSchemaCache,
  ) {
    this.needed = columnsNamedBy(scope.query).filter(({ name }) => !scope.schema.partitionKeys.includes(name));
  }

  split(group: RowIdGroup, rowIds: RowSelection | undefined): Split {
    this.checkLinedUp(group);
    const members = this.sharedMembers(group);
    const files = this.suppliers(group, members).map((entry): DataFile => {
      const file = this.scope.dataFile(entry);
      if (members?.has(entry)) file.members = members.get(entry) as number[][];
      return (rowIds && narrowFile(file, rowIds, group.start)) ?? file;
    });
    if (group.files.length > 1) this.attachAnchorVector(group, files);
    for (const entry of this.sideSuppliers(group, rowIds)) files.push({ ...this.scope.dataFile(entry), isSide: true });
    return { ...this.scope.splitBase(group.files[0]), files, kind: files.length > 1 ? "stitch" : "plain" };
  }

  /** Paimon commits no side file that spans two data files. */
  private checkLinedUp(group: RowIdGroup): void {
    const misfit = group.files.length === 0 ? group.sideFiles[0] : group.files.find((file) => !spansGroup(file, group));
    if (misfit === undefined) return;
    const message = `The files over row IDs ${group.start} to ${group.end - 1} overlap, but do not cover the same rows.`;
    throw corrupt(message, this.scope.dataFile(misfit).path);
  }

  /** Never none: a file must remain to give the row count. The newest also gives the sequence number. */
  private suppliers({ files }: RowIdGroup, members: Members | undefined): ManifestEntry[] {
    if (files.length === 1) return files;
    let missing = this.needed;
    const suppliers = files.filter((file, age) => {
      const { fields } = this.schemas.of(file);
      const before = missing.length;
      missing = missing.filter(({ id }) => !(fields.has(id) || (age === 0 && id === SEQUENCE_NUMBER.id)));
      return missing.length < before || members?.has(file);
    });
    return suppliers.length > 0 ? suppliers : [files[0]];
  }

  /** Those that may have a wanted row's value. A vector file hides older ones; a blob file may hold placeholders. */
  private sideSuppliers({ sideFiles }: RowIdGroup, rowIds: RowSelection | undefined): ManifestEntry[] {
    const hidden = new Map<Field, RowSelection>();
    return sideFiles.filter((file) => {
      const { fields } = this.schemas.of(file);
      const range = rowIdsIn(file);
      const wanted = rowIds?.intersect(range) ?? range;
      const supplied = this.needed.filter(
        (field) => fields.has(field.id) && !wanted.subtract(hidden.get(field) ?? RowSelection.EMPTY).isEmpty,
      );
      if (supplied.length > 0) this.checkFormat(file, supplied[0]);
      if (isVectorFile(file)) for (const field of supplied) hidden.set(field, hidden.get(field)?.union(range) ?? range);
      return supplied.length > 0;
    });
  }

  private checkFormat(file: ManifestEntry, { name }: Field): void {
    const format = extensionOf(file.fileName);
    if (isReadableFormat(format)) return;
    const message = `Column ${JSON.stringify(name)} is kept in "${format}" files, which cannot be read. Leave it out.`;
    throw unsupported(message, { file: this.scope.dataFile(file).path });
  }

  /**
   * Under nested updates, the files that give a part of a ROW column: each that is the newest to hold some leaf. As in
   * Java, one that has only leaves which are not wanted, or have been dropped, still keeps the row from being null.
   */
  private sharedMembers({ files }: RowIdGroup): Members | undefined {
    const { scope } = this;
    if (!scope.settings.nestedUpdates && !files.some((file) => scope.schemaOf(file.schemaId).settings.nestedUpdates)) {
      return undefined;
    }
    const members: Members = new Map();
    for (const { id } of this.needed.filter(({ type }) => isRow(type))) {
      const seen = new Set<number>();
      const parts = files.flatMap((file) => {
        const { held, isWhole } = this.membersOf(file, id);
        const own = held.filter((member) => leavesOf(member).some((leaf) => !seen.has(leaf)));
        for (const leaf of own.flatMap(leavesOf)) seen.add(leaf);
        return own.length > 0 ? { file, isWhole, ids: [id, ...own.map((member) => member.id)] } : [];
      });
      if (parts.length === 1 && parts[0].isWhole) continue;
      for (const { file, ids } of parts) members.set(file, [...(members.get(file) ?? []), ids]);
    }
    return members;
  }

  private membersOf(file: ManifestEntry, columnId: number): { held: Field[]; isWhole: boolean } {
    const column = this.schemas.of(file).fields.get(columnId);
    if (!column || !isRow(column.type)) return { held: [], isWhole: false };
    const { fields } = column.type;
    const names = writtenMembers(column, this.scope.schemaOf(file.schemaId), file.writtenColumns);
    const other = names?.find((name) => !fields.some((member) => member.name === name));
    if (other === undefined)
      return { held: fields.filter(({ name }) => names?.includes(name) ?? true), isWhole: !names };
    const message = `A file holds only ${JSON.stringify(other)} of column ${JSON.stringify(column.name)}, which is not one of its own members. Leave the column out.`;
    throw unsupported(message, { option: "data-evolution.nested-field.enabled", file: this.scope.dataFile(file).path });
  }

  /** Positions are the same in all files, so the vector can do without the anchor itself. */
  private attachAnchorVector(group: RowIdGroup, files: DataFile[]): void {
    const { deletionVector } = this.scope.dataFile(anchorOf(group));
    for (const file of files) if (file.deletionVector) delete file.deletionVector;
    if (deletionVector) files[0].deletionVector = deletionVector;
  }
}

function leavesOf({ id, type }: Field): number[] {
  return isRow(type) ? type.fields.flatMap(leavesOf) : [id];
}
