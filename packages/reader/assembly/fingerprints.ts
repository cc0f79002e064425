// Four 32-bit hashes of each row, side by side.

import { bitOf } from "./groups";

const PRINT_BYTES: usize = 16;

/**
 * Takes one column into the rows' prints. A row has one item of `width` bytes, or those between its `offsets`. With
 * `ofChildren` the items are prints, and each of their hashes goes into its own. A `validity` or `offsets` of 0 is none.
 */
export function absorbColumn(
  prints: usize,
  count: usize,
  validity: usize,
  nullPrint: usize,
  offsets: usize,
  items: usize,
  width: usize,
  ofChildren: bool,
): void {
  for (let row: usize = 0; row < count; row++) {
    let print = v128.load(prints + row * PRINT_BYTES);
    if (bitOf(validity, row) === 0) {
      print = mix(print, v128.load(nullPrint));
    } else {
      const first = offsets === 0 ? row : load<usize>(offsets + row * 4);
      const length = offsets === 0 ? 1 : load<usize>(offsets + row * 4 + 4) - first;
      if (offsets !== 0) print = mix(print, i32x4.splat(<i32>length));
      let at = items + first * width;
      const end = at + length * width;
      if (ofChildren) for (; at < end; at += PRINT_BYTES) print = mix(print, v128.load(at));
      for (; at + 4 <= end; at += 4) print = mix(print, v128.load32_splat(at));
      if (at < end) {
        let rest = 0;
        for (; at < end; at++) rest = (rest << 8) | load<u8>(at);
        print = mix(print, i32x4.splat(rest));
      }
    }
    v128.store(prints + row * PRINT_BYTES, print);
  }
}

/** One to one. With a single product, a change of the top bit would come out the same whatever the seed. */
function mix(print: v128, words: v128): v128 {
  const once = i32x4.mul(folded(v128.xor(print, words), 16), i32x4(0x9e3779b1, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f));
  return folded(i32x4.mul(folded(once, 15), i32x4.splat(0x7feb352d)), 16);
}

function folded(words: v128, shift: i32): v128 {
  return v128.xor(words, i32x4.shr_u(words, shift));
}
