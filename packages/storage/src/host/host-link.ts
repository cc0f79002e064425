import { MessageChannel, type MessagePort } from "node:worker_threads";
import { onAbort, sharedController, UNWANTED } from "@paimon-scan/base/abort";
import { copyBytes } from "@paimon-scan/base/bytes";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import { endpointOf, PortCalls } from "@paimon-scan/base/threads";
import { type Remote, transfer, wrap } from "comlink";
import { HeldGrants } from "../grants.ts";
import { StoreRouter } from "../router.ts";
import type { Store } from "../store.ts";
import type { HostOutcome, HostRequest, HostService } from "./protocol.ts";

/** A worker's or the actor's end of a port that a `StoreHost` serves. When that closes, all its requests end. */
export class HostLink {
  readonly router: StoreRouter;
  private readonly service: Remote<HostService>;
  private readonly calls: PortCalls;
  private lastId = 0;

  constructor(port: MessagePort, schemes: readonly string[]) {
    this.service = wrap<HostService>(endpointOf(port));
    this.calls = new PortCalls(port, () => new PaimonScanError("CLOSED", "The runtime is closed."));
    const stores = new Map(schemes.map((scheme) => [scheme, this.proxy(scheme)]));
    const grants = new HeldGrants((grant, signal) => this.call({ method: "grant", grant }, signal));
    this.router = new StoreRouter(stores, grants, { mayBlock: true });
    port.once("close", () => this.router.close());
  }

  /** The port for the link of a thread that this one starts. */
  another(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    void this.service.serve(transfer(port2, [port2 as never]));
    return port1;
  }

  /** Aborts once the calling thread no longer waits for the work to which it gave the ticket. */
  signalOf(ticket: number): AbortSignal {
    const controller = sharedController();
    const abort = (): void => controller.abort(UNWANTED);
    this.call({ method: "watch", ticket }, undefined).then(abort, abort);
    return controller.signal;
  }

  private proxy(scheme: string): Store {
    return {
      read: (path, signal) => this.call({ method: "read", scheme, path }, signal),
      size: (path, signal) => this.call({ method: "size", scheme, path }, signal),
      list: (path, signal) => this.call({ method: "list", scheme, path }, signal),
      readInto: async (path, offset, target, signal) => {
        const request = { method: "readInto", scheme, path, offset, length: target.length } as const;
        copyBytes(await this.call(request, signal), target, 0);
      },
    };
  }

  private async call<T>(request: HostRequest, signal: AbortSignal | undefined): Promise<T> {
    throwIfAborted(signal);
    const id = ++this.lastId;
    using _ = onAbort(signal, () => void this.service.abort(id));
    const outcome = await this.calls.run<HostOutcome>(() => this.service.call(id, request));
    throwIfAborted(signal);
    if ("error" in outcome) throw errorFromWire(outcome.error);
    return outcome.result as T;
  }
}
