import type { MessagePort } from "node:worker_threads";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import type { OpenByteSource } from "@paimon-scan/storage/byte-source";
import type { FilePart } from "../cache/messages.ts";
import { CachedSource, type SessionState } from "./cached-source.ts";
import { Connection } from "./connection.ts";
import { SmallFiles } from "./small-files.ts";
import { type SessionSettings, tuningsOf } from "./tuning.ts";

/** The files of one task of one scan. */
export interface Session {
  readonly open: OpenByteSource;
  /** Names the files that are about to be read, in order, so that small ones can be fetched together. It starts no I/O. */
  expect(files: readonly FilePart[]): void;
  /** Ends every round, rejects pending reads and adds the cache's figures to the metrics. It never rejects. */
  close(): Promise<void>;
}

export interface SessionTask {
  /** The host can reset the session by this number. */
  id?: number;
  /** Its fetches go before others. */
  isShort?: boolean;
  /** It is short, and also spares messages: it may end before the actor has heard so. */
  isLookup?: boolean;
}

/** One thread's way to the actor. */
export class ActorClient {
  private readonly reconnect: (() => MessagePort) | undefined;
  private connection: Connection;
  private closed = false;

  /** Given a function, the client calls it again for the first session after the actor has died. */
  constructor(port: MessagePort | (() => MessagePort)) {
    this.reconnect = typeof port === "function" ? port : undefined;
    this.connection = new Connection(typeof port === "function" ? port() : port);
  }

  openSession(settings: SessionSettings, metrics: Metrics, task: SessionTask = {}): Session {
    const { isShort = false, isLookup = false } = task;
    const [{ backend }, tunings] = [settings, tuningsOf(settings)];
    if (this.connection.failure && this.reconnect && !this.closed) this.connection = new Connection(this.reconnect());
    const { connection } = this;
    const id = connection.nextId();
    const state: SessionState = {
      id,
      connection,
      tunings,
      metrics,
      backend,
      sources: new Set(),
      isLookup,
      requests: 0,
      outlook: undefined,
      closed: false,
    };
    let announced = false;
    let small: SmallFiles | undefined;
    let closing: Promise<void> | undefined;
    return {
      open(file) {
        if (!announced && !state.closed) {
          connection.sendLater({ kind: "Open", session: id, task: task.id, isShort, ...tunings, backend });
          announced = true;
        }
        return small?.open(file) ?? new CachedSource(state, file);
      },
      expect(files) {
        small = new SmallFiles(state, files);
      },
      close() {
        state.closed = true;
        closing ??= announced ? closeSession(state) : Promise.resolve();
        return closing;
      },
    };
  }

  close(): void {
    this.closed = true;
    this.connection.fail(new PaimonScanError("CLOSED", "The runtime is closed."));
  }
}

function closeSession({ id, connection, sources, metrics, requests, outlook }: SessionState): Promise<void> {
  for (const source of sources) source.close();
  if (outlook?.requests === requests) {
    connection.sendLater({ kind: "Close", session: id, isQuiet: true });
    mergeMetrics(metrics, outlook.metrics);
    return Promise.resolve();
  }
  return new Promise((resolve) => {
    connection.request(id, { kind: "Close", session: id }, (outcome) => {
      if (!(outcome instanceof PaimonScanError) && outcome.kind === "Closed") mergeMetrics(metrics, outcome.metrics);
      resolve();
    });
  });
}
