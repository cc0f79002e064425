/** Arrow keeps a DECIMAL(10, 2) as a whole number of cents, so it can be summed exactly. */
export default function centsByCountry(batch) {
  const sums = new Map();
  for (const { country, total } of batch) sums.set(country, (sums.get(country) ?? 0n) + BigInt(String(total)));
  return sums;
}
