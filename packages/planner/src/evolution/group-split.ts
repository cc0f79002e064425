import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { columnsNamedBy } from "@paimon-scan/reader/scan/read-context";
import type { DataFile, Split } from "@paimon-scan/reader/scan/split";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import type { ProjectedSchemaCache } from "./projected-schemas.ts";
import { anchorOf, type RowIdGroup, spansGroup } from "./row-groups.ts";
import { narrowFile } from "./row-id-filter.ts";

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
    this.checkReadable(group);
    const files = this.suppliers(group).map((entry): DataFile => {
      const file = this.scope.dataFile(entry);
      return (rowIds && narrowFile(file, rowIds, group.start)) ?? file;
    });
    if (group.files.length > 1) this.attachAnchorVector(group, files);
    return { ...this.scope.splitBase(group.files[0]), files, kind: files.length > 1 ? "stitch" : "plain" };
  }

  private checkReadable(group: RowIdGroup): void {
    for (const file of group.sideFiles) {
      const { fields } = this.schemas.of(file);
      const field = this.needed.find(({ id }) => fields.has(id));
      if (field === undefined) continue;
      const kind = file.fileName.includes(".vector.") ? "vector" : "blob";
      const message = `Column ${JSON.stringify(field.name)} is kept in ${kind} files, which cannot be read. Leave it out.`;
      throw unsupported(message, { file: this.scope.dataFile(file).path });
    }
    const misfit = group.files.length === 0 ? group.sideFiles[0] : group.files.find((file) => !spansGroup(file, group));
    if (misfit === undefined) return;
    const message = `The files over row IDs ${group.start} to ${group.end - 1} overlap, but do not cover the same rows.`;
    throw corrupt(message, this.scope.dataFile(misfit).path);
  }

  /** Never none: a file must remain to give the row count. The newest also gives the sequence number. */
  private suppliers({ files }: RowIdGroup): ManifestEntry[] {
    if (files.length === 1) return files;
    let missing = this.needed;
    const suppliers = files.filter((file, age) => {
      const { fields } = this.schemas.of(file);
      const before = missing.length;
      missing = missing.filter(({ id }) => !(fields.has(id) || (age === 0 && id === SEQUENCE_NUMBER.id)));
      return missing.length < before;
    });
    return suppliers.length > 0 ? suppliers : [files[0]];
  }

  /** Positions are the same in all files, so the vector can do without the anchor itself. */
  private attachAnchorVector(group: RowIdGroup, files: DataFile[]): void {
    const { deletionVector } = this.scope.dataFile(anchorOf(group));
    for (const file of files) if (file.deletionVector) delete file.deletionVector;
    if (deletionVector) files[0].deletionVector = deletionVector;
  }
}
