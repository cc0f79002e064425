import { RuntimeImpl } from "./runtime.ts";
import type { Runtime, RuntimeSettings } from "./types.ts";

/** Its threads start once it is idle, or as soon as a read needs them. */
export async function createRuntime(settings: RuntimeSettings = {}): Promise<Runtime> {
  return new RuntimeImpl(settings);
}
