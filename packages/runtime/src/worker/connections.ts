import { MessageChannel, type MessagePort, threadId } from "node:worker_threads";
import { sharedController } from "@paimon-scan/base/abort";
import type { Metrics } from "@paimon-scan/base/metrics";
import { spares } from "@paimon-scan/base/spares";
import { ActorClient, type Session, type SessionTask } from "@paimon-scan/cache-actor/actor/actor-client";
import type { ReadContext } from "@paimon-scan/reader/scan/read-context";
import type { HostLink } from "@paimon-scan/storage/host/host-link";
import type { ConnectRequest, Notice, ReadSettings } from "../pool/protocol.ts";

export type Stores = Pick<HostLink, "router" | "signalOf">;

export interface ReadSession {
  context: ReadContext;
  expect: Session["expect"];
  /** Ends every round of the session, and completes `context.metrics`. */
  close(): Promise<void>;
}

/** A worker's ways to the rest of its runtime. */
export class Connections {
  private readonly actor: ActorClient;
  private openedStores: Stores | undefined;
  private loans: MessagePort | undefined;

  /** `notify` tells the pool, and hands it the notice's port. */
  constructor(
    readonly notify: (notice: Notice) => void,
    private readonly openStores: (connect: () => MessagePort) => Stores,
  ) {
    this.actor = new ActorClient(() => this.connect("actor"));
  }

  /** For metadata. Only the actor decides on fetches of data files. */
  get stores(): Stores {
    this.openedStores ??= this.openStores(() => this.connect("stores"));
    return this.openedStores;
  }

  /** The name under which the memory of this worker's loans comes back to it. */
  lenderId(): number {
    if (!this.loans) {
      const { port1, port2 } = new MessageChannel();
      port1.on("message", (buffers: ArrayBuffer[]) => spares.takeBack(buffers)).unref();
      this.notify({ lender: threadId, port: port2 });
      this.loans = port1;
    }
    return threadId;
  }

  openReadSession(settings: ReadSettings, remote: boolean, task?: SessionTask): ReadSession {
    const { backend, reading } = settings;
    const metrics: Metrics = {};
    const session = this.actor.openSession(settings, metrics, task ?? { isShort: true });
    let sizing: AbortController | undefined;
    const sizeOf = (path: string): Promise<number> => {
      sizing ??= sharedController();
      return this.stores.router.backend(backend).size(path, sizing.signal);
    };
    const close = (): Promise<void> => {
      sizing?.abort();
      return session.close();
    };
    const context = { open: session.open, sizeOf, settings: reading, switches: undefined, metrics, remote };
    return { context, expect: session.expect, close };
  }

  /** For a worker whose thread lives on. */
  close(): void {
    this.actor.close();
    this.loans?.close();
  }

  private connect(target: ConnectRequest["connect"]): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.notify({ connect: target, port: port2 });
    return port1;
  }
}
