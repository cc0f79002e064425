import fc from "fast-check";
import { expect } from "vitest";

const EDGE_BYTES = [0x00, 0x01, 0x7f, 0x80, 0xff];
/** Footers lie here, and hold most of what a file says of itself. */
const TAIL_BYTES = 2048;

/** Damaged copies of `original`: a few bytes flipped or overwritten, and sometimes the end cut off. */
export function mutationsOf(original: Uint8Array): fc.Arbitrary<Uint8Array> {
  const from = (min: number) => fc.noBias(fc.integer({ min: Math.max(0, min), max: original.length - 1 }));
  const position = fc.oneof(from(0), from(0), from(original.length - TAIL_BYTES));
  const edit = fc.record({
    at: position,
    flip: fc.nat(7),
    fill: fc.option(fc.constantFrom(...EDGE_BYTES), { freq: 2 }),
    span: fc.integer({ min: 1, max: 5 }),
  });
  const cut = fc.oneof({ weight: 5, arbitrary: fc.constant(original.length) }, { weight: 1, arbitrary: position });
  return fc.tuple(fc.array(edit, { minLength: 1, maxLength: 3 }), cut).map(([edits, length]) => {
    const bytes = new Uint8Array(original);
    for (const { at, flip, fill, span } of edits) {
      if (fill === null) bytes[at] ^= 1 << flip;
      else bytes.fill(fill, at, at + span);
    }
    return bytes.slice(0, length);
  });
}

const ODD_VALUES = [null, true, -1, 0, 1.5, 99, 2 ** 31, 2 ** 53, 1e300, "", "x", [], [null], {}, { toString: 0 }];

/** Copies of a JSON text that still parse: one value is odd, absent, or taken from elsewhere in the text. */
export function jsonMutationsOf(text: string): fc.Arbitrary<string> {
  const values: unknown[] = [];
  JSON.parse(text, (_, value) => values.push(value) && value);
  const replacement = fc.oneof(fc.constantFrom<unknown>(undefined, ...ODD_VALUES), fc.constantFrom(...values));
  return fc.noBias(fc.tuple(fc.nat(values.length - 1), replacement)).map(([place, odd]) => {
    let seen = 0;
    return JSON.stringify(JSON.parse(text, (_, value) => (seen++ === place ? odd : value)) ?? null);
  });
}

/**
 * Each damaged input must be read, or refused for what is wrong with it. `INTERNAL`, or an exception that is not ours,
 * shows that a check is missing. Returns how many were read and how many refused.
 */
export async function checkDamage<T>(
  damaged: fc.Arbitrary<T>,
  runs: number,
  use: (input: T) => unknown,
  refusal: { code?: unknown; file?: string } = {},
) {
  const outcomes = { read: 0, refused: 0 };
  const code = expect.stringMatching(/^(CORRUPT|UNSUPPORTED|LIMIT_EXCEEDED)$/);
  const property = fc.asyncProperty(damaged, async (input) => {
    try {
      await use(input);
      outcomes.read++;
    } catch (error) {
      expect(error, String(error)).toMatchObject({ name: "PaimonScanError", code, ...refusal });
      outcomes.refused++;
    }
  });
  await fc.assert(property, { ...seeded(runs), endOnFailure: true });
  return outcomes;
}

/** Settings of a seeded property test. `PROPERTY_SEED` and `PROPERTY_SCALE` give other and longer runs. */
export function seeded(numRuns: number) {
  return { seed: Number(process.env.PROPERTY_SEED ?? 1), numRuns: numRuns * Number(process.env.PROPERTY_SCALE ?? 1) };
}
