import { addAbortListener, setMaxListeners } from "node:events";
import { abortError, PaimonScanError } from "./errors.ts";

/** The reason for ending work that all its waiters have left. */
export const UNWANTED = new PaimonScanError("ABORTED", "Nobody waits for the result any longer.");

/** All that listen to one signal, as one listener: Node warns of more than ten, and walks them all to add another. */
interface Audience {
  calls: Set<() => void>;
  listening: Disposable;
}

const audiences = new WeakMap<AbortSignal, Audience>();

/** For a signal that any number of requests may listen to, of which Node would otherwise warn. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/**
 * Listens until the result is disposed of. Signals are joined with this too: on Node 20, `AbortSignal.any` leaks on a
 * signal that outlives many scans.
 */
export function onAbort(
  signal: AbortSignal | undefined,
  listener: (error: PaimonScanError) => void,
): Disposable | undefined {
  if (!signal) return undefined;
  const call = (): void => listener(abortError(signal));
  if (signal.aborted) return addAbortListener(signal, call);
  const { calls, listening } = audiences.get(signal) ?? audienceOf(signal);
  calls.add(call);
  return {
    [Symbol.dispose](): void {
      if (!calls.delete(call) || calls.size > 0) return;
      listening[Symbol.dispose]();
      audiences.delete(signal);
    },
  };
}

function audienceOf(signal: AbortSignal): Audience {
  const calls = new Set<() => void>();
  const listening = addAbortListener(signal, () => {
    for (const call of calls) call();
  });
  const audience = { calls, listening };
  audiences.set(signal, audience);
  return audience;
}

/** Settles as `work` does, unless the signal aborts first: then it rejects, and calls `leave` within the abort itself. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined, leave?: () => void): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const listening = onAbort(signal, (error) => {
      reject(error);
      leave?.();
    });
    const stop = (): void => listening?.[Symbol.dispose]();
    work.then(stop, stop);
    work.then(resolve, reject);
  });
}

/**
 * A place where long synchronous work lets others in. It gives nothing if the work may go on, else a wait for its next
 * turn, and throws once the work is no longer wanted.
 */
export type Pause = () => Promise<void> | undefined;
