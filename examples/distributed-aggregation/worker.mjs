import { createRuntime } from "paimon-scan";
import { serveSplits } from "paimon-scan/bullmq";
import { connection, queue } from "./settings.mjs";

// How long a dead worker's split waits before another takes it.
const lockMillis = Number(process.env.LOCK_MILLIS ?? 30_000);
const runtime = await createRuntime();
const module = new URL("./cents-by-country.mjs", import.meta.url);
const settings = { queue, connection, lockDuration: lockMillis, stalledInterval: lockMillis };
const worker = serveSplits(runtime, { module }, settings);
worker.on("error", (error) => console.error(error.message));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => worker.close().then(() => runtime.close()));
await worker.waitUntilReady();
console.log("Waiting for splits.");
