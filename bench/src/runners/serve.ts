import { createInterface } from "node:readline";
import type { Filter, FinishReply, Job, Request, RunReply } from "../protocol.ts";

/** A result that is being held. None of these calls is timed. */
export interface Held {
  rows(): number;
  checksum?(): number | Promise<number>;
  extras?(): Record<string, number>;
}

export interface Runner {
  version: string;
  /** Work that is no part of the measurement. */
  prepare?(job: Job): Promise<void>;
  run(job: Job): Promise<Held>;
  close?(): Promise<unknown>;
}

/** A larger result is collected between turns, as Python frees its own. */
const COLLECT_ABOVE_ROWS = 10_000;

/** The runner's side of protocol.ts. */
export async function serve(runner: Runner): Promise<void> {
  let held: Held | undefined;

  async function run(job: Job): Promise<RunReply> {
    await runner.prepare?.(job);
    const cpu = process.cpuUsage();
    const start = performance.now();
    held = await runner.run(job);
    const wallMs = performance.now() - start;
    const { user, system } = process.cpuUsage(cpu);
    const extras = held.extras?.();
    return { wallMs, cpuMs: (user + system) / 1000, rows: held.rows(), version: runner.version, extras };
  }

  async function finish(wanted: boolean): Promise<FinishReply & { rows: number }> {
    const reply = { checksum: wanted ? await held?.checksum?.() : undefined, rows: held?.rows() ?? 0 };
    held = undefined;
    return reply;
  }

  console.log("{}");
  for await (const line of createInterface({ input: process.stdin })) {
    const request: Request = JSON.parse(line);
    const reply = request.op === "run" ? await run(request.job) : await finish(request.checksum);
    if (request.op === "finish" && reply.rows > COLLECT_ABOVE_ROWS) globalThis.gc?.();
    console.log(JSON.stringify(reply));
  }
  await runner.close?.();
}

export function toSql({ column, op, values }: Filter): string {
  const literals = values.map((value) => (typeof value === "string" ? `'${value}'` : value));
  if (op === "between") {
    const term = (_: unknown, i: number): string => `${column} BETWEEN ${literals[2 * i]} AND ${literals[2 * i + 1]}`;
    return Array.from({ length: literals.length / 2 }, term).join(" OR ");
  }
  return op === "in" ? `${column} IN (${literals.join(", ")})` : `${column} ${op} ${literals[0]}`;
}
