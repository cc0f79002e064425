import { onAbort } from "@paimon-scan/base/abort";
import { errorToWire } from "@paimon-scan/base/error-wire";
import { describeFile } from "@paimon-scan/reader/scan/single-file";
import { withSignal } from "@paimon-scan/storage/store";
import { unpackLists } from "../pool/packed-lists.ts";
import type { CallRequest } from "../pool/protocol.ts";
import type { ReadTask, TaskMessage, WorkerRequest } from "../pool/read-task.ts";
import type { Connections } from "./connections.ts";
import { streamTask } from "./stream-task.ts";

export interface Served {
  reply: unknown;
  /** Those of its buffers that should be transferred, not copied. */
  buffers?: readonly ArrayBuffer[];
}

/** What a worker does with a request, on whichever thread it runs. */
export async function serve(request: WorkerRequest, connections: Connections): Promise<Served> {
  if (request.call === "read") return { reply: await read(unpackLists(request.input), connections) };
  try {
    return await answer(request, connections);
  } catch (error) {
    return { reply: { error: errorToWire(error) } };
  }
}

function read(task: ReadTask, connections: Connections): Promise<TaskMessage[]> | [] {
  if (task.sink.kind !== "map") return streamTask(task, connections);
  // A function may never return, and the pool's tasks keep the process alive. So this one leaves the pool at once, and
  // all its messages go by its port.
  void streamTask({ ...task, isLookup: false }, connections);
  return [];
}

async function answer(request: CallRequest, connections: Connections): Promise<Served> {
  const { stores } = connections;
  const signal = stores.signalOf(request.input.ticket);
  switch (request.call) {
    case "plan": {
      const { runPlanJob, transferablesOf } = await import("@paimon-scan/planner/jobs");
      const { job, backend } = request.input;
      const output = await runPlanJob(job, withSignal(stores.router.backend(backend), signal));
      return { reply: { output }, buffers: transferablesOf(output) };
    }
    case "describe": {
      const { path, settings } = request.input;
      const file = { path, size: await stores.router.backend(settings.backend).size(path, signal) };
      const session = connections.openReadSession(settings, false);
      using _ = onAbort(signal, session.close);
      return { reply: { output: { file, summary: await describeFile(file, session.context).finally(session.close) } } };
    }
  }
}
