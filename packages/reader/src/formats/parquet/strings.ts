import { checkLimit, LIMITS } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import type { ReadAllowance } from "../../column/sizes.ts";
import { Purpose, type Workspace } from "../../kernels/workspace.ts";
import { type PlainCursor, type Runs, Values } from "./values.ts";

/** A loose copy writes this many bytes too many, so compacting in place must stay as far behind. */
const COMPACTION_LAG_BYTES = 32;
/** Strings are looked up in pieces that stay in the processor's cache. */
const PIECE_BYTES = 64 * 1024;
const NOTHING = new Uint8Array(0);

/** Byte arrays on their way into a string or binary column. Their bytes leave the heap at once, while still cached. */
export class OutgoingStrings extends Values {
  private output: Uint8Array = NOTHING;

  constructor(
    workspace: Workspace,
    private readonly allowance: ReadAllowance,
  ) {
    super(0, workspace);
  }

  /** It overwrites the strings that the cursor passes. */
  override appendPlain(cursor: PlainCursor, runs: Runs): void {
    const target = cursor.at - COMPACTION_LAG_BYTES;
    this.gatherStrings(cursor, runs, target - this.dataBytes);
    this.flush(target, runs.count);
  }

  override appendFrom(dictionary: Values, codes: number, count: number): void {
    const { workspace } = this;
    const { kernels } = workspace;
    const [offsets, data] = [dictionary.offsets.address, dictionary.data.address];
    const pieceCount = Math.max(1, Math.floor(PIECE_BYTES / Math.max(1, dictionary.longest)));
    const target = workspace.temporary(Purpose.Converted, pieceCount * dictionary.longest);
    this.reserveOffsets(count);
    this.reserveOutput(kernels.locateStrings(offsets, codes, count, this.lastOffset));
    for (let done = 0; done < count; done += pieceCount) {
      const size = Math.min(pieceCount, count - done);
      kernels.copyStrings(data, codes + done * 4, size, dictionary.longest, this.lastOffset, target - this.dataBytes);
      this.flush(target, size);
    }
  }

  override takeData(): Uint8Array {
    const { output, dataBytes } = this;
    const isSnug = dataBytes > 0 && output.length <= dataBytes * 1.25;
    // The consumer gets the whole buffer, and what was never written may be an earlier read's rows.
    if (isSnug) return output.fill(0, dataBytes).subarray(0, dataBytes);
    const data = spares.allocate(dataBytes);
    data.set(output.subarray(0, dataBytes));
    return data;
  }

  override clear(): void {
    super.clear();
    this.output = NOTHING;
  }

  /** Moves out the strings that a kernel has just written at `address`. */
  private flush(address: number, count: number): void {
    const { heap } = this.workspace;
    const size = (heap.words[(this.lastOffset >>> 2) + count] - this.dataBytes) >>> 0;
    this.reserveOutput(size);
    this.output.set(heap.view(address, size), this.dataBytes);
    this.count += count;
    this.dataBytes += size;
  }

  private reserveOutput(bytes: number): void {
    const needed = this.dataBytes + bytes;
    if (needed <= this.output.length) return;
    this.allowance.check(needed);
    checkLimit("columnBytes", needed, "The size of one column in a batch");
    const isMisjudged = this.expectedBytes > 0 && this.dataBytes > 0;
    const wanted = isMisjudged ? Math.min(LIMITS.columnBytes, Math.ceil(needed * 1.5)) : this.expectedBytes;
    const larger = spares.allocate(Math.max(needed, wanted));
    larger.set(this.output.subarray(0, this.dataBytes));
    this.output = larger;
  }
}
