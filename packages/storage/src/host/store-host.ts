import type { MessagePort } from "node:worker_threads";
import { untilAborted } from "@paimon-scan/base/abort";
import { errorToWire } from "@paimon-scan/base/error-wire";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { endpointOf } from "@paimon-scan/base/threads";
import { expose, transfer } from "comlink";
import { checkedStore } from "../custom/custom-store.ts";
import { type Finder, GrantIssuer } from "../grants.ts";
import { type CustomStores, StoreRouter } from "../router.ts";
import { AWS_GRANT, VENDOR_FINDERS, watchedVariables } from "../sign-in.ts";
import type { Store } from "../store.ts";
import type { HostRequest, HostResult, HostService } from "./protocol.ts";

const noCatalogs = (): Promise<never> => Promise.reject(new PaimonScanError("INTERNAL", "No catalog gives tokens."));

/** What only the calling thread has, which it serves to each `HostLink`: the caller's stores, and credentials. */
export class StoreHost {
  /** The calling thread's own. */
  readonly router: StoreRouter;
  readonly schemes: readonly string[];
  private readonly stores: ReadonlyMap<string, Store>;
  private readonly issuer: GrantIssuer;
  /** As they were when AWS's credentials were first sought. Until then, no query need read them. */
  private variables: string | undefined;
  private readonly ports = new Set<MessagePort>();
  private readonly tickets = new Map<number, Promise<unknown>>();
  private lastTicket = 0;
  private closed = false;

  constructor(custom: CustomStores = {}, catalog: Finder<"catalog"> = noCatalogs) {
    const given = Object.entries(custom);
    this.stores = new Map(given.map(([scheme, store]) => [scheme.toLowerCase(), checkedStore(scheme, store)]));
    this.schemes = [...this.stores.keys()];
    const aws: Finder<"aws"> = (...asked) => {
      this.variables ??= watchedVariables();
      return VENDOR_FINDERS.aws(...asked);
    };
    this.issuer = new GrantIssuer({ ...VENDOR_FINDERS, aws, catalog });
    this.router = new StoreRouter(this.stores, this.issuer.grants);
  }

  /** Has every thread ask again if the environment names other credentials than it did. */
  noticeEnvironment(): void {
    if (this.variables === undefined || this.variables === watchedVariables()) return;
    this.issuer.withdraw(AWS_GRANT);
    this.variables = undefined;
  }

  /** Answers on `port` until either end closes. It never keeps the process alive. */
  serve(port: MessagePort): void {
    const running = new Map<number, AbortController>();
    const service: HostService = {
      call: async (id, request) => {
        const controller = new AbortController();
        running.set(id, controller);
        try {
          const result = await this.answer(request, controller.signal);
          return transfer({ result }, result instanceof Uint8Array ? [result.buffer] : []);
        } catch (error) {
          return { error: errorToWire(error) };
        } finally {
          running.delete(id);
        }
      },
      abort: (id) => running.get(id)?.abort(),
      serve: (another) => this.serve(another),
    };
    expose(service, endpointOf(port));
    this.ports.add(port);
    port.once("close", () => {
      this.ports.delete(port);
      for (const controller of running.values()) controller.abort();
    });
    port.unref();
    if (this.closed) port.close();
  }

  /** Lends the signal to work on another thread, where `HostLink.signalOf` makes one of the ticket. */
  lend<T>(signal: AbortSignal, work: (ticket: number) => Promise<T>): Promise<T> {
    const ticket = ++this.lastTicket;
    const waiting = untilAborted(work(ticket), signal).finally(() => this.tickets.delete(ticket));
    this.tickets.set(ticket, waiting);
    return waiting;
  }

  /** Ends the requests of every thread, answered or not. */
  close(): void {
    this.closed = true;
    this.router.close();
    for (const port of this.ports) port.close();
  }

  private async answer(request: HostRequest, signal: AbortSignal): Promise<HostResult> {
    if (request.method === "grant") return this.issuer.grants.get(request.grant, signal);
    if (request.method === "watch") return void (await Promise.allSettled([this.tickets.get(request.ticket)]));
    const store = this.stores.get(request.scheme) as Store;
    if (request.method === "readInto") {
      const bytes = new Uint8Array(request.length);
      await store.readInto(request.path, request.offset, bytes, signal);
      return bytes;
    }
    // A copy, because the store may keep its bytes, and a transfer would take them away.
    if (request.method === "read") return new Uint8Array(await store.read(request.path, signal));
    return store[request.method](request.path, signal);
  }
}
