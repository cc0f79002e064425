// How much there is to read in a split, by its manifest entries alone.
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { type DataFile, mainFiles, placeIn, type Split } from "@paimon-scan/reader/scan/split";
import { countIn, RowSelection } from "@paimon-scan/reader/selection/row-selection";

/** What a row of a blob file costs to read where only its place is wanted. */
const DESCRIPTOR_BYTES = 16;

export function filesOf(split: Split): DataFile[] {
  return "before" in split ? [...split.before, ...split.after].flatMap(filesOf) : split.files;
}

export function splitBytes(split: Split): number {
  return bytesToRead(split, true);
}

export function bytesToRead(split: Split, withBlobs: boolean): number {
  if ("before" in split)
    return [...split.before, ...split.after].reduce((sum, one) => sum + bytesToRead(one, withBlobs), 0);
  return mainFiles(split).reduce((total, file) => total + file.size, sideBytes(split, withBlobs));
}

/** A side file's rows are long, so it counts by how many of them are wanted. */
export function sideBytes(split: Split, withBlobs: boolean): number {
  if (!split.files.at(-1)?.isSide) return 0;
  const { rows, rowCount } = split.files[0];
  const wanted = RowSelection.fromBounds(rows ?? [0, rowCount]);
  return split.files.reduce((total, file) => {
    if (!file.isSide) return total;
    const { start, end } = placeIn(split, file);
    const rowBytes = withBlobs || !isBlobFile(file) ? file.size / file.rowCount : DESCRIPTOR_BYTES;
    return total + Math.round(wanted.within(start, end).count * rowBytes);
  }, 0);
}

export function isBlobFile({ isSide, path }: DataFile): boolean {
  return isSide === true && extensionOf(path) === "blob";
}

export function wantedRows({ rows, rowCount }: DataFile): number {
  return rows ? countIn(rows) : rowCount;
}
