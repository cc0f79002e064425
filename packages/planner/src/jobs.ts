import type { Store } from "@paimon-scan/storage/store";
import type { ListsJob } from "./index/ivf-flat.ts";
import { type HashFile, readHashFile } from "./keys/hash-file.ts";
import { decodeManifest, type ManifestRequest } from "./manifest/decode-manifest.ts";
import type { PackedManifest } from "./manifest/packed-manifest.ts";
import { readSchema } from "./table/schema-history.ts";

interface ManifestJob extends ManifestRequest {
  /** The folder of the branch whose schemas the manifest refers to. */
  branchFolder: string;
}

/** Heavy planning work as plain data: to decode one manifest or one bucket's hash index, or to score lists of vectors. */
export type PlanJob = ManifestJob | HashFile | ListsJob;

export type PlanJobResult<Job extends PlanJob = PlanJob> = Job extends HashFile
  ? Int32Array
  : Job extends ListsJob
    ? Float64Array
    : PackedManifest;

export function runPlanJob(job: PlanJob, store: Store): Promise<PlanJobResult> {
  if ("hashCount" in job) return readHashFile(job, store);
  if ("lists" in job) return import("./index/ivf-flat.ts").then(({ scoreLists }) => scoreLists(job, store));
  return decodeManifest(job, store, (id) => readSchema(store, job.branchFolder, id));
}

/** The buffers that the result alone owns, which can be moved to another thread. */
export function transferablesOf(result: PlanJobResult): ArrayBuffer[] {
  if (ArrayBuffer.isView(result)) return [result.buffer as ArrayBuffer];
  const { numbers, words, sequences, blobs, nullCounts } = result;
  return [numbers, words, sequences, blobs, nullCounts].map((array) => array.buffer as ArrayBuffer);
}
