import type { MessagePort } from "node:worker_threads";
import { onAbort } from "@paimon-scan/base/abort";
import { copyBytes } from "@paimon-scan/base/bytes";
import { errorFromWire, errorToWire, type WireError } from "@paimon-scan/base/error-wire";
import { PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import { endpointOf, PortCalls } from "@paimon-scan/base/threads";
import { expose, transfer, wrap } from "comlink";
import type { CustomStores } from "../router.ts";
import type { Store, StoreEntry } from "../store.ts";
import { checkedStore, markChecked } from "./custom-store.ts";

type Operation = { method: "read" | "size" | "list" } | { method: "readInto"; offset: number; length: number };
type Result = Uint8Array<ArrayBuffer> | number | StoreEntry[];
type Outcome = { result: Result } | { error: WireError };

interface StoreService {
  call(id: number, scheme: string, path: string, operation: Operation): Promise<Outcome>;
  abort(id: number): void;
}

/** Answers `proxyStores` on the other end of `port`, until it closes. It never keeps the process alive. */
export function serveStores(stores: CustomStores, port: MessagePort): void {
  const checked = new Map(Object.entries(stores).map(([scheme, store]) => [scheme, checkedStore(scheme, store)]));
  const running = new Map<number, AbortController>();
  const service: StoreService = {
    async call(id, scheme, path, operation) {
      const controller = new AbortController();
      running.set(id, controller);
      try {
        const store = checked.get(scheme);
        if (!store) throw new Error(`No store is served for ${scheme}://`);
        const result = await perform(store, path, operation, controller.signal);
        return transfer({ result }, result instanceof Uint8Array ? [result.buffer] : []);
      } catch (error) {
        return { error: errorToWire(error) };
      } finally {
        running.delete(id);
      }
    },
    abort: (id) => running.get(id)?.abort(),
  };
  expose(service, endpointOf(port));
  port.once("close", () => {
    for (const controller of running.values()) controller.abort();
  });
  port.unref();
}

async function perform(store: Store, path: string, operation: Operation, signal: AbortSignal): Promise<Result> {
  if (operation.method === "readInto") {
    const bytes = new Uint8Array(operation.length);
    await store.readInto(path, operation.offset, bytes, signal);
    return bytes;
  }
  // A copy, because the store may keep its bytes, and a transfer would take them away.
  if (operation.method === "read") return new Uint8Array(await store.read(path, signal));
  return store[operation.method](path, signal);
}

/** The stores that `serveStores` offers on the other end of `port`. */
export function proxyStores(port: MessagePort, schemes: readonly string[]): CustomStores {
  const service = wrap<StoreService>(endpointOf(port));
  const calls = new PortCalls(port, () => new PaimonScanError("CLOSED", "The runtime is closed."));
  let lastId = 0;

  async function call<T>(scheme: string, path: string, operation: Operation, signal?: AbortSignal): Promise<T> {
    throwIfAborted(signal);
    const id = ++lastId;
    using _ = onAbort(signal, () => void service.abort(id));
    const outcome = await calls.run<Outcome>(() => service.call(id, scheme, path, operation));
    throwIfAborted(signal);
    if ("error" in outcome) throw errorFromWire(outcome.error);
    return outcome.result as T;
  }

  const proxy = (scheme: string): Store => ({
    read: (path, signal) => call(scheme, path, { method: "read" }, signal),
    size: (path, signal) => call(scheme, path, { method: "size" }, signal),
    list: (path, signal) => call(scheme, path, { method: "list" }, signal),
    async readInto(path, offset, target, signal) {
      copyBytes(await call(scheme, path, { method: "readInto", offset, length: target.length }, signal), target, 0);
    },
  });
  return Object.fromEntries(schemes.map((scheme) => [scheme, markChecked(proxy(scheme))]));
}
