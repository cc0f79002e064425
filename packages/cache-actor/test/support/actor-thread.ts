import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { StoreHost } from "../../../storage/src/host/store-host.ts";
import type { CustomStores } from "../../../storage/src/router.ts";
import { settingsOf } from "../../../storage/test/support/backends.ts";
import { scratchFolder } from "../../../storage/test/support/test-files.ts";
import { ActorHost } from "../../src/actor/actor-host.ts";

/** The actor's statistics when no scan runs. */
export const NOTHING_LEFT = {
  sessions: 0,
  rounds: 0,
  leases: 0,
  parkedReads: 0,
  fetches: 0,
  slabs: 0,
  heldBytes: 0,
  sockets: 0,
};

/** Bundles a TypeScript entry, so that a thread or process starts without a compiler. */
export function bundle(source: URL): URL {
  const outfile = join(scratchFolder(), "entry.cjs");
  buildSync({
    entryPoints: [fileURLToPath(source)],
    outfile,
    bundle: true,
    platform: "node",
    target: "node20.19",
    external: ["@aws-sdk/*"],
    // The reader finds its kernels beside the built package.
    define: { "import.meta.url": JSON.stringify(new URL("../../../../dist/index.js", import.meta.url).href) },
  });
  return pathToFileURL(outfile);
}

export function hostOf(
  entry: URL,
  options: Record<string, string> = {},
  stores: CustomStores = {},
  workers = 2,
): ActorHost {
  return new ActorHost({
    entry,
    limitBytes: settingsOf(options).memory.cacheBytes,
    workers,
    stores: new StoreHost(stores),
  });
}

export function bundleActor(): URL {
  return bundle(new URL("../../src/actor/actor-entry.ts", import.meta.url));
}
