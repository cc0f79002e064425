import { AsyncResource } from "node:async_hooks";
import { tracingChannel } from "node:diagnostics_channel";
import type { TracedOperation } from "./types.ts";

const operations = tracingChannel<unknown, TracedOperation>("paimon-scan:operation");

/** Publishes the work as one operation. Without subscribers it adds no promise. */
export function traced<T>(operation: TracedOperation, work: () => Promise<T>): Promise<T> {
  return operations.hasSubscribers ? operations.tracePromise(work, operation) : work();
}

/** A location that is refused may hold a secret, so it is published as `null`. */
export function tracedOpen<T>(
  kind: TracedOperation["kind"],
  locate: () => string,
  open: (location: string) => Promise<T>,
): Promise<T> {
  let location: string;
  try {
    location = locate();
  } catch (error) {
    return traced({ kind, location: null }, () => Promise.reject(error));
  }
  return traced({ kind, location }, () => open(location));
}

/** Publishes a stream as one operation, from its first step until it ends, fails or is left. */
export function tracedStream<T>(operation: TracedOperation, stream: AsyncGenerator<T>): AsyncGenerator<T> {
  return operations.hasSubscribers ? published(operation, stream) : stream;
}

async function* published<T>(operation: TracedOperation, stream: AsyncGenerator<T>): AsyncGenerator<T> {
  let succeed!: () => void;
  let fail!: (error: unknown) => void;
  const outcome = new Promise<void>((resolve, reject) => {
    succeed = resolve;
    fail = reject;
  });
  const start = (): Promise<void> => {
    // Every step runs in the stores that subscribers have bound, as the whole of a promise's work does.
    stream.next = AsyncResource.bind(stream.next.bind(stream));
    return outcome;
  };
  const ended = traced(operation, start).catch(() => {});
  try {
    yield* stream;
  } catch (error) {
    fail(error);
    throw error;
  } finally {
    succeed();
    await ended;
  }
}
