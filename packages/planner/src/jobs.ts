import type { Store } from "@paimon-scan/storage/store";
import { decodeManifest, type ManifestRequest } from "./manifest/decode-manifest.ts";
import type { PackedManifest } from "./manifest/packed-manifest.ts";
import { readSchema } from "./table/schema-history.ts";

/** Heavy planning work as plain data: to decode one manifest. */
export interface PlanJob extends ManifestRequest {
  /** The folder of the branch whose schemas the manifest refers to. */
  branchFolder: string;
}

export type PlanJobResult = PackedManifest;

export function runPlanJob(job: PlanJob, store: Store): Promise<PlanJobResult> {
  return decodeManifest(job, store, (id) => readSchema(store, job.branchFolder, id));
}

/** The buffers that the result alone owns, which can be moved to another thread. */
export function transferablesOf({ numbers, words, sequences, blobs, nullCounts }: PlanJobResult): ArrayBuffer[] {
  return [numbers, words, sequences, blobs, nullCounts].map((array) => array.buffer as ArrayBuffer);
}
