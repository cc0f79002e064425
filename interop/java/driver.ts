import { type ChildProcessByStdio, spawn } from "node:child_process";
import { delimiter } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { ExpectedRows } from "../../test/support/expected.ts";
import type { FieldJson, RowKind } from "../../test/support/expected-values.ts";
import { javaClasspath, type Release } from "./build.ts";
import type { Step, TableOptions, Target } from "./steps.ts";

export interface TableState {
  fields: FieldJson[];
  options: TableOptions;
  snapshots: number[];
  tags: string[];
}

export interface JavaRows extends ExpectedRows {
  kinds: RowKind[];
}

/** Java Paimon threw; the message is its stack trace. */
export class JavaError extends Error {}

interface Waiter {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

// Tables are tiny and runs are short, so the optimizing compiler and a parallel collector only cost time.
const JVM_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"];

/** One JVM running real Paimon. Requests are answered in order; `table` is an absolute path, or with `catalog` a name. */
export class JavaDriver {
  private readonly jvm: ChildProcessByStdio<Writable, Readable, null>;
  private readonly waiters: Waiter[] = [];
  private readonly ended: Promise<void>;
  private failure: Error | undefined;

  constructor(
    readonly release: Release = "2.1.0",
    zone = "UTC",
    /** Of a catalog or a store that the driver lacks. */
    moreJars: readonly string[] = [],
  ) {
    this.jvm = spawn(
      "java",
      [
        ...JVM_FLAGS,
        `-Duser.timezone=${zone}`,
        "-cp",
        [javaClasspath(release), ...moreJars].join(delimiter),
        "interop.Driver",
      ],
      {
        stdio: ["pipe", "pipe", "inherit"],
        // The locale decides how the JVM encodes file names.
        env: { ...process.env, LC_ALL: "C.UTF-8" },
      },
    );
    createInterface({ input: this.jvm.stdout }).on("line", (line) => this.settle(line));
    this.jvm.on("error", (error) => this.fail(error));
    this.jvm.stdin.on("error", (error) => this.fail(error));
    this.ended = new Promise((resolve) =>
      this.jvm.on("close", (code) => {
        this.fail(new Error(`The Java driver ended with code ${code}`));
        resolve();
      }),
    );
  }

  apply(table: string, step: Step): Promise<TableState> {
    return this.request({ table, ...step });
  }

  state(table: string, target: Target = {}): Promise<TableState> {
    return this.request({ table, op: "state", ...target });
  }

  /**
   * A batch read. `with` takes Paimon's selectors: scan.snapshot-id, scan.tag-name, incremental-between, ... A snapshot
   * or tag is read with the options that it was committed under, where Java alone would take the newest.
   */
  read(table: string, target: Target & { rowTracking?: boolean } = {}): Promise<JavaRows> {
    return this.request({ table, op: "read", ...target });
  }

  /** A system table, named without its `$`. `target` selects a state or a branch as for `read`. */
  readSystem(table: string, system: string, target: Target = {}): Promise<JavaRows> {
    return this.request({ table, op: "read", system, ...target });
  }

  /** The snapshot or tag that `at` selects, merged by its own options, in today's columns and with no fallback branch. */
  readUnderNewestColumns(table: string, at: TableOptions): Promise<JavaRows> {
    return this.request({ table, op: "readUnderNewestColumns", at });
  }

  /** A database's tables, or else the catalog's databases. */
  names(catalog: TableOptions, database?: string): Promise<string[]> {
    return this.request({ op: "names", catalog, database });
  }

  /** By snapshot ID, the records in the files that the commit added or removed. */
  recordsTouched(table: string): Promise<Record<number, number>> {
    return this.request({ table, op: "recordsTouched" });
  }

  /** A streaming read up to the latest snapshot, one item for each plan. `with` takes scan.mode and its kin. */
  stream(table: string, target: Target = {}): Promise<(JavaRows & { nextSnapshot: number })[]> {
    return this.request({ table, op: "stream", ...target });
  }

  close(): Promise<void> {
    this.jvm.stdin.end();
    return this.ended;
  }

  private request<Result>(request: object): Promise<Result> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      this.waiters.push({ resolve: (result) => resolve(result as Result), reject });
      this.jvm.stdin.write(`${JSON.stringify(request)}\n`);
    });
  }

  private settle(line: string): void {
    const reply: { result?: unknown; error?: string } = JSON.parse(line);
    const waiter = this.waiters.shift();
    if (reply.error === undefined) waiter?.resolve(reply.result);
    else waiter?.reject(new JavaError(reply.error));
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const waiter of this.waiters.splice(0)) waiter.reject(error);
  }
}

/** At most one JVM for each release, started when first needed. */
export class JavaDrivers {
  private readonly started = new Map<Release, JavaDriver>();

  of(release: Release = "2.1.0"): JavaDriver {
    const driver = this.started.get(release) ?? new JavaDriver(release);
    this.started.set(release, driver);
    return driver;
  }

  async close(): Promise<void> {
    await Promise.all([...this.started.values()].map((driver) => driver.close()));
    this.started.clear();
  }
}
