import { type Entrant, runRace, type Settings } from "../race/race.ts";
import type { Outcome } from "../results.ts";
import { RUNNERS } from "../setup/runners.ts";
import { buildWithZstd, ZSTDS, type Zstd } from "../setup/zstd.ts";
import { beside, fastestOf, ratio, type Workload } from "./workload.ts";

const labelOf = (zstd: Zstd): string => `ours, ${zstd}`;
const NATIVE = [labelOf("node"), labelOf("zstd-napi")];

function run(settings: Settings): Promise<Outcome> {
  const entrants = ZSTDS.flatMap((zstd): Entrant[] => {
    const dist = buildWithZstd(settings.product.dist, zstd);
    if (!dist) return [];
    return [{ runner: "ours", label: labelOf(zstd), command: (product) => RUNNERS.ours({ ...product, dist }) }];
  });
  return runRace({ query: () => ({ kind: "scan", table: "events" }), entrants }, settings);
}

/** Node's own takes part on Node 22.15 and later. */
export const ZSTD: Workload = {
  name: "zstd",
  description: "`full` with the WebAssembly zstd",
  headline: (all) => beside(all, labelOf("wasm"), fastestOf(all, NATIVE), "native zstd"),
  run,
  figures: (all) =>
    (["node", "wasm"] as const).map((zstd) => ({
      label: `time with ${zstd} ÷ zstd-napi`,
      ...ratio(all, labelOf(zstd), labelOf("zstd-napi")),
    })),
};
