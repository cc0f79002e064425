// A thread takes longer to start than a few rows take to read. So until the pool's threads are up, the calling thread
// is a worker too. It runs the same tasks over the same ports, in the same slices, with a read-ahead cache beside it.

import { IS_IN_SANDBOX } from "@paimon-scan/base/realm";
import { loadZstd } from "@paimon-scan/reader/codec/zstd";
import { formatByExtension } from "@paimon-scan/reader/formats/formats";
import { fetchesBlobs } from "@paimon-scan/reader/scan/read-context";
import type { DataFile, Split } from "@paimon-scan/reader/scan/split";
import { heldParts } from "@paimon-scan/reader/source/held-parts";
import type { StoreRouter } from "@paimon-scan/storage/router";
import { filesOf, isBlobFile, wantedRows } from "../engine/split-sizes.ts";
import type { Connections } from "../worker/connections.ts";
import type { Notice, WorkerSetup } from "./protocol.ts";
import type { ReadTask, WorkerRequest } from "./read-task.ts";

/** Threads would share more files than this among them, and soon make up for their start. */
const MAX_OPEN_FILES = 32;
/** Of one split of a lookup. */
const MAX_WANTED_ROWS = 256;
/** A page is expanded in one step, and an application's thread must not be held up by a large one. */
const MAX_STORED_BYTES = 4 * 1024 * 1024;
/** Writers look at a page's size only after so many rows, however long they are. */
const MIN_PAGE_ROWS = 100;

interface HomeSettings {
  isCommand: boolean;
  router: StoreRouter;
  setup: Pick<WorkerSetup, "customSchemes">;
}

export class HomeWorker {
  private connections: Promise<Connections> | undefined;
  private openFiles = 0;
  /** Tasks that have not ended. One that is paused has left the pool, but not its files. */
  private tasks = 0;
  private isClosed = false;

  constructor(
    private readonly settings: HomeSettings,
    private readonly hear: (notice: Notice) => void,
  ) {}

  /** All runtimes share this thread's footers, and each may have a store of its own under the same scheme. */
  get readsRemote(): boolean {
    return !this.isClosed && !IS_IN_SANDBOX && this.settings.setup.customSchemes.length === 0;
  }

  /** Whether the task is small enough. If it is, it must be run, and `leave` called once it has ended. */
  admit(task: ReadTask): (() => void) | undefined {
    if (task.staysHome) return this.admitFiles(0);
    if (!task.isShort || (task.remote && !(task.isLookup && this.readsRemote)) || task.sink.kind === "map")
      return undefined;
    if (!this.settings.isCommand && !readsFewBytes(task)) return undefined;
    let files = 0;
    for (const unit of task.units) {
      if ("chains" in unit || ("split" in unit && task.isLookup && !wantsFewRows(unit.split))) return undefined;
      files += "split" in unit ? filesOf(unit.split).length : 1;
    }
    return this.admitFiles(files);
  }

  admitFiles(count: number): (() => void) | undefined {
    // In a sandbox, the copies that ports deliver have classes that the reader does not know.
    if (this.isClosed || this.openFiles + count > MAX_OPEN_FILES || IS_IN_SANDBOX) return undefined;
    if (this.settings.setup.customSchemes.includes("file")) return undefined;
    this.openFiles += count;
    this.tasks++;
    return () => {
      this.openFiles -= count;
      if (--this.tasks === 0 && this.isClosed) this.close();
    };
  }

  async run(request: WorkerRequest): Promise<unknown> {
    // A copy, as any worker gets: it gives away the buffers of what it reads.
    const copy = structuredClone(request);
    this.connections ??= this.connect();
    const [connections, { serve }] = await Promise.all([this.connections, import("../worker/serve.ts")]);
    return structuredClone((await serve(copy, connections)).reply);
  }

  /** Loads what nearly every task needs. A failure recurs in the read that needs it. */
  prepare(): void {
    void Promise.allSettled([loadZstd(), import("../worker/serve.ts"), formatByExtension(".parquet")]);
  }

  /** It takes no more, and lets go of its caches once its tasks have ended. */
  close(): void {
    this.isClosed = true;
    if (this.tasks > 0 || !this.connections) return;
    this.connections.then((connections) => connections.close()).catch(() => {});
    this.connections = undefined;
    heldParts.clear();
  }

  private async connect(): Promise<Connections> {
    const { Connections } = await import("../worker/connections.ts");
    // A failure recurs in the read that needs it.
    loadZstd().then(
      ({ name }) => this.hear({ zstd: name }),
      () => {},
    );
    // Whoever waits for a call stops waiting by itself, and what is left of it is a read of a local footer.
    const { router } = this.settings;
    return new Connections(this.hear, () => ({ router, signalOf: () => new AbortController().signal }));
  }
}

/** Few rows may be long ones. No manifest tells the size of a blob that lies outside the table. */
function readsFewBytes({ units, query, isLookup }: ReadTask): boolean {
  if (fetchesBlobs(query.columns)) return false;
  const rows = Math.max(MIN_PAGE_ROWS, isLookup ? 0 : (query.limit ?? Number.POSITIVE_INFINITY));
  const files = units.flatMap((unit) => ("split" in unit ? filesOf(unit.split) : []));
  const bytesOf = (file: DataFile): number => (isBlobFile(file) ? 0 : file.size * Math.min(1, rows / file.rowCount));
  return files.reduce((total, file) => total + bytesOf(file), 0) <= MAX_STORED_BYTES;
}

function wantsFewRows(split: Split): boolean {
  // A long list of keys has been packed, and has no length.
  if (split.keys) return split.keys[0]?.length <= MAX_WANTED_ROWS;
  return filesOf(split).every((file) => file.isSide || wantedRows(file) <= MAX_WANTED_ROWS);
}
