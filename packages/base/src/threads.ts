import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { Endpoint } from "comlink";
import type { PaimonScanError } from "./errors.ts";
import { adopted } from "./realm.ts";

/**
 * For messages that may hold typed arrays. Before it calls a listener of Node's kind, Deno searches every element of every
 * array for ports, at 7 MB a second. So there only a message with ports gets that far.
 */
export function onMessage<T>(port: MessagePort, listener: (message: T) => void): void {
  if (process.versions.deno) {
    port.addEventListener("message", (event) => {
      const { data, ports } = event as MessageEvent;
      if (ports.length > 0) return;
      event.stopImmediatePropagation();
      listener(data);
    });
  }
  port.on("message", listener);
}

/** For comlink. A listener of the web's kind would have Node make a `MessageEvent` for each message. */
export function endpointOf(port: MessagePort): Endpoint {
  return {
    postMessage: (message, transferList) => port.postMessage(message, transferList as never),
    addEventListener: (_, listener) => onMessage(port, (data) => (listener as (event: unknown) => void)({ data })),
    // comlink calls this once the other end's proxy has been collected, and would then close a bare port.
    removeEventListener: () => port.close(),
  };
}

/** Deno gives a port Node's event methods if it comes through a channel, but not if it comes from a `Worker`. */
export function withEvents(port: MessagePort): MessagePort {
  if (typeof port.on === "function") return port;
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(port, [port]);
  const passed = receiveMessageOnPort(port2)?.message;
  port1.close();
  return passed;
}

/** Keeps the process alive only while calls are pending on a port, and rejects them if it closes: comlink would hang. */
export class PortCalls {
  private readonly pending = new Set<(error: Error) => void>();
  private closed = false;

  constructor(
    private readonly port: MessagePort,
    private readonly closedError: () => PaimonScanError,
  ) {
    port.unref();
    port.once("close", () => {
      this.closed = true;
      for (const reject of this.pending) reject(closedError());
    });
  }

  run<T>(call: () => Promise<T>): Promise<T> {
    if (this.closed) return Promise.reject(this.closedError());
    return new Promise((resolve, reject) => {
      const result = call();
      this.pending.add(reject);
      this.port.ref();
      void result
        .then((reply) => resolve(adopted(reply)), reject)
        .finally(() => {
          this.pending.delete(reject);
          if (this.pending.size === 0) this.port.unref();
        });
    });
  }
}
