// Under `precommit-compact`, Flink writes a partition's changelog files end to end into one file, and manifests name
// its parts. Each part is a whole file of FORMAT.
//
//   bucket-B/compacted-changelog-ID$B-FIRST.cc-FORMAT                 the real file; as a part, its FIRST bytes
//   bucket-C/compacted-changelog-ID$B-FIRST-OFFSET-LENGTH.cc-FORMAT   a later part, of bucket C; no file has this name
import { corrupt } from "@paimon-scan/base/errors";
import type { FileLocation } from "@paimon-scan/storage/byte-source";
import { isCompactedChangelog } from "../formats/formats.ts";
import type { DataFile } from "./split.ts";

const PART_NAME = /^(compacted-changelog-[^$]+\$(\d+)-(\d+))(?:-(\d+)-(\d+))?(\.[^.]+)$/;

/** A data file's bytes are those of a real file from `offset` to `size`, which need not be that file's end. */
export interface Place extends FileLocation {
  offset: number;
}

export function placeOf({ path, fallbackPath, size }: DataFile): Place {
  if (!isCompactedChangelog(path)) return { path, fallbackPath, offset: 0, size, immutable: true };
  const parts = PART_NAME.exec(path.slice(path.lastIndexOf("/") + 1));
  if (!parts) throw corrupt("The name of this compacted changelog does not say which bytes to read.", path);
  const [, stem, bucket, first, start, length = first, extension] = parts;
  // An external path is in the real file's folder already, and `entropy-inject` names that for no bucket.
  const real = (named: string): string =>
    named.slice(0, named.lastIndexOf("/") + 1).replace(/\/bucket-\d+\/$/, `/bucket-${bucket}/`) + stem + extension;
  const offset = Number(start ?? 0);
  if (Number(length) !== size) {
    throw corrupt(`A manifest entry of ${size} bytes names ${length} bytes of this compacted changelog.`, real(path));
  }
  if ((start !== undefined && offset < Number(first)) || !Number.isSafeInteger(offset + size)) {
    throw corrupt(`No later part of this compacted changelog can start at byte ${start}.`, real(path));
  }
  const place = { path: real(path), fallbackPath: fallbackPath && real(fallbackPath) };
  return { ...place, offset, size: offset + size, immutable: true };
}
