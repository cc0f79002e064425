// The actor's script, with fetch threads that stick or die on command, just as they write into a slab.
import { Buffer } from "node:buffer";
import { getEnvironmentData, workerData } from "node:worker_threads";
import "../../src/actor/actor-entry.ts";
import { FAULT, STAGE } from "./faults.ts";

if ("hostPort" in workerData) {
  const stage = getEnvironmentData(STAGE) as Int32Array;
  const { fill } = Buffer.prototype;
  // Every chunk of a reply reaches its slab this way.
  Buffer.prototype.fill = function (this: Buffer, ...args: unknown[]) {
    if (this.buffer instanceof SharedArrayBuffer) {
      if (Atomics.compareExchange(stage, 0, FAULT.stick, FAULT.stuck) === FAULT.stick)
        Atomics.wait(stage, 0, FAULT.stuck);
      if (Atomics.compareExchange(stage, 0, FAULT.die, FAULT.none) === FAULT.die) {
        fill.call(this, 0xee);
        process.exit(1);
      }
      Atomics.add(stage, 1, this.length);
    }
    return fill.apply(this, args);
  };
}
