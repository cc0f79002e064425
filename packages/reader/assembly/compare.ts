// Compares numbers with a literal. `accepted` has a bit for each of below, equal and above, and NaN counts as above.

/** As in predicate/compare-column.ts. */
enum Numbers {
  Int32,
  Int64,
  Float32,
  Float64,
  Int128,
}

function isBelow<T>(values: v128, literal: v128, isWide: bool): v128 {
  if (!isWide) return v128.lt<T>(values, literal);
  // The low half is unsigned, and counts only where the high halves are equal. The answer is in the high lane.
  const bias = i64x2(i64.MIN_VALUE, 0);
  const halves = i64x2.lt_s(v128.xor(values, bias), v128.xor(literal, bias));
  return v128.or(halves, v128.and(i64x2.eq(values, literal), v128.shuffle<u64>(halves, halves, 0, 0)));
}

function isEqual<T>(values: v128, literal: v128, isWide: bool): v128 {
  const lanes = v128.eq<T>(values, literal);
  return isWide ? v128.and(lanes, v128.shuffle<u64>(lanes, lanes, 0, 0)) : lanes;
}

function keepAll<T>(at: usize, count: u32, isWide: bool, literal: v128, accepted: u32, first: u32, out: usize): usize {
  const lanes = isWide ? 1 : 16 / <u32>sizeof<T>();
  const above = i32x4.splat(0 - ((accepted >> 2) & 1));
  const below = v128.xor(i32x4.splat(0 - (accepted & 1)), above);
  const equal = v128.xor(i32x4.splat(0 - ((accepted >> 1) & 1)), above);
  for (let row: u32 = 0; row < count; row += 32) {
    let bits: u32 = 0;
    for (let lane: u32 = 0; lane < 32; lane += lanes, at += 16) {
      const values = v128.load(at);
      const differences = v128.or(
        v128.and(inline.always(isBelow<T>(values, literal, isWide)), below),
        v128.and(inline.always(isEqual<T>(values, literal, isWide)), equal),
      );
      const passing = v128.xor(differences, above);
      bits |= (<u32>(sizeof<T>() === 4 ? i32x4.bitmask(passing) : i64x2.bitmask(passing) >> <i32>isWide)) << lane;
    }
    if (count - row < 32) bits &= (1 << (count - row)) - 1;
    for (; bits !== 0; bits &= bits - 1, out += 4) store<u32>(out, first + row + ctz(bits));
  }
  return out;
}

/**
 * Writes the positions of the values that pass, counted from `first`, and returns the address after them. It reads up to
 * 31 values too many.
 */
export function keepCompared(
  at: usize,
  count: u32,
  kind: Numbers,
  literal: usize,
  accepted: u32,
  first: u32,
  out: usize,
): usize {
  const four = v128.load32_splat(literal);
  const eight = v128.load64_splat(literal);
  if (kind === Numbers.Int32) return inline.always(keepAll<i32>(at, count, false, four, accepted, first, out));
  if (kind === Numbers.Int64) return inline.always(keepAll<i64>(at, count, false, eight, accepted, first, out));
  if (kind === Numbers.Float32) return inline.always(keepAll<f32>(at, count, false, four, accepted, first, out));
  if (kind === Numbers.Float64) return inline.always(keepAll<f64>(at, count, false, eight, accepted, first, out));
  return inline.always(keepAll<i64>(at, count, true, v128.load(literal), accepted, first, out));
}
