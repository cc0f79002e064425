import type { Query } from "@paimon-scan/reader/scan/read-context";
import { isSmallAndWhole, RUN_FILES, type Split } from "@paimon-scan/reader/scan/split";
import { holdsType, isBlob } from "@paimon-scan/reader/types/data-type";
import { isRemote } from "@paimon-scan/storage/paths";

/** So that tasks can still be made of about one size. */
const SPLITS_PER_WORKER = 8;

/**
 * The same rows in fewer splits: neighbours of one small local file each become one, whose files a reader can join. The
 * result is only for reading, as it keeps the bucket of the first.
 */
export function withSmallSplitsJoined(splits: Split[], { columns, limit }: Query, workers: number): Split[] {
  const mostFiles = Math.min(RUN_FILES.most, Math.floor(splits.length / (workers * SPLITS_PER_WORKER)));
  if (mostFiles < RUN_FILES.least || limit !== undefined) return splits;
  // A blob's pack is looked for, and a bad descriptor reported, by the path of its split's first file.
  if (columns.some(({ type }) => holdsType(type, isBlob))) return splits;
  const joined: Split[] = [];
  let open: Split | undefined;
  for (const split of splits) {
    if (!isSmall(split)) {
      open = undefined;
      joined.push(split);
    } else if (open && open.files.length < mostFiles && isReadAlike(open, split)) open.files.push(split.files[0]);
    else {
      open = { ...split, files: [split.files[0]] };
      joined.push(open);
    }
  }
  return joined;
}

/** Remote files are better read side by side, as units of their own. */
function isSmall({ kind, files, keys, slice }: Split): boolean {
  return (
    kind === "plain" && files.length === 1 && !keys && !slice && isSmallAndWhole(files[0]) && !isRemote(files[0].path)
  );
}

/** A plan gives the splits of a partition one array of its values. */
function isReadAlike(a: Split, b: Split): boolean {
  const isSamePartition = a.partition === b.partition || a.partition.length + b.partition.length === 0;
  return isSamePartition && a.layout === b.layout && a.keepsRetractions === b.keepsRetractions;
}
