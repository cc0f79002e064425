import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import { corrupt } from "@paimon-scan/base/errors";
import { concatBytes } from "../../../column/concat.ts";

/** Thrown when decoding needs bytes that the stream has, but that were not loaded. */
export class NotLoaded extends Error {
  constructor() {
    super("An ORC row index points to the wrong bytes.");
  }
}

interface Piece {
  offset: number;
  bytes: Uint8Array;
  borrowed: boolean;
}

/** The loaded parts of one stream as the file stores it, consumed from front to back. */
export class StoredBytes {
  private readonly pieces: Piece[] = [];

  constructor(
    readonly length: number,
    /** Gets the buffers of copies that have been passed. */
    private readonly spent: ArrayBuffer[],
  ) {}

  /** Offsets ascend. The bytes are borrowed until `retainFrom`. */
  lend(offset: number, bytes: Uint8Array): void {
    this.pieces.push({ offset, bytes, borrowed: true });
  }

  /** Copies what is still borrowed from `offset` on, and forgets the rest. */
  retainFrom(offset: number): void {
    this.dropBefore(offset);
    for (const piece of this.pieces) {
      if (!piece.borrowed) continue;
      const rest = piece.bytes.subarray(Math.max(0, offset - piece.offset));
      piece.offset += piece.bytes.length - rest.length;
      piece.bytes = allocateBytes(rest.length);
      piece.borrowed = false;
      copyBytes(rest, piece.bytes, 0);
    }
  }

  /** Forgets all. */
  clear(): void {
    this.dropBefore(Number.POSITIVE_INFINITY);
  }

  /** From 1 to `limit` bytes at `offset`. */
  some(offset: number, limit: number): Uint8Array {
    if (offset >= this.length) throw corrupt("An ORC stream ends too early.");
    this.dropBefore(offset);
    const piece = this.pieces.at(0);
    if (!piece || piece.offset > offset) throw new NotLoaded();
    return piece.bytes.subarray(offset - piece.offset, offset - piece.offset + limit);
  }

  exactly(offset: number, length: number): Uint8Array {
    const parts: Uint8Array[] = [];
    for (let done = 0; done < length; done += parts[parts.length - 1].length) {
      parts.push(this.some(offset + done, length - done));
    }
    return parts.length === 1 ? parts[0] : concatBytes(parts);
  }

  private dropBefore(offset: number): void {
    const { pieces } = this;
    while (pieces.length > 0 && pieces[0].offset + pieces[0].bytes.length <= offset) {
      const { bytes, borrowed } = pieces.shift() as Piece;
      if (!borrowed) this.spent.push(bytes.buffer as ArrayBuffer);
    }
  }
}
