import { readdirSync, readFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import workerThreads from "node:worker_threads";

/** A thread that reads more than this in a turn takes in data files. The others read only scripts and metadata. */
const READER_BYTES = 4_000_000;

/** CPU times in ms. */
export interface ThreadTimes extends Record<string, number> {
  callerCpuMs: number;
  actorCpuMs: number;
  /** Of the threads that read for the actor: libuv's pool from a disk, and the fetch threads from a store. */
  readersCpuMs: number;
}

interface Usage {
  cpuMs: number;
  readBytes: number;
}

let actorThread: string | undefined;

/** Notes the actor's kernel thread, which is the one that appears while its Worker is constructed. */
export function watchForActor(): void {
  workerThreads.Worker = class extends workerThreads.Worker {
    constructor(...args: ConstructorParameters<typeof workerThreads.Worker>) {
      const before = String(args[0]).endsWith("actor.cjs") ? readdirSync("/proc/self/task") : undefined;
      super(...args);
      if (before) actorThread = readdirSync("/proc/self/task").find((thread) => !before.includes(thread));
    }
  };
  syncBuiltinESMExports();
}

function usageOf(thread: string): Usage {
  try {
    const [schedstat, io] = ["schedstat", "io"].map((name) =>
      readFileSync(`/proc/self/task/${thread}/${name}`, "utf8"),
    );
    return { cpuMs: Number.parseInt(schedstat, 10) / 1e6, readBytes: Number(/rchar: (\d+)/.exec(io)?.[1]) };
  } catch {
    // It has just ended.
    return { cpuMs: 0, readBytes: 0 };
  }
}

/** Gives a function for the times since this call. The calling thread is not charged for looking at the others. */
export function startThreadTimes(): () => ThreadTimes {
  const caller = String(process.pid);
  const usages = (threads: string[]): Map<string, Usage> => new Map(threads.map((id) => [id, usageOf(id)]));
  const others = (): string[] => readdirSync("/proc/self/task").filter((thread) => thread !== caller);
  const before = usages([...others(), caller]);
  return () => {
    const times = { callerCpuMs: 0, actorCpuMs: 0, readersCpuMs: 0 };
    for (const [thread, now] of new Map([...usages([caller]), ...usages(others())])) {
      const then = before.get(thread) ?? { cpuMs: 0, readBytes: 0 };
      const cpuMs = now.cpuMs - then.cpuMs;
      if (thread === caller) times.callerCpuMs = cpuMs;
      else if (thread === actorThread) times.actorCpuMs = cpuMs;
      else if (now.readBytes - then.readBytes > READER_BYTES) times.readersCpuMs += cpuMs;
    }
    return times;
  };
}
