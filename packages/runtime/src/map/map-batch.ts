import { UNWANTED } from "@paimon-scan/base/abort";
import type { PaimonScanError } from "@paimon-scan/base/errors";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { FunctionThread, type Job } from "./function-thread.ts";
import { outputSent } from "./protocol.ts";

// A worker hands its batches to threads of its own, which run the user's code and nothing else. So a function that
// blocks, crashes or must be ended takes no other scan and no lookup with it.

/** For each worker. Further reads take turns with these. */
const MAX_THREADS = 4;
/** A failure is kept for a read that may yet come back, as a worker never hears that a read has ended. */
const MAX_KEPT_FAILURES = 64;
/** What a waiting result costs beside its own bytes. */
const PIECE_BYTES = 512;

export interface MapCall {
  /** Tells one read of a scan from all others of the runtime. */
  read: number;
  url: string;
  args: unknown;
}

type Waiting = Job & MapCall;

/** Gives each batch a thread that has loaded its module and serves no other read, in the order asked. */
class FunctionThreads {
  /** The least recently used is the first. */
  private readonly threads = new Set<FunctionThread>();
  private readonly waiting = new Set<Waiting>();
  /** By read. A thread may die between two of its batches. */
  private readonly failures = new Map<number, PaimonScanError>();

  add(job: Waiting): void {
    this.waiting.add(job);
    this.dispatch();
  }

  abandon(job: Waiting): void {
    if (this.waiting.delete(job)) this.dispatch();
    else for (const thread of this.threads) thread.abandon(job);
  }

  private dispatch(): void {
    for (const job of this.waiting) {
      try {
        if (this.failures.has(job.read)) throw this.failures.get(job.read);
        const thread = this.threadFor(job);
        if (!thread) return;
        this.threads.delete(thread);
        this.threads.add(thread);
        thread.run(job);
      } catch (error) {
        job.reject(error);
      }
      this.waiting.delete(job);
    }
  }

  private threadFor({ read, url }: MapCall): FunctionThread | undefined {
    const threads = [...this.threads];
    const idle = threads.filter(({ isIdle }) => isIdle);
    const loaded = threads.find((thread) => thread.read === read) ?? idle.findLast((thread) => thread.url === url);
    if (loaded) return loaded;
    if (threads.length === MAX_THREADS) {
      if (idle.length === 0) return undefined;
      idle[0].end();
    }
    const thread: FunctionThread = new FunctionThread(url, {
      idle: () => this.dispatch(),
      ended: (failure) => this.remove(thread, failure),
    });
    return thread;
  }

  private remove(thread: FunctionThread, failure: PaimonScanError | undefined): void {
    this.threads.delete(thread);
    if (failure && thread.read !== undefined) this.failures.set(thread.read, failure);
    if (this.failures.size > MAX_KEPT_FAILURES) this.failures.delete([...this.failures.keys()][0]);
    // Later, as it may have been ended to make room.
    queueMicrotask(() => this.dispatch());
  }
}

let threads: FunctionThreads | undefined;

/** Runs the user's function on a batch, which it gives away. The value is the packed result. */
export async function mapBatch(
  call: MapCall,
  fields: readonly Field[],
  batch: Batch,
  cancellation: (() => Promise<void>) | undefined,
): Promise<{ value: unknown; bytes: number; buffers: ArrayBuffer[] }> {
  const value = await new Promise<Uint8Array>((resolve, reject) => {
    const job = { ...call, fields, batch, resolve, reject };
    threads ??= new FunctionThreads();
    threads.add(job);
    void cancellation?.().then(() => {
      threads?.abandon(job);
      reject(UNWANTED);
    });
  }).finally(outputSent);
  return { value, bytes: PIECE_BYTES + value.length, buffers: [value.buffer as ArrayBuffer] };
}
