import { createRuntime } from "paimon-scan";
import { mapSplits } from "paimon-scan/bullmq";
import { connection, queue } from "./settings.mjs";

const runtime = await createRuntime();
const table = await runtime.openTable(process.argv[2] ?? "sample/shop.db/orders");
const scan = table.scan({ columns: ["country", "total"], where: "status <> 'cancelled' AND total IS NOT NULL" });

const cents = new Map();
// A split gives one result for each of its batches.
for (const sums of (await mapSplits(scan, { queue, connection })).flat()) {
  for (const [country, sum] of sums) cents.set(country, (cents.get(country) ?? 0n) + sum);
}
for (const country of [...cents.keys()].sort()) console.log(`${country} ${cents.get(country)} cents`);
await runtime.close();
