// How near vectors are to a query. Four sums of whole lanes run side by side, so that no addition waits for the last.

const L2 = 0;
const INNER_PRODUCT = 1;

function term<T>(a: usize, b: usize, isDistance: bool): v128 {
  if (!isDistance) return v128.mul<T>(v128.load(a), v128.load(b));
  const difference = v128.sub<T>(v128.load(a), v128.load(b));
  return v128.mul<T>(difference, difference);
}

/** The squared distance or the inner product of two vectors of `bytes` each. */
function sumOf<T>(a: usize, b: usize, bytes: usize, isDistance: bool): f64 {
  let first = i64x2.splat(0);
  let second = first;
  let third = first;
  let fourth = first;
  let at: usize = 0;
  for (; at + 64 <= bytes; at += 64) {
    first = v128.add<T>(first, inline.always(term<T>(a + at, b + at, isDistance)));
    second = v128.add<T>(second, inline.always(term<T>(a + at + 16, b + at + 16, isDistance)));
    third = v128.add<T>(third, inline.always(term<T>(a + at + 32, b + at + 32, isDistance)));
    fourth = v128.add<T>(fourth, inline.always(term<T>(a + at + 48, b + at + 48, isDistance)));
  }
  const lanes = v128.add<T>(v128.add<T>(first, second), v128.add<T>(third, fourth));
  let sum = <f64>v128.extract_lane<T>(lanes, 0) + <f64>v128.extract_lane<T>(lanes, 1);
  if (sizeof<T>() === 4) sum += <f64>f32x4.extract_lane(lanes, 2) + <f64>f32x4.extract_lane(lanes, 3);
  for (; at < bytes; at += sizeof<T>()) {
    const x = <f64>load<T>(a + at);
    const y = <f64>load<T>(b + at);
    sum += isDistance ? (x - y) * (x - y) : x * y;
  }
  return sum;
}

function innerProduct<T>(a: usize, b: usize, bytes: usize): f64 {
  return inline.always(sumOf<T>(a, b, bytes, false));
}

function scoreAll<T>(vectors: usize, count: usize, bytes: usize, query: usize, metric: u32, out: usize): void {
  const queryLength = sqrt(innerProduct<T>(query, query, bytes));
  for (const end = out + 8 * count; out < end; out += 8, vectors += bytes) {
    if (metric === L2) {
      store<f64>(out, 1 / (1 + inline.always(sumOf<T>(vectors, query, bytes, true))));
    } else if (metric === INNER_PRODUCT) {
      store<f64>(out, innerProduct<T>(vectors, query, bytes));
    } else {
      const lengths = queryLength * sqrt(innerProduct<T>(vectors, vectors, bytes));
      store<f64>(out, lengths === 0 ? 0 : max<f64>(-1, min<f64>(1, innerProduct<T>(vectors, query, bytes) / lengths)));
    }
  }
}

/** Writes a double for each of `count` vectors of `bytes` each, which is higher for nearer ones. Any other metric is cosine. */
export function scoreVectors(
  vectors: usize,
  count: usize,
  bytes: usize,
  areDoubles: bool,
  query: usize,
  metric: u32,
  out: usize,
): void {
  if (areDoubles) scoreAll<f64>(vectors, count, bytes, query, metric, out);
  else scoreAll<f32>(vectors, count, bytes, query, metric, out);
}
