import { mapped } from "@paimon-scan/base/arrays";
import { type ByteRange, endOf, type PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { coalesce, type Piece } from "./coalesce.ts";
import type { Counters } from "./counters.ts";
import { addTo, firstEndingAfter, overlapping, spanOf, totalLength, uncovered, within } from "./ranges.ts";
import type { Entry, Round, Window } from "./state.ts";

/** Registers announced pieces, less whatever the round has registered already. */
export function registerAnnounced(round: Round, pieces: readonly Piece[], phase: PrefetchPhase): void {
  round.announcements++;
  for (const piece of pieces) {
    // Bytes announced again must stay until they are read again.
    for (const entry of overlapping(round.entries, piece)) {
      for (const range of within(piece.wanted, entry)) addTo(entry.wanted, range);
    }
    const added = mapped(clip(round, piece), (wanted) => insert(round, spanOf(wanted), wanted, round.windows[phase]));
    for (const entry of added) round.cold.push(entry);
    if (phase === "late") countLate(round.session.counters, piece, added);
  }
}

/** Registers the parts of a read that nothing covers. Returns the entries that serve it. */
export function registerRead(round: Round, ranges: readonly ByteRange[]): Entry[] {
  const gaps = mapped(ranges, (range) => uncovered(round.entries, range));
  for (const piece of coalesce(gaps.flat(), round.tuning.early)) {
    for (const wanted of clip(round, piece)) insert(round, spanOf(wanted), [], undefined);
  }
  const entries = new Set<Entry>();
  ranges.forEach((range, i) => {
    const serving = overlapping(round.entries, range);
    for (const entry of serving) entries.add(entry);
    if (range.length > 0) countRead(round.session.counters, range.length, serving, gaps[i].length === 0);
  });
  return [...entries];
}

/** The wanted bytes of each stretch of `piece` that is not registered. A stretch that is all gap is left out. */
function clip(round: Round, piece: Piece): ByteRange[][] {
  return mapped(uncovered(round.entries, piece), (stretch) => within(piece.wanted, stretch)).filter(
    (wanted) => wanted.length > 0,
  );
}

function insert(round: Round, range: ByteRange, wanted: ByteRange[], window: Window | undefined): Entry {
  const entry: Entry = {
    offset: range.offset,
    length: range.length,
    round,
    window,
    announcement: round.announcements,
    wanted,
    isBlock: !window && endOf(range) === round.file.size && range.length <= round.tuning.blockBytes,
    state: "registered",
    slab: undefined,
    reads: new Set(),
    servedBytes: 0,
  };
  round.entries.splice(firstEndingAfter(round.entries, range.offset), 0, entry);
  return entry;
}

function countLate(counters: Counters, piece: Piece, added: readonly Entry[]): void {
  const registered = totalLength(added);
  counters["late.reported-bytes"] += piece.length;
  counters["late.registered"] += added.length;
  counters["late.registered-bytes"] += registered;
  counters["late.dropped"] += registered < piece.length ? 1 : 0;
  counters["late.dropped-bytes"] += piece.length - registered;
}

function countRead(counters: Counters, bytes: number, serving: readonly Entry[], covered: boolean): void {
  counters["read.count"]++;
  counters["read.bytes"] += bytes;
  if (serving.length === 1 && serving[0].isBlock) {
    counters["block.hits"]++;
    counters["block.hit-bytes"] += bytes;
  } else if (covered) {
    counters["read.hits"]++;
    counters["read.hit-bytes"] += bytes;
  } else {
    counters["read.misses"]++;
    counters["read.miss-bytes"] += bytes;
  }
}
