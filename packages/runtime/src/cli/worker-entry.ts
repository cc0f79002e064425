import { runCompiled } from "./compile-cache.ts";

export default (runCompiled("worker.cjs").exports as typeof import("../worker/worker-entry.ts")).default;
