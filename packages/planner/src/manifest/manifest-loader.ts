import { untilAborted } from "@paimon-scan/base/abort";
import { corrupt, inFile, throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { joinPath } from "@paimon-scan/storage/paths";
import type { Load } from "@paimon-scan/storage/shared-loads";
import { type Store, withSignal } from "@paimon-scan/storage/store";
import { throughExternalCache } from "../cache/external-cache.ts";
import type { Entry, Sized } from "../cache/metadata-cache.ts";
import { type ManifestListRef, type Snapshot, snapshotIdentity } from "../metadata/snapshot.ts";
import { loadAll, pause, takeTurn } from "../pacing.ts";
import type { AllowedPaths } from "../paths/named-paths.ts";
import type { Branch } from "../table/branch.ts";
import { decodeManifest, type ManifestRequest } from "./decode-manifest.ts";
import type { IndexManifestEntry, ManifestEntry } from "./entry.ts";
import { readIndexManifest } from "./index-manifest.ts";
import { type FileSet, fileSetBytes, groupFiles, liveEntriesOf } from "./live-files.ts";
import { type ManifestMeta, readManifestList } from "./manifest-list.ts";
import { deletesAny, type PackedManifest, unpackEntries, unpackedBytes } from "./packed-manifest.ts";

/** Below this, a trip to a worker costs about as much as the decoding. */
const OFFLOAD_BYTES = 128 * 1024;
/** Each manifest is held whole while it is decoded. */
const BYTES_IN_FLIGHT = 96 * 1024 * 1024;
const RECORD_BYTES = 600;
const RANGE_BYTES = 200;

export interface LoaderSetup {
  branch: Branch;
  allowed: AllowedPaths;
  metrics: Metrics;
  signal: AbortSignal | undefined;
  /** The only fields whose statistics are wanted; absent means all. */
  statsFieldIds: readonly number[] | undefined;
}

interface HeldManifest {
  packed: PackedManifest;
  entries?: readonly ManifestEntry[];
  /** Known once `entries` are. */
  deletes?: boolean;
}

/** One query's access to a table's manifests, through the caches. */
export class ManifestLoader {
  private readonly statsKey: string;

  constructor(private readonly setup: LoaderSetup) {
    this.statsKey = `#${setup.statsFieldIds?.join() ?? "all"}`;
  }

  async list({ name, size }: ManifestListRef): Promise<readonly ManifestMeta[]> {
    const path = this.pathOf(name);
    const read: Load<ManifestMeta[]> = (signal) => readManifestList(this.storeUntil(signal, size), { path, size });
    const loaded = await this.cached(path, read, (value) => ({ value, bytes: RECORD_BYTES * value.length }));
    return loaded.value;
  }

  /** The manifests of the snapshot's whole state, oldest first. */
  async manifestsOf(snapshot: Snapshot): Promise<readonly ManifestMeta[]> {
    const [base, delta] = await Promise.all([this.list(snapshot.baseList), this.list(snapshot.deltaList)]);
    const { totalRecordCount, deltaRecordCount } = snapshot;
    if (totalRecordCount !== undefined && deltaRecordCount !== undefined) {
      this.checkNotEmptied(snapshot.baseList, base, totalRecordCount - deltaRecordCount);
      this.checkNotEmptied(snapshot.deltaList, delta, deltaRecordCount);
    }
    return base.concat(delta);
  }

  /** Those of each manifest. */
  async entries(manifests: readonly ManifestMeta[]): Promise<(readonly ManifestEntry[])[]> {
    return entriesOf(await this.held(manifests));
  }

  /** Whether the files of all the snapshot's manifests are at hand. */
  holdsAllFiles(snapshot: Snapshot): boolean {
    return this.setup.branch.context.caches.metadata.has(this.liveKey(snapshot, "all"));
  }

  /** The files that are live as far as the `chosen` ones among the snapshot's `manifests` tell. */
  async liveFiles(
    snapshot: Snapshot,
    manifests: readonly ManifestMeta[],
    chosen: readonly ManifestMeta[],
    partitionFields: readonly Field[],
  ): Promise<FileSet> {
    const { metadata } = this.setup.branch.context.caches;
    const isAll = chosen.length === manifests.length;
    const scope = isAll ? "all" : chosen.map((manifest) => manifest.name).join();
    const key = this.liveKey(snapshot, scope);
    const wasHeld = metadata.has(key);
    const live = await metadata.get(key, this.setup, async (signal) => {
      const parts = await new ManifestLoader({ ...this.setup, signal }).held(chosen);
      // The same filter chooses the same first manifest of the next snapshot, as a rule.
      const line = this.setKey(isAll ? "all" : chosen[0]?.name);
      const lists = await entriesOf(parts);
      const entries = await liveEntriesOf(
        lists,
        lists.filter((_, i) => parts[i].value.deletes),
      );
      const value = await this.group(entries, partitionFields, metadata.newestIn<FileSet>(line));
      return { value, bytes: fileSetBytes(value), parts, version: { line, rank: snapshot.id } };
    });
    if (!wasHeld) await takeTurn();
    throwIfAborted(this.setup.signal);
    return live.value;
  }

  group(entries: readonly ManifestEntry[], partitionFields: readonly Field[], earlier?: FileSet): Promise<FileSet> {
    return groupFiles(entries, partitionFields, earlier).catch((error) => {
      throw inFile(error, this.pathOf(""));
    });
  }

  async indexEntries(name: string): Promise<readonly IndexManifestEntry[]> {
    const path = this.pathOf(name);
    const read: Load<IndexManifestEntry[]> = (signal) => readIndexManifest(this.storeUntil(signal), path);
    // A damaged snapshot may name one file as both kinds of list.
    const loaded = await this.cached(`${path}#index`, read, (value) => ({
      value,
      bytes: value.reduce((sum, entry) => sum + RECORD_BYTES + RANGE_BYTES * entry.deletionVectors.length, 0),
    }));
    return loaded.value;
  }

  private held(manifests: readonly ManifestMeta[]): Promise<Entry<HeldManifest>[]> {
    const load = ({ name, size, added, deleted }: ManifestMeta): Promise<Entry<HeldManifest>> => {
      const request = { path: this.pathOf(name), size, added, deleted, statsFieldIds: this.setup.statsFieldIds };
      const hold = (packed: PackedManifest): Sized<HeldManifest> => ({
        value: { packed },
        bytes: unpackedBytes(packed),
      });
      return this.cached(request.path + this.statsKey, (signal) => this.decode(request, signal), hold);
    };
    const meanSize = manifests.reduce((sum, { size }) => sum + size, 0) / Math.max(1, manifests.length);
    return loadAll(manifests, load, Math.max(2, Math.floor(BYTES_IN_FLIGHT / Math.max(1, meanSize))));
  }

  private decode(request: ManifestRequest, signal: AbortSignal): Promise<PackedManifest> {
    const { context, folder, schemas } = this.setup.branch;
    if (request.size >= OFFLOAD_BYTES) return context.offload({ ...request, branchFolder: folder }, signal);
    const store = this.storeUntil(signal, request.size);
    // The load may outlive this table's queries, for those of another handle.
    return decodeManifest(request, store, (id) => context.query(signal, () => schemas.byId(id)));
  }

  /** For one file, of the `size` that its parent promised, if it did. */
  private storeUntil(signal: AbortSignal, size?: number): Store {
    const { context, earlyManifests } = this.setup.branch;
    const store = withSignal(context.store, signal);
    const read = async (path: string): Promise<Uint8Array> => {
      const early = earlyManifests?.take(path, size);
      return (early && (await untilAborted(early, signal))) ?? store.read(path);
    };
    return { ...store, read };
  }

  private cached<Stored, Held>(
    name: string,
    read: Load<Stored>,
    hold: (stored: Stored) => Sized<Held>,
  ): Promise<Entry<Held>> {
    const { branch, metrics } = this.setup;
    const { store, caches } = branch.context;
    const key = `${store.id}:${name}`;
    return caches.metadata.get(key, this.setup, async (signal) => {
      const stored = await throughExternalCache(caches.external, key, metrics, () => {
        addMetric(metrics, "plan.manifest-reads");
        return read(signal);
      });
      await pause();
      return hold(stored);
    });
  }

  /** A list of unknown size that is cut after its header looks whole, and empty. */
  private checkNotEmptied(list: ManifestListRef, manifests: readonly ManifestMeta[], promisedRows: number): void {
    if (list.size !== undefined || manifests.length > 0 || promisedRows <= 0) return;
    throw corrupt(
      `The manifest list is empty, but its snapshot promises ${promisedRows} rows.`,
      this.pathOf(list.name),
    );
  }

  private liveKey(snapshot: Snapshot, scope: string): string {
    return this.setKey(`${snapshotIdentity(snapshot)}:${scope}`);
  }

  private setKey(name: string): string {
    const { context, folder } = this.setup.branch;
    return `${context.store.id}:${folder}${this.statsKey}@${name}`;
  }

  private pathOf(name: string): string {
    return this.setup.allowed.fileIn(joinPath(this.setup.branch.root, "manifest"), name);
  }
}

/** Only once all have come: while the workers keep the cores busy, the collector's pauses are three times as long. */
async function entriesOf(manifests: readonly Entry<HeldManifest>[]): Promise<(readonly ManifestEntry[])[]> {
  const lists: (readonly ManifestEntry[])[] = [];
  for (const { value } of manifests) {
    if (!value.entries) await pause();
    value.entries ??= unpackEntries(value.packed);
    value.deletes ??= deletesAny(value.packed);
    lists.push(value.entries);
  }
  return lists;
}
