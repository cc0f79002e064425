import { PaimonScanError, throwIfAborted } from "@paimon-scan/base/errors";
import { Slots } from "@paimon-scan/base/slots";
import type { BackendDescriptor, RequestSettings } from "../backend.ts";
import { splitRemote } from "../paths.ts";
import { textBody } from "./bodies.ts";
import type { Reply } from "./reply.ts";
import { REAL_CLOCK, withRetries } from "./retries.ts";
import { type Target, Transport } from "./transport.ts";

/** One request, and what to make of its replies. */
export interface Exchange<T> {
  file: string;
  signal: AbortSignal | undefined;
  /** Called for each attempt, so that it is signed afresh. */
  target(): Target | Promise<Target>;
  followRedirects: boolean;
  /** Reads a reply whose status is 2xx or 416. */
  accept(reply: Reply): Promise<T>;
  /** The error for any other reply. */
  refuse(reply: Reply, body: string): PaimonScanError;
  /** Hears of each request that fails, a redirected one too, and gives the error to go on with. */
  failed?(error: PaimonScanError, target: Target): Promise<PaimonScanError>;
}

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const MAX_ERROR_BODY_BYTES = 256 * 1024;

/** Requests with a limit on connections, redirects, and bounded retries. */
export class HttpClient {
  private readonly transport = new Transport();
  private readonly slots = new Map<string, Slots>();
  private closed = false;

  constructor(private readonly clock = REAL_CLOCK) {}

  get sockets(): number {
    return this.transport.sockets;
  }

  async get<T>(
    { id, requests: limits }: Pick<BackendDescriptor, "id" | "requests">,
    exchange: Exchange<T>,
  ): Promise<T> {
    throwIfAborted(exchange.signal);
    const lane = `${id}:${limits.maxConnections}:${splitRemote(exchange.file).authority}`;
    const slots = this.slots.get(lane) ?? new Slots(limits.maxConnections);
    this.slots.set(lane, slots);
    // The slot is kept through retries: at the back of a long queue, a dead store's error would take minutes.
    await slots.take(exchange.signal);
    try {
      const attempt = (): Promise<T> =>
        this.attempt(exchange, limits).catch((error) => {
          this.throwIfEnded(exchange.signal);
          throw error;
        });
      return await withRetries(limits, exchange.signal, attempt, this.clock);
    } finally {
      slots.give();
      if (slots.idle) this.slots.delete(lane);
    }
  }

  close(): void {
    this.closed = true;
    this.transport.close();
  }

  private async attempt<T>(exchange: Exchange<T>, settings: RequestSettings): Promise<T> {
    const { file, signal } = exchange;
    let target = await exchange.target();
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      this.throwIfEnded(signal);
      const outcome = await this.transport
        .get(target, file, settings, signal, (reply) => answer(exchange, reply))
        .catch(async (error) => {
          this.throwIfEnded(signal);
          throw (await exchange.failed?.(error, target)) ?? error;
        });
      if ("value" in outcome) return outcome.value;
      target = redirected(target, outcome.location, file);
    }
    throw new PaimonScanError("IO_ERROR", `The server redirected more than ${MAX_REDIRECTS} times.`, { file });
  }

  private throwIfEnded(signal: AbortSignal | undefined): void {
    throwIfAborted(signal);
    if (this.closed) throw new PaimonScanError("CLOSED", "The runtime is closed.");
  }
}

async function answer<T>(exchange: Exchange<T>, reply: Reply): Promise<{ value: T } | { location: string }> {
  const status = reply.statusCode;
  if ((status >= 200 && status < 300) || status === 416) return { value: await exchange.accept(reply) };
  // The status is the news; a body that cannot be read only loses the details.
  const body = await textBody(reply, exchange.file, MAX_ERROR_BODY_BYTES).catch(() => "");
  if (exchange.followRedirects && isRedirect(reply)) return { location: reply.headers.location as string };
  throw exchange.refuse(reply, body);
}

export function isRedirect({ headers, statusCode }: Reply): boolean {
  return Boolean(headers.location) && REDIRECT_STATUSES.includes(statusCode);
}

function redirected(from: Target, location: string, file: string): Target {
  const base = from.origin.origin + from.path;
  const url = URL.canParse(location, base) ? new URL(location, base) : undefined;
  if (!url || (url.protocol !== "https:" && url.protocol !== from.origin.protocol)) {
    throw new PaimonScanError("IO_ERROR", "The server redirected to an invalid or less secure URL.", { file });
  }
  const { authorization: _, ...anonymous } = from.headers;
  return {
    origin: url,
    path: url.pathname + url.search,
    headers: url.origin === from.origin.origin ? from.headers : anonymous,
  };
}
