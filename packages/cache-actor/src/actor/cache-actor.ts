import { performance } from "node:perf_hooks";
import type { MessagePort } from "node:worker_threads";
import { errorToWire, type WireError } from "@paimon-scan/base/error-wire";
import { endpointOf } from "@paimon-scan/base/threads";
import type { StoreRouter } from "@paimon-scan/storage/router";
import { expose } from "comlink";
import type { FetchCommand, Reply } from "../cache/messages.ts";
import { ReadAheadCache } from "../cache/read-ahead-cache.ts";
import type { FetchCrew } from "./fetch-crew.ts";
import { Fetcher } from "./fetcher.ts";
import { ClientMailbox } from "./mailbox.ts";
import { type ActorControl, type ActorMessage, type ActorStats, USAGE } from "./protocol.ts";
import { ARENA_BYTES } from "./tuning.ts";

/** Runs the state machine: gives it the clients' messages and the ends of fetches, and carries out its commands. */
export class CacheActor implements ActorControl {
  /** Hears of a bug that has left the cache in mid-step. Thrown on, it ends the thread. */
  onFault = (error: unknown): void => {
    throw error;
  };
  private readonly cache: ReadAheadCache;
  private readonly fetcher: Fetcher;
  private readonly mailboxes = new Map<number, ClientMailbox>();
  private readonly arenas: SharedArrayBuffer[] = [];
  private lastClient = 0;
  private runScheduled = false;

  constructor(
    limitBytes: number,
    private readonly usage: Float64Array,
    private readonly router: StoreRouter,
    private readonly crew?: FetchCrew,
    private readonly arenaBytes = ARENA_BYTES,
  ) {
    this.cache = new ReadAheadCache({ limitBytes, arenaBytes, now: () => performance.now() });
    this.fetcher = new Fetcher(router, crew);
  }

  accept(port: MessagePort): void {
    const client = ++this.lastClient;
    const mailbox = new ClientMailbox((messages) =>
      this.guarded(() => {
        for (const message of messages) {
          if (message.kind === "Open")
            this.fetcher.openSession(client, message.session, message.backend, message.isShort);
          this.cache.handle(client, message);
        }
        this.runCommands();
      }),
    );
    this.mailboxes.set(client, mailbox);
    expose(mailbox, endpointOf(port));
    port.once("close", () => {
      this.mailboxes.delete(client);
      this.guarded(() => {
        this.cache.disconnect(client);
        this.runCommands();
      });
    });
  }

  reset(task: number): void {
    this.cache.resetTask(task);
    this.runCommands();
  }

  async expectRemote(): Promise<void> {
    await import("@paimon-scan/storage/remote-stores");
  }

  stats(): ActorStats {
    return {
      ...this.cache.stats(),
      sockets: this.router.sockets + (this.crew?.fetches ?? 0),
      fetchThreads: this.crew?.threads ?? 0,
    };
  }

  /** Tells the clients why the thread is about to end. */
  reportCrash(error: unknown): void {
    const message: ActorMessage = { kind: "Crashed", error: errorToWire(error) };
    for (const mailbox of this.mailboxes.values()) {
      mailbox.queue(message);
      mailbox.flush();
    }
  }

  private guarded(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.onFault(error);
    }
  }

  private runCommands(): void {
    for (const command of this.cache.takeCommands()) {
      if (command.kind === "Reply") this.queueReply(command.client, command.reply);
      else if (command.kind === "Fetch") void this.fetch(command);
      else this.fetcher.cancel(command.fetch);
    }
    this.usage[USAGE.heldBytes] = this.cache.heldBytes;
    for (const mailbox of this.mailboxes.values()) mailbox.flush();
  }

  private queueReply(client: number, reply: Reply): void {
    if (reply.kind === "Closed") {
      this.fetcher.closeSession(client, reply.session);
      this.usage[USAGE.hits] += reply.metrics["read-ahead-cache.read.hits"];
      this.usage[USAGE.misses] += reply.metrics["read-ahead-cache.read.misses"];
      if (reply.isQuiet) return;
    }
    const mailbox = this.mailboxes.get(client);
    if (!mailbox) return;
    while (mailbox.knownArenas < this.arenas.length) {
      mailbox.queue({ kind: "Arena", memory: this.arenas[mailbox.knownArenas++] });
    }
    mailbox.queue(reply);
  }

  private async fetch(command: FetchCommand): Promise<void> {
    const { arena, offset, length } = command.slab;
    let failure: WireError | undefined;
    try {
      while (this.arenas.length <= arena) this.arenas.push(new SharedArrayBuffer(this.arenaBytes));
      await this.fetcher.fetch(command, new Uint8Array(this.arenas[arena], offset, length));
    } catch (error) {
      failure = errorToWire(error);
    }
    this.guarded(() => this.cache.fetchSettled(command.fetch, failure));
    this.scheduleRun();
  }

  /** Fetches that end together share one batch of replies. */
  private scheduleRun(): void {
    if (this.runScheduled) return;
    this.runScheduled = true;
    process.nextTick(() => {
      this.runScheduled = false;
      this.guarded(() => this.runCommands());
    });
  }
}
