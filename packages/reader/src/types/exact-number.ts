/** The number `units / 10 ** scale`. */
export interface ExactNumber {
  units: bigint;
  scale: number;
}

/** No type has digits this far from the point, so a larger exponent changes no comparison and no rounding. */
const MAX_SCALE = 400;
const MAX_NUMBER_CHARACTERS = 2000;

/** Reads `-12.5`, `.5` or `1e9`; undefined for anything else. */
export function parseExactNumber(text: string): ExactNumber | undefined {
  if (text.length > MAX_NUMBER_CHARACTERS) return undefined;
  if (/^\d+$/.test(text)) return { units: BigInt(text), scale: 0 };
  const match = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const digits = whole + fraction;
  if (digits === "") return undefined;
  const scale = Math.min(Math.max(fraction.length - Number(exponent), -MAX_SCALE), digits.length + MAX_SCALE);
  return { units: BigInt(sign + digits), scale };
}

const powers: bigint[] = [];

export function powerOfTen(exponent: number): bigint {
  powers[exponent] ??= 10n ** BigInt(exponent);
  return powers[exponent];
}

/** Division by a positive number, toward minus infinity. */
export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return dividend < 0n && quotient * divisor !== dividend ? quotient - 1n : quotient;
}

/** The unscaled value of a DECIMAL, with halves rounded away from zero; null if it needs more digits than it may have. */
export function roundToDecimal(
  { units, scale }: ExactNumber,
  type: { precision: number; scale: number },
): bigint | null {
  const size = units < 0n ? -units : units;
  const factor = powerOfTen(Math.abs(scale - type.scale));
  const rounded = scale <= type.scale ? size * factor : (size + factor / 2n) / factor;
  if (rounded >= powerOfTen(type.precision)) return null;
  return units < 0n ? -rounded : rounded;
}
