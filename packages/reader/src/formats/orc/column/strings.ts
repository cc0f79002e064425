import { corrupt } from "@paimon-scan/base/errors";
import { spares } from "@paimon-scan/base/spares";
import { type BytesColumn, type Column, type DictionaryColumn, viewAs } from "../../../column/column.ts";
import { decodeDictionary } from "../../../column/take.ts";
import type { Projection } from "../projection.ts";
import { IntegerRuns } from "../stream/integer-runs.ts";
import type { PlainStream } from "../stream/plain-stream.ts";
import { follow, STAY, type Steps, takenCount } from "../stream/steps.ts";
import type { StripeStreams } from "../stream/stripe-streams.ts";
import { StreamKind } from "../stripe.ts";
import {
  type ColumnDecoder,
  copyToSlots,
  readOffsets,
  type Slots,
  UNSIGNED,
  validityOf,
  withIntegers,
} from "./slots.ts";

const SPACE = 0x20;
/** A null has the code -1. */
const NULL_CODE_BYTE = 0xff;

export function stringDecoder({ column }: Projection, streams: StripeStreams): ColumnDecoder {
  const { dictionarySize, runLengthVersion } = streams.layout.encoding(column.id);
  const padded = column.kind === "char";
  if (dictionarySize === undefined) {
    const data = streams.raw(column.id, StreamKind.data);
    const lengths = streams.integers(column.id, StreamKind.length, UNSIGNED);
    return (steps, slots) => readStrings(data, lengths, steps, slots, padded);
  }
  const data = streams.integers(column.id, StreamKind.data, UNSIGNED);
  const entries = streams.whole(column.id, StreamKind.dictionary);
  const lengths = new IntegerRuns(streams.whole(column.id, StreamKind.length), {
    version: runLengthVersion,
    ...UNSIGNED,
  });
  let dictionary: BytesColumn | undefined;
  return (steps, slots) => {
    const everyEntry = [STAY, 0, dictionarySize];
    dictionary ??= readStrings(entries, lengths, everyEntry, { length: dictionarySize, filled: null }, padded);
    const codes = withIntegers(data, steps, (heap, values) => {
      if (!heap.kernels.areCodesBelow(values, takenCount(steps), dictionarySize))
        throw corrupt("An ORC string points outside its dictionary.");
      return viewAs(Int32Array, copyToSlots(heap, values, 4, slots, NULL_CODE_BYTE));
    });
    return { layout: "dictionary", length: slots.length, codes, dictionary };
  };
}

/** Looks up the values of a dictionary column, whose codes it uses up. Any other column is returned as it is. */
export function lookedUp(column: Column | DictionaryColumn): Column {
  const plain = decodeDictionary(column);
  if (column.layout === "dictionary") spares.reclaim([column.codes.buffer as ArrayBuffer]);
  return plain;
}

function readStrings(
  stream: PlainStream,
  lengths: IntegerRuns,
  steps: Steps,
  slots: Slots,
  padded: boolean,
): BytesColumn {
  const { offsets, inner } = readOffsets(lengths, steps, slots);
  const data = spares.allocate(offsets[slots.length]);
  follow(inner, stream, (start, count) => stream.copyTo(data, start, count));
  const validity = validityOf(slots);
  return { layout: "bytes", length: slots.length, validity, offsets, data: padded ? trim(offsets, data) : data };
}

/** Removes the spaces with which the writer pads a CHAR, as Java's reader does. Changes `offsets` to match. */
function trim(offsets: Int32Array, data: Uint8Array): Uint8Array {
  let size = 0;
  for (let row = 1, start = 0; row < offsets.length; row++) {
    let end = offsets[row];
    while (end > start && data[end - 1] === SPACE) end--;
    for (let at = start; at < end; at++) data[size++] = data[at];
    start = offsets[row];
    offsets[row] = size;
  }
  return data.slice(0, size);
}
