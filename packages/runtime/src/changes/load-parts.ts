// A follower's first load, cut into parts that can each be checkpointed. Checkpoints outlive releases, so what the
// digest covers is fixed. The sizes of parts are not.

import { createHash, type Hash } from "node:crypto";
import { forEachInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import type { LoadProgress } from "@paimon-scan/planner/changes/position";
import { storedRowCount } from "@paimon-scan/planner/row-count";
import type { Slice, Split } from "@paimon-scan/reader/scan/split";
import { invalidArgument } from "../api/arguments.ts";
import { isWorthSlicing } from "../engine/cut-tasks.ts";

const DIGEST_LENGTH = 16;

export interface Part {
  splits: Split[];
  /** How far the load has come with it. Absent for the last. */
  progress: LoadProgress | undefined;
}

export class LoadParts {
  /** Of the splits that have been begun. */
  private readonly hash: Hash = createHash("sha256");
  private done = 0;
  private slice: Slice | undefined;

  constructor(
    private readonly splits: readonly Split[],
    private readonly partRows: number,
  ) {}

  *skipTo({ splits, slice, digest }: LoadProgress): Steps<void> {
    const begun = splits + (slice ? 1 : 0);
    yield* forEachInSteps(this.splits.slice(0, begun), (split) => this.begin(split));
    if (begun > this.splits.length || this.digest() !== digest) {
      const advice = "Give the same filter, columns and options until the load has ended, or start afresh.";
      throw invalidArgument(`The checkpoint is from part-way through a load that read other files. ${advice}`);
    }
    this.done = splits;
    this.slice = slice;
  }

  *next(): Steps<Part> {
    const splits: Split[] = [];
    for (let rows = 0; this.done < this.splits.length; ) {
      const split = this.splits[this.done];
      const stored = storedRowCount([split]);
      // Changes must keep their order.
      const shares =
        split.kind !== "changes" && isWorthSlicing(split) ? Math.max(1, Math.round(stored / this.partRows)) : 1;
      const { index, count } = this.slice ?? { index: 0, count: shares };
      if (splits.length > 0 && rows + stored / count / 2 > this.partRows) {
        return { splits, progress: { splits: this.done, slice: this.slice, digest: this.digest() } };
      }
      if (index === 0) this.begin(split);
      splits.push(count === 1 ? split : { ...split, slice: { index, count } });
      rows += stored / count;
      this.slice = index + 1 < count ? { index: index + 1, count } : undefined;
      if (!this.slice) this.done++;
      if (splits.length % STEP_ITEMS === 0) yield;
    }
    return { splits, progress: undefined };
  }

  /** Folders are left out, since a table may be reached by another path. */
  private begin({ kind, bucket, files }: Split): void {
    const named = files.map(({ path, size, rows }) => [path.slice(path.lastIndexOf("/") + 1), size, rows]);
    this.hash.update(JSON.stringify([kind, bucket, named]));
  }

  private digest(): string {
    return this.hash.copy().digest("hex").slice(0, DIGEST_LENGTH);
  }
}
