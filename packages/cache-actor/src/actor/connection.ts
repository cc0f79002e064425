import type { MessagePort } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { endpointOf } from "@paimon-scan/base/threads";
import { type Remote, wrap } from "comlink";
import type { Reply } from "../cache/messages.ts";
import type { ActorMessage, ClientMessage, Mailbox } from "./protocol.ts";

/** Gets the reply, or else the reason that there will be none. */
type Waiter = (outcome: Reply | PaimonScanError) => void;

const FEW_WAITERS = 8;
const FULL_BATCH = 32;

/** One port to the actor: batches messages, matches replies, and is referenced only while one is awaited. */
export class Connection {
  readonly arenas: SharedArrayBuffer[] = [];
  failure: PaimonScanError | undefined;
  private readonly waiters = new Map<number, Waiter>();
  private readonly exchange: Remote<Mailbox>["exchange"];
  private standingCalls = 0;
  private outbox: ClientMessage[] = [];
  private lastId = 0;
  private flushIsDue = false;
  private tickIsDue = false;
  private lateFlush: NodeJS.Immediate | undefined;

  constructor(private readonly port: MessagePort) {
    this.exchange = wrap<Mailbox>(endpointOf(port)).exchange;
    port.once("close", () => this.fail(new PaimonScanError("WORKER_FAILED", "The cache actor stopped.")));
    port.unref();
  }

  /** Sessions, sources, rounds and reads share one counter, which only grows. */
  nextId(): number {
    return ++this.lastId;
  }

  /**
   * Sends once the running code has said all that it has to say. A lookup decodes little between its messages, so
   * they also wait for every promise that is ready, and all its files ask in one call.
   */
  send(message: ClientMessage, isLookup = false): void {
    // With many replies to come, the actor is not idle, and a call for each message would cost more than it gains.
    if (this.waiters.size > FEW_WAITERS && this.outbox.length < FULL_BATCH) {
      this.sendLater(message);
      return;
    }
    this.outbox.push(message);
    if (isLookup) this.flushAfterPromises();
    else this.flushSoon();
  }

  /** For a message that nobody waits on: it rides with the next one, if that comes in this turn of the event loop. */
  sendLater(message: ClientMessage): void {
    this.outbox.push(message);
    this.lateFlush ??= setImmediate(() => {
      this.lateFlush = undefined;
      this.flush();
    });
  }

  request(id: number, message: ClientMessage, waiter: Waiter, isLookup = false): void {
    if (this.failure) {
      waiter(this.failure);
      return;
    }
    if (this.waiters.size === 0) this.port.ref();
    this.waiters.set(id, waiter);
    this.send(message, isLookup);
  }

  /** Stops waiting for a reply. */
  settle(id: number, outcome: Reply | PaimonScanError): void {
    const waiter = this.waiters.get(id);
    if (!waiter) return;
    this.waiters.delete(id);
    if (this.waiters.size === 0) this.port.unref();
    waiter(outcome);
  }

  fail(error: PaimonScanError): void {
    this.failure ??= error;
    for (const id of this.waiters.keys()) this.settle(id, this.failure);
    this.port.close();
  }

  private flushSoon(): void {
    if (this.flushIsDue) return;
    this.flushIsDue = true;
    queueMicrotask(() => {
      this.flushIsDue = false;
      this.flush();
    });
  }

  private flushAfterPromises(): void {
    if (this.tickIsDue) return;
    this.tickIsDue = true;
    process.nextTick(() => {
      this.tickIsDue = false;
      this.flush();
    });
  }

  private flush(): void {
    const { outbox } = this;
    const needsCall = this.waiters.size > 0 && this.standingCalls === 0;
    this.outbox = [];
    if (this.failure || (outbox.length === 0 && !needsCall)) return;
    this.standingCalls++;
    this.exchange(outbox).then(
      (messages) => {
        this.standingCalls--;
        for (const message of messages) this.receive(message);
        if (this.standingCalls === 0 && this.waiters.size > 0) this.flushSoon();
      },
      (cause) => this.fail(new PaimonScanError("WORKER_FAILED", "The cache actor could not be reached.", { cause })),
    );
  }

  private receive(message: ActorMessage): void {
    if (message.kind === "Arena") {
      this.arenas.push(message.memory);
    } else if (message.kind === "Crashed") {
      const cause = errorFromWire(message.error);
      this.fail(new PaimonScanError("WORKER_FAILED", `The cache actor crashed: ${cause.message}`, { cause }));
    } else {
      this.settle(message.kind === "Closed" ? message.session : message.read, message);
    }
  }
}
