// A SQL thread serves one query at a time. It loads DuckDB, waits for batches and copies vectors, so that the caller's
// thread does none of that.
import { workerData } from "node:worker_threads";
import { errorToWire } from "@paimon-scan/base/error-wire";
import { endpointOf } from "@paimon-scan/base/threads";
import { buffersOf } from "@paimon-scan/reader/column/column";
import { expose, transfer } from "comlink";
import { DuckQuery } from "./duck-query.ts";
import { fromDuckDb } from "./duckdb.ts";
import type { QueryCalls, Reply, ResultPart, SqlThreadData } from "./protocol.ts";

const { sqlControl }: SqlThreadData = workerData;
let query: DuckQuery;
let busy: Promise<unknown> = Promise.resolve();
const calls: QueryCalls = {
  parse(setup) {
    query = new DuckQuery(setup);
    return query.parse();
  },
  bind: (tables) => query.bind(tables),
  start: (rowEstimates) => query.start(rowEstimates),
  next: () => query.next(),
  close: () => query.close(busy),
};
const answer = async (name: keyof QueryCalls, input: never): Promise<Reply<unknown>> => {
  try {
    const output = await calls[name](input);
    const batch = name === "next" ? (output as ResultPart).batch : undefined;
    return transfer({ output }, batch ? buffersOf(batch) : []);
  } catch (error) {
    return { error: errorToWire(query.feed.failure ?? fromDuckDb(error)) };
  }
};
expose((name: keyof QueryCalls, input: never) => (busy = answer(name, input)), endpointOf(sqlControl));
