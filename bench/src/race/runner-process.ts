import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { FinishReply, Job, Request, RunReply } from "../protocol.ts";

/** The slowest turn, pypaimon's plan, takes three minutes. */
export const REPLY_TIMEOUT_MS = 600_000;
const EXIT_TIMEOUT_MS = 10_000;
const KEPT_STDERR_CHARS = 4_000;

export function peakRssMb(pid?: number): number {
  const peakKib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return (Number(peakKib) * 1024) / 1e6;
}

/** What a Node program prints as JSON, in a new process. */
export function printedBy<T>(args: string[]): T {
  const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true" };
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", env, timeout: REPLY_TIMEOUT_MS }));
}

/** A runner in its own process. It says that it is ready with one line, then answers each request with one. */
export class RunnerProcess {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly closed: Promise<void>;
  private stderr = "";

  private constructor([command, ...args]: string[]) {
    this.child = spawn(command, args, { env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true" } });
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    this.closed = new Promise((resolve) => this.child.once("close", () => resolve()));
    const keep = (text: Buffer | Error): void => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
    };
    this.child.stderr.on("data", keep);
    this.child.stdin.on("error", keep);
    this.child.on("error", keep);
  }

  static async start(command: string[]): Promise<RunnerProcess> {
    const runner = new RunnerProcess(command);
    await runner.reply();
    return runner;
  }

  async run(job: Job): Promise<RunReply & { peakRssMb: number }> {
    // Writing 5 resets the kernel's high-water mark, so that the peak is this turn's.
    writeFileSync(`/proc/${this.child.pid}/clear_refs`, "5");
    const reply = await this.ask<RunReply>({ op: "run", job });
    return { peakRssMb: peakRssMb(this.child.pid), ...reply };
  }

  async finish(checksum: boolean): Promise<number | undefined> {
    const reply = await this.ask<FinishReply>({ op: "finish", checksum });
    if (reply.fault) throw new Error(reply.fault);
    return reply.checksum ?? undefined;
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    await this.within(EXIT_TIMEOUT_MS, this.closed);
  }

  private ask<Reply>(request: Request): Promise<Reply> {
    this.child.stdin.write(`${JSON.stringify(request)}\n`);
    return this.reply();
  }

  private async reply<Reply>(): Promise<Reply> {
    const line = await this.within(REPLY_TIMEOUT_MS, this.lines.next());
    if (!line.done) return JSON.parse(line.value);
    await this.closed;
    console.error(this.stderr);
    throw new Error(this.child.killed ? `no answer in ${REPLY_TIMEOUT_MS / 1000} s` : "its process failed");
  }

  private async within<T>(timeoutMs: number, pending: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.child.kill("SIGKILL"), timeoutMs);
    return pending.finally(() => clearTimeout(timer));
  }
}
