import { corrupt } from "@paimon-scan/base/errors";
import { placeOf } from "@paimon-scan/reader/scan/compacted-changelog";
import type { DataFile } from "@paimon-scan/reader/scan/split";
import { AllowedFolders, climbsOut, resolvePath } from "@paimon-scan/storage/allowed-folders";
import { joinPath } from "@paimon-scan/storage/paths";
import type { FileLocation } from "../scan/scope.ts";

/** Confines the files that a table's metadata names. */
export class AllowedPaths extends AllowedFolders {
  /** Whether all that `fileIn` can give for this folder may be read. An HTTP server may decode a name into a `..`. */
  covers(folder: string): boolean {
    return !this.folders || (!/^https?:/i.test(folder) && this.allows(folder));
  }

  /** For a name that metadata gives to a file of this folder. No writer's climbs out of it. */
  fileIn(folder: string, name: string, subfolder = ""): string {
    const path = joinPath(folder, subfolder + name);
    if (!climbsOut(name)) return path;
    this.check(resolvePath(this.root, path));
    throw corrupt(`The metadata names the file ${JSON.stringify(name)}, which is outside its folder.`, this.root);
  }

  /** A second try is only a guess, and so is dropped where it may not be made. */
  confine<T extends FileLocation>(location: T): T {
    this.check(location.path);
    if (location.fallbackPath !== undefined && !this.allows(location.fallbackPath)) delete location.fallbackPath;
    return location;
  }

  /** Every file that a reader opens for it. */
  confineFile(file: DataFile): DataFile {
    const { path, indexFileName, deletionVector } = file;
    if (indexFileName !== undefined) this.check(this.fileIn(path.slice(0, path.lastIndexOf("/") + 1), indexFileName));
    if (!this.folders) return file;
    if (deletionVector) this.confine(deletionVector);
    // A part of a compacted changelog may be read from another bucket's folder.
    if (path.includes("$") && this.confine(placeOf(file)).fallbackPath === undefined) delete file.fallbackPath;
    return this.confine(file);
  }
}
