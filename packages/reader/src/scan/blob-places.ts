import { assert, corrupt, unsupported } from "@paimon-scan/base/errors";
import { AllowedFolders, resolvePath } from "@paimon-scan/storage/allowed-folders";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { normalizeLocation, schemeOf, secretUrlOf } from "@paimon-scan/storage/paths";
import type { Descriptor } from "../formats/blob/descriptor.ts";
import { RECORD_HEAD_BYTES, recordAround } from "../formats/blob/records.ts";
import { extensionOf } from "../formats/formats.ts";
import { isBlob } from "../types/data-type.ts";
import type { DataFile, Split, TableLayout } from "./split.ts";

/** Where a blob's bytes may be read. */
export interface BlobPlace extends ByteRange {
  path: string;
  fallbackPath?: string | undefined;
  /** The checksummed record around them, if there is one. */
  record: ByteRange | undefined;
}

const PACK = ".managed.blob";

/**
 * Decides where descriptors lead, for workers and handles alike. A descriptor is table data, so it leads only to the
 * blob files that the manifests list, and into the table's folder or another that the caller allows.
 */
export class BlobPlaces {
  private readonly root: string;
  private readonly allowed: AllowedFolders;
  private readonly listed = new Map<string, { file: DataFile; holdsScalars: boolean }>();
  /** Consecutive rows nearly always name the same file. */
  private last: { uri: string; path: string } | undefined;

  constructor(
    private readonly table: { location: string | undefined; isKeyed: boolean },
    allowedPaths: readonly string[] | undefined,
  ) {
    assert(table.location !== undefined, "Blobs were read without their table's folder.");
    this.root = table.location;
    this.allowed = new AllowedFolders(this.root, allowedPaths ?? []);
  }

  /** Adds the blob files of a split, which planning has already confined. */
  addFilesOf(split: Split, layout: TableLayout): void {
    if ("before" in split) for (const part of [...split.before, ...split.after]) this.addFilesOf(part, layout);
    for (const file of split.files) {
      if (extensionOf(file.path) !== "blob") continue;
      const fields = layout.fileSchemas[file.schemaId];
      const holdsScalars = fields.some(({ id, type }) => file.writtenFieldIds?.includes(id) && isBlob(type));
      for (const path of [file.path, file.fallbackPath]) if (path) this.listed.set(path, { file, holdsScalars });
    }
  }

  /**
   * The file that a writer meant by the URI of a blob that it stored itself, and a second try. A pack is named by its
   * whole path, which a copy of the table keeps. Its name is unique, so it is looked for in the same bucket's folder here.
   */
  ownFile(uri: string, split: Split): Pick<BlobPlace, "path" | "fallbackPath"> {
    const listed = this.listed.get(uri);
    if (listed) return { path: uri, fallbackPath: listed.file.fallbackPath };
    if (!this.table.isKeyed || !uri.endsWith(PACK)) return { path: uri };
    const depth = split.partition.length + 2;
    const path = [...split.files[0].path.split("/").slice(0, -depth), ...uri.split("/").slice(-depth)].join("/");
    const written = resolvePath(this.root, uri);
    return { path, fallbackPath: written !== path && this.allowed.allows(written) ? written : undefined };
  }

  /** Refuses a descriptor that may not be followed. */
  follow({ uri, offset, length, record }: Descriptor, fallbackPath?: string): BlobPlace {
    const listed = this.listed.get(uri);
    if (listed) {
      const around = listed.holdsScalars ? framed(uri, { offset, length }) : undefined;
      return {
        path: uri,
        fallbackPath,
        offset,
        length,
        record: around ?? (record && holding(uri, record, { offset, length })),
      };
    }
    const path = this.pathOf(uri);
    const isInPack = this.table.isKeyed && path.endsWith(PACK);
    return { path, fallbackPath, offset, length, record: isInPack ? framed(path, { offset, length }) : undefined };
  }

  /** Refuses a file that may not be read. */
  pathOf(uri: string): string {
    if (this.listed.has(uri)) return uri;
    if (this.last?.uri !== uri) this.last = { uri, path: this.checked(uri) };
    return this.last.path;
  }

  private checked(uri: string): string {
    const { shown, isWhole } = withoutSecrets(uri);
    const path = resolvePath(this.root, shown);
    this.allowed.check(path);
    if (isWhole) return path;
    throw unsupported("A blob's URI that holds credentials or a query string is not followed.", { file: shown });
  }
}

export function lengthToTheEnd({ path, offset }: BlobPlace, fileSize: number): number {
  if (offset <= fileSize) return fileSize - offset;
  throw corrupt(`A blob starts at offset ${offset}, but its file has only ${fileSize} bytes.`, path);
}

function framed(path: string, payload: ByteRange): ByteRange {
  if (payload.offset >= RECORD_HEAD_BYTES && payload.length >= 0) return recordAround(payload);
  throw corrupt(`No record of the file has ${payload.length} bytes at offset ${payload.offset}.`, path);
}

function holding(path: string, record: ByteRange, { offset, length }: ByteRange): ByteRange {
  if (length >= 0 && offset > record.offset && offset + length < record.offset + record.length) return record;
  throw corrupt(`The blob at offset ${offset} lies outside its record.`, path);
}

/** A URI as it may be printed. Of one that is no location at all, only the scheme is left. */
export function withoutSecrets(uri: string): { shown: string; isWhole: boolean } {
  try {
    const plain = normalizeLocation(uri);
    return secretUrlOf(uri) === undefined ? { shown: uri, isWhole: true } : { shown: plain, isWhole: false };
  } catch {
    return { shown: `${schemeOf(uri)}:///`, isWhole: false };
  }
}
