import type { TableSettings } from "@paimon-scan/base/settings";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { climbsOut, resolvePath } from "@paimon-scan/storage/allowed-folders";
import { joinPath } from "@paimon-scan/storage/paths";
import { readRow } from "../binary-row/read.ts";
import type { BucketedFile, IndexManifestEntry } from "../manifest/entry.ts";
import type { Writer } from "../manifest/writers.ts";
import type { FileLocation } from "../scan/scope.ts";
import { AllowedPaths } from "./named-paths.ts";
import { bucketFolder, partitionFolder } from "./partition-names.ts";

export { POSTPONED_BUCKET } from "./partition-names.ts";

interface PartitionPlace extends FileLocation {
  values: (Scalar | null)[];
}

/** Rebuilds the paths that manifests leave out. */
export class FileLocator {
  private readonly partitions = new Map<string, PartitionPlace>();
  readonly dataRoot: string;

  constructor(
    private readonly root: string,
    private readonly partitionFields: readonly Field[],
    private readonly settings: TableSettings,
    private readonly allowed = new AllowedPaths(root, undefined),
  ) {
    this.dataRoot = settings.dataDirectory === "" ? root : resolvePath(root, settings.dataDirectory);
  }

  partitionValues(file: BucketedFile): (Scalar | null)[] {
    return this.placeOf(file, this.settings).values;
  }

  /** `writtenUnder` are the settings of the file's own schema. */
  dataFile(file: BucketedFile, writtenUnder = this.settings): FileLocation {
    if (file.externalPath !== undefined) return { path: resolvePath(this.root, file.externalPath) };
    const bucket = `${bucketFolder(file.bucket)}/`;
    const { path, fallbackPath } = this.placeOf(file, writtenUnder);
    const location = { path: this.allowed.fileIn(path, file.fileName, bucket) };
    if (fallbackPath === undefined) return location;
    return { ...location, fallbackPath: joinPath(fallbackPath, bucket + file.fileName) };
  }

  /** The global index of a data-evolution table spans buckets, so it is never kept in one. */
  indexFile(entry: IndexManifestEntry, writtenUnder = this.settings): FileLocation {
    const isGlobal = entry.globalIndex !== undefined && this.settings.dataEvolution;
    const isBesideData = !isGlobal && this.settings.indexesBesideData;
    if (entry.externalPath !== undefined) return { path: resolvePath(this.root, entry.externalPath) };
    const inIndexFolder = this.allowed.fileIn(joinPath(this.root, "index"), entry.fileName);
    if (!isBesideData) return { path: inIndexFolder };
    const [path, today] = [writtenUnder, this.settings].map((settings) => this.dataFile(entry, settings).path);
    // pypaimon up to 2.0 and pypaimon-rust up to 0.3 ignore the option.
    return { path, fallbackPath: today === path ? inIndexFolder : today };
  }

  /**
   * Any writer may rewrite a manifest with the files of others in it, so Java's folder is always tried. The second try
   * is the spelling of the manifest's writer, else today's, as options are also altered to fit folders, else pypaimon's.
   */
  private placeOf({ partition, partitionKey, writer }: BucketedFile, writtenUnder: TableSettings): PartitionPlace {
    const { legacyPartitionNames: isLegacy, defaultPartitionName: blank } = writtenUnder;
    const isRespelled = isLegacy !== this.settings.legacyPartitionNames || blank !== this.settings.defaultPartitionName;
    const naming = isRespelled ? JSON.stringify([isLegacy, blank]) : "";
    const key = writer || isRespelled ? `${writer?.folders} ${naming} ${partitionKey}` : partitionKey;
    let place = this.partitions.get(key);
    if (!place) {
      const values = readRow(partition.slice(), this.partitionFields);
      const byJava = (settings: TableSettings): string =>
        joinPath(this.dataRoot, partitionFolder(this.partitionFields, values, settings));
      const byOther = (spelling: Writer["folders"]): string[] => {
        const folder = partitionFolder(this.partitionFields, values, writtenUnder, spelling);
        // pypaimon before 2.1 and pypaimon-rust before 0.4 ignore data-file.path-directory.
        return climbsOut(folder) ? [] : [joinPath(spelling === "python-2.1" ? this.dataRoot : this.root, folder)];
      };
      const path = byJava(writtenUnder);
      const others = [
        writer ? byOther(writer.folders) : [],
        isRespelled ? byJava(this.settings) : [],
        byOther("python"),
      ];
      const fallbackPath = others.flat().find((other) => other !== path);
      place = fallbackPath === undefined ? { values, path } : { values, path, fallbackPath };
      this.partitions.set(key, place);
    }
    return place;
  }
}
