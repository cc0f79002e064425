// Strings are gathered as Arrow holds them: `offsets` points at the last offset so far, and offsets count from `data`.

import { copyLoosely, DAMAGED } from "./copy";

/** Whether the first eight PLAIN strings have one length. Guessing among mixed lengths would cost more than it saves. */
function startsUniformly(at: usize, end: usize): bool {
  const size = load<u32>(at);
  if ((<u64>size + 4) * 8 > <u64>(end - at)) return false;
  for (let i: usize = 1; i < 8; i++) if (load<u32>(at + i * (size + 4)) !== size) return false;
  return true;
}

/**
 * Appends the PLAIN strings at the positions in `runs`, given that string `index` starts at `at`. Returns the address
 * after the last.
 */
export function gatherStrings(
  at: usize,
  end: usize,
  index: u32,
  runs: usize,
  runsEnd: usize,
  offsets: usize,
  data: usize,
): i32 {
  const isUniform = startsUniformly(at, end);
  let offset = <usize>load<u32>(offsets);
  for (; runs < runsEnd; runs += 8) {
    // While lengths repeat, as those of codes and hashes do, the next address need not wait for the last load.
    for (const start = load<u32>(runs); index < start; ) {
      const size = <usize>load<u32>(at);
      do {
        if (<u64>at + 4 + size > <u64>end) return DAMAGED;
        at += 4 + size;
      } while (++index < start && isUniform && <usize>load<u32>(at) === size);
    }
    for (const stop = load<u32>(runs, 4); index < stop; ) {
      const size = <usize>load<u32>(at);
      do {
        if (<u64>at + 4 + size > <u64>end) return DAMAGED;
        inline.always(copyLoosely(data + offset, at + 4, size));
        at += 4 + size;
        offset += size;
        offsets += 4;
        store<u32>(offsets, offset);
      } while (++index < stop && isUniform && <usize>load<u32>(at) === size);
    }
  }
  return <i32>at;
}

/**
 * Appends the offsets of the strings of checked codes, and replaces each code by where its string starts. Returns the
 * bytes that they take. Apart from the copying, each loop can have many cache misses under way at once.
 */
export function locateStrings(dictionaryOffsets: usize, codes: usize, count: usize, offsets: usize): f64 {
  const first = <u64>load<u32>(offsets);
  let offset = first;
  for (let at: usize = 0; at < count * 4; at += 4) {
    const entry = dictionaryOffsets + <usize>load<u32>(codes + at) * 4;
    const start = load<u32>(entry);
    offset += load<u32>(entry, 4) - start;
    store<u32>(codes + at, start);
    store<u32>(offsets + at, <u32>offset, 4);
  }
  return <f64>(offset - first);
}

/** Copies strings that `locateStrings` has placed, of which none is longer than `longest`. */
export function copyStrings(
  source: usize,
  starts: usize,
  count: usize,
  longest: u32,
  offsets: usize,
  data: usize,
): void {
  const end = count * 4;
  if (longest <= 16) {
    for (let at: usize = 0; at < end; at += 4) {
      v128.store(data + load<usize>(offsets + at), v128.load(source + load<usize>(starts + at)));
    }
  } else if (longest <= 32) {
    for (let at: usize = 0; at < end; at += 4) {
      const from = source + load<usize>(starts + at);
      const to = data + load<usize>(offsets + at);
      v128.store(to, v128.load(from));
      v128.store(to, v128.load(from, 16), 16);
    }
  } else {
    for (let at: usize = 0; at < end; at += 4) {
      const offset = load<usize>(offsets + at);
      const size = load<usize>(offsets + at, 4) - offset;
      inline.always(copyLoosely(data + offset, source + load<usize>(starts + at), size));
    }
  }
}

export function longestString(offsets: usize, count: usize): u32 {
  let longest: u32 = 0;
  for (const end = offsets + count * 4; offsets < end; offsets += 4) {
    longest = max(longest, load<u32>(offsets, 4) - load<u32>(offsets));
  }
  return longest;
}
