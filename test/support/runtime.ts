import { fileURLToPath } from "node:url";
import type { RuntimeImpl } from "../../packages/runtime/src/api/runtime.ts";
import type * as Api from "../../packages/runtime/src/index.ts";

/** The built package, as users get it. Its classes are not those of the sources, so test an error by its `code`. */
const built: typeof Api = await import(new URL("../../dist/index.js", import.meta.url).href);

export const { createRuntime: createUsualRuntime, PaimonScanError, col, and, or, not, stringify } = built;
export const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));

// A usual runtime makes small reads on the calling thread until a worker is up, so a race would decide what a test covers.

/** Every task runs on a worker thread. */
export const createRuntime: typeof createUsualRuntime = async (settings) => {
  const runtime = await createUsualRuntime(settings);
  (runtime as RuntimeImpl).engine.pool.home.close();
  return runtime;
};

/** Every task that may run on the calling thread does, even once workers are up. */
export const createHomeRuntime: typeof createUsualRuntime = async (settings) => {
  const runtime = await createUsualRuntime(settings);
  const { pool } = (runtime as RuntimeImpl).engine;
  const { home, close } = pool;
  Object.assign(home, { close() {} });
  pool.close = () => {
    Reflect.deleteProperty(home, "close");
    return close.call(pool);
  };
  return runtime;
};
