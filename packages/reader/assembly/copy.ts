export const DAMAGED: i32 = -1;

/** Copies in steps of 32 bytes, so up to 32 too many. The target may not start within the 16 bytes after the source. */
export function copyLoosely(target: usize, source: usize, size: usize): void {
  let done: usize = 0;
  do {
    v128.store(target + done, v128.load(source + done));
    v128.store(target + done, v128.load(source + done, 16), 16);
    done += 32;
  } while (done < size);
}

/** Copies the values of each run, a pair of 32-bit positions `start, end`, back to back. */
export function gatherRuns(source: usize, width: usize, runs: usize, runsEnd: usize, out: usize): void {
  for (; runs < runsEnd; runs += 8) {
    const start = <usize>load<u32>(runs);
    const size = (<usize>load<u32>(runs, 4) - start) * width;
    if (size > 1024) memory.copy(out, source + start * width, size);
    else inline.always(copyLoosely(out, source + start * width, size));
    out += size;
  }
}
