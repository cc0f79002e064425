// A table as DuckDB sees it: a function that hands over the batches which the calling thread sends.

import { randomBytes } from "node:crypto";
import { receiveMessageOnPort } from "node:worker_threads";
import { UNWANTED } from "@paimon-scan/base/abort";
import { messageOf, unsupported } from "@paimon-scan/base/errors";
import { freeBuffers } from "@paimon-scan/base/spares";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { withVariantsAsJson } from "../results/variants.ts";
import { type Bindings, duck, folded, quotedName } from "./duckdb.ts";
import { DELIVERIES, type Delivery, type Pull, type QuerySetup, STOPPED } from "./protocol.ts";
import { fillVector, logicalTypeOf, obstacleIn, refused } from "./to-vectors.ts";

/** The SQL thread's end of a query's feed. */
export class Feed {
  /** What a table function threw, of which DuckDB passes on only the text. */
  failure: unknown;
  private readonly arrived = new Map<number, Delivery>();
  private scans = 0;

  constructor(private readonly setup: Pick<QuerySetup, "feed" | "flags">) {}

  start(table: number, columns: number[]): Pull {
    const pull = { scan: this.scans++, table, columns };
    this.setup.feed.postMessage(pull);
    return pull;
  }

  /** Blocks the thread, as DuckDB's callbacks cannot be asynchronous. The batch after is asked for at once. */
  next(pull: Pull): Batch | undefined {
    const { feed, flags } = this.setup;
    while (!this.arrived.has(pull.scan)) {
      const seen = Atomics.load(flags, DELIVERIES);
      if (Atomics.load(flags, STOPPED)) throw UNWANTED;
      const delivery: Delivery | undefined = receiveMessageOnPort(feed)?.message;
      if (delivery) this.arrived.set(delivery.scan, delivery);
      else Atomics.wait(flags, DELIVERIES, seen);
    }
    const batch = this.arrived.get(pull.scan)?.batch;
    // The end stays, for each of DuckDB's threads to find.
    if (!batch) return undefined;
    this.arrived.delete(pull.scan);
    feed.postMessage(pull);
    return batch;
  }
}

interface Cursor {
  pull: Pull;
  /** For each of DuckDB's vectors, the position of its column in a batch, or -1. */
  places: number[];
  batch: Batch | undefined;
  row: number;
}

export class TableFunction {
  readonly name: string;
  /** By the names that the function gives them. */
  readonly columns: ReadonlyMap<string, Field>;
  /** DuckDB orders joins by it. */
  rowEstimate = 0;

  constructor(
    private readonly table: number,
    private readonly fields: readonly Field[],
    private readonly feed: Feed,
    private readonly threads: number,
  ) {
    const token = randomBytes(6).toString("hex");
    this.name = `paimon_${token}`;
    this.columns = new Map(fields.map((field, i) => [`c${i}_${token}`, field]));
  }

  /** The query of a view that shows the columns under their own names. */
  viewQuery(): string {
    const seen = new Map<string, string>();
    const items = [...this.columns].map(([own, { name }]) => {
      const twin = seen.get(folded(name));
      if (twin !== undefined) {
        throw unsupported(`SQL cannot tell the columns ${JSON.stringify(twin)} and ${JSON.stringify(name)} apart.`);
      }
      seen.set(folded(name), name);
      return `${own} AS ${quotedName(name)}`;
    });
    return `SELECT ${items.join(", ")} FROM ${this.name}()`;
  }

  register(connection: Bindings.Connection): void {
    const handle = duck.create_table_function();
    duck.table_function_set_name(handle, this.name);
    duck.table_function_supports_projection_pushdown(handle, true);
    duck.table_function_set_bind(handle, (info) => this.bind(info));
    duck.table_function_set_init(handle, (info) => this.guarded(info, duck.init_set_error, () => this.init(info)));
    duck.table_function_set_function(handle, (info, chunk) =>
      this.guarded(info, duck.function_set_error, () => this.fill(duck.function_get_init_data(info) as Cursor, chunk)),
    );
    duck.register_table_function(connection, handle);
    duck.destroy_table_function_sync(handle);
  }

  private guarded<I>(info: I, fail: (info: I, message: string) => void, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.feed.failure ??= error;
      fail(info, messageOf(error));
    }
  }

  private bind(info: Bindings.TableFunctionBindInfo): void {
    // DuckDB asks for the first column when it needs none, as for count(*).
    duck.bind_add_result_column(info, "nothing", duck.create_logical_type(duck.Type.BOOLEAN));
    for (const [name, { type }] of this.columns) {
      const shown = obstacleIn(type) ? duck.create_logical_type(duck.Type.VARCHAR) : logicalTypeOf(type);
      duck.bind_add_result_column(info, name, shown);
    }
    duck.bind_set_cardinality(info, this.rowEstimate, false);
  }

  private init(info: Bindings.TableFunctionInitInfo): void {
    const asked = Array.from(
      { length: duck.init_get_column_count(info) },
      (_, i) => duck.init_get_column_index(info, i) - 1,
    );
    const columns = [...new Set(asked)].filter((position) => position in this.fields);
    for (const { name, type } of columns.map((position) => this.fields[position])) {
      const obstacle = obstacleIn(type);
      if (obstacle) throw refused(name, obstacle);
    }
    const places = asked.map((position) => columns.indexOf(position));
    const cursor: Cursor = { pull: this.feed.start(this.table, columns), places, batch: undefined, row: 0 };
    duck.init_set_init_data(info, cursor);
    duck.init_set_max_threads(info, this.threads);
  }

  private fill(cursor: Cursor, chunk: Bindings.DataChunk): void {
    while (cursor.row === (cursor.batch?.rowCount ?? 0)) {
      // The collector would let many batches pile up.
      if (cursor.batch) freeBuffers(buffersOf(cursor.batch));
      cursor.row = 0;
      cursor.batch = undefined;
      const batch = this.feed.next(cursor.pull);
      if (!batch) return;
      const types = cursor.pull.columns.map((position) => this.fields[position].type);
      cursor.batch = { ...batch, columns: batch.columns.map((column, i) => withVariantsAsJson(types[i], column)) };
    }
    const { rowCount, columns } = cursor.batch as Batch;
    const start = cursor.row;
    const count = Math.min(duck.vector_size(), rowCount - start);
    duck.data_chunk_set_size(chunk, count);
    for (const [i, place] of cursor.places.entries()) {
      if (place < 0) continue;
      const { name, type } = this.fields[cursor.pull.columns[place]];
      fillVector(duck.data_chunk_get_vector(chunk, i), type, columns[place], { start, count, validity: null, name });
    }
    cursor.row += count;
  }
}
