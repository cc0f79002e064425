import type { TableSettings } from "@paimon-scan/base/settings";
import { type Field, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import { powerOfTen } from "@paimon-scan/reader/types/exact-number";
import { parseTimestamp } from "@paimon-scan/reader/types/parse-time";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { climbsOut } from "@paimon-scan/storage/allowed-folders";
import { joinPath } from "@paimon-scan/storage/paths";
import type { Store, StoreEntry } from "@paimon-scan/storage/store";
import type { Writer } from "../manifest/writers.ts";
import { bucketFolder, partitionFolder } from "./partition-names.ts";

/** No time zone has been further from UTC. */
const MAX_OFFSET_SECONDS = 16n * 3600n;

type Values = (Scalar | null)[];

/** A file, with its partition as the manifest states it. */
export interface SoughtFile {
  settings: TableSettings;
  fields: readonly Field[];
  stated: Values;
  bucket: number;
  fileName: string;
}

/**
 * pypaimon cuts a timestamp partition's fraction in its manifests, and before 2.0 moves it by its own time zone. The
 * folder that holds a file is named after the true value.
 */
export class PartitionFinder {
  private readonly listings = new Map<string, Promise<StoreEntry[]>>();

  constructor(
    private readonly store: Store,
    private readonly root: string,
  ) {}

  /** Absent if no folder of that spelling has the file. */
  async valuesOf(
    file: SoughtFile,
    spelling: Writer["folders"],
    folder = this.root,
    chosen: Values = [],
  ): Promise<Values | undefined> {
    if (chosen.length === file.fields.length) {
      const names = await this.list(joinPath(folder, bucketFolder(file.bucket)));
      return names.some(({ name }) => name === file.fileName) ? chosen : undefined;
    }
    const field = file.fields[chosen.length];
    for (const value of await this.candidates(folder, field, file.stated[chosen.length])) {
      const name = partitionFolder([field], [value], file.settings, spelling);
      const found = climbsOut(name)
        ? undefined
        : await this.valuesOf(file, spelling, joinPath(folder, name), [...chosen, value]);
      if (found) return found;
    }
    return undefined;
  }

  /** Nearest first. */
  private async candidates(folder: string, { name, type }: Field, stated: Scalar | null): Promise<Values> {
    if (type.kind !== "timestamp" || typeof stated !== "bigint") return [stated];
    const perSecond = UNITS_PER_SECOND[timestampUnit(type.precision)];
    const distance = (value: bigint): bigint => (value < stated ? stated - value : value - stated);
    const values = (await this.list(folder)).flatMap((entry) => {
      const seconds = entry.name.startsWith(`${name}=`) && parseTimestamp(entry.name.slice(name.length + 1));
      return seconds ? [(seconds.units * perSecond) / powerOfTen(seconds.scale)] : [];
    });
    return values
      .filter((value) => distance(value) <= MAX_OFFSET_SECONDS * perSecond)
      .sort((a, b) => Number(distance(a) - distance(b)));
  }

  private list(folder: string): Promise<StoreEntry[]> {
    const listing = this.listings.get(folder) ?? this.store.list(folder);
    this.listings.set(folder, listing);
    return listing;
  }
}
