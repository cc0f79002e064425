import { assert, corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { type Compression, expandMetadata } from "./compression.ts";
import type { FileBytes } from "./file-bytes.ts";
import { listedMessages, ProtoReader, unsignedFields } from "./protobuf.ts";

export const StreamKind = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5, rowIndex: 6 } as const;
export type StreamKind = (typeof StreamKind)[keyof typeof StreamKind];
const STREAM_KINDS = 7;

/** From a remote store, the indexes of all columns come with the stripe's footer if they are no larger than this. */
const GUESSED_INDEX_BYTES = 512 * 1024;

export interface Stripe {
  startRow: number;
  endRow: number;
  /** The index streams of all columns. The data streams follow, then the footer. */
  index: ByteRange;
  footer: ByteRange;
  /** Set by `loadStripes`, like the entries of `indexes`. */
  layout?: StripeLayout;
  indexes: Map<number, RowIndex>;
}

export interface Encoding {
  dictionarySize: number | undefined;
  runLengthVersion: 1 | 2;
}

/** One column's entry for each row group. */
export interface RowIndex {
  /** Where the group starts in each of the column's streams in turn. */
  positions: number[][];
  statistics: (Uint8Array | undefined)[];
}

const STRIPE_FOOTER = { streams: 1, encodings: 2, writerZone: 3 };

/** A stripe's footer. */
export class StripeLayout {
  writerZone: string | undefined;
  private readonly streams = new Map<number, ByteRange>();
  private readonly encodings: Uint8Array[] = [];

  constructor(message: Uint8Array, stripe: Stripe) {
    let offset = stripe.index.offset;
    for (const reader = new ProtoReader(message); reader.next(); ) {
      if (reader.field === STRIPE_FOOTER.streams) {
        const [kind, column, length] = unsignedFields(reader.bytes(), 3);
        if (kind < STREAM_KINDS) this.streams.set(column * STREAM_KINDS + kind, { offset, length });
        offset += length;
      } else if (reader.field === STRIPE_FOOTER.encodings) this.encodings.push(reader.bytes());
      else if (reader.field === STRIPE_FOOTER.writerZone) this.writerZone = reader.text() || undefined;
    }
    if (offset !== stripe.footer.offset) throw corrupt("The streams of an ORC stripe do not add up to its size.");
  }

  stream(column: number, kind: StreamKind): ByteRange | undefined {
    return this.streams.get(column * STREAM_KINDS + kind);
  }

  encoding(column: number): Encoding {
    const [kind, size] = column < this.encodings.length ? unsignedFields(this.encodings[column], 2) : [];
    if (!(kind <= 3)) throw corrupt("An ORC column has no known encoding.");
    return { dictionarySize: kind & 1 ? size : undefined, runLengthVersion: kind < 2 ? 1 : 2 };
  }
}

export function layoutOf(stripe: Stripe): StripeLayout {
  assert(stripe.layout, "The stripe's footer has not been loaded.");
  return stripe.layout;
}

export function groupCount(stripe: Stripe, stride: number): number {
  return stride === 0 ? 1 : Math.ceil((stripe.endRow - stripe.startRow) / stride);
}

/** Loads the stripes' footers and, where there is more than one row group, these columns' row indexes. */
export async function loadStripes(
  file: FileBytes,
  { compression, stride }: { compression: Compression | undefined; stride: number },
  stripes: readonly Stripe[],
  columns: readonly number[],
): Promise<void> {
  const indexed = stripes.filter((stripe) => groupCount(stripe, stride) > 1);
  const unread = stripes.filter((stripe) => !stripe.layout);
  const footers = unread.map((stripe) => stripe.footer);
  for (const { length } of footers) checkLimit("footerBytes", length, "The size of an ORC stripe's footer");
  if (file.source.remote) {
    const guessed = indexed.filter((stripe) => !stripe.layout && stripe.index.length <= GUESSED_INDEX_BYTES);
    await file.keep([...guessed.map((stripe) => stripe.index), ...footers]);
  }
  await file.use(footers, (views) => {
    for (const [i, stripe] of unread.entries()) {
      stripe.layout = new StripeLayout(expandMetadata(views[i], compression), stripe);
    }
  });
  const wanted = indexed.flatMap((stripe) =>
    columns.flatMap((column) => {
      const range = layoutOf(stripe).stream(column, StreamKind.rowIndex);
      return range && !stripe.indexes.has(column) ? [{ stripe, column, range }] : [];
    }),
  );
  await file.use(
    wanted.map(({ range }) => range),
    (views) => {
      for (const [i, { stripe, column }] of wanted.entries()) {
        const index = parseRowIndex(expandMetadata(views[i], compression));
        if (index.positions.length === groupCount(stripe, stride)) stripe.indexes.set(column, index);
      }
    },
  );
}

const INDEX_ENTRY = { positions: 1, statistics: 2 };

function parseRowIndex(message: Uint8Array): RowIndex {
  const index: RowIndex = { positions: [], statistics: [] };
  for (const entry of listedMessages(message)) {
    const positions: number[] = [];
    let statistics: Uint8Array | undefined;
    for (const reader = new ProtoReader(entry); reader.next(); ) {
      if (reader.field === INDEX_ENTRY.positions) reader.appendTo(positions);
      else if (reader.field === INDEX_ENTRY.statistics) statistics = reader.bytes();
    }
    index.positions.push(positions);
    index.statistics.push(statistics);
  }
  return index;
}
