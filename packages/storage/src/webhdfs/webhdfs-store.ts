import { type ErrorCode, hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import type { BackendDescriptor } from "../backend.ts";
import { fileBody, fillFromBody, objectIn, statedLength, textBody } from "../http/bodies.ts";
import { badReply, codeOfStatus, foreignAbsence, PassingFault, quotable, statusFault } from "../http/faults.ts";
import type { HttpClient } from "../http/http-client.ts";
import type { Reply } from "../http/reply.ts";
import { escapePath, queryString, type Target } from "../http/transport.ts";
import { splitRemote } from "../paths.ts";
import type { Store, StoreEntry } from "../store.ts";
import { endsEarly } from "../store.ts";
import type { Cluster } from "./cluster.ts";

interface Operation {
  op: "OPEN" | "GETFILESTATUS" | "LISTSTATUS";
  offset?: number;
  length?: number;
  excludedatanodes?: string | undefined;
}

/** What a reply may hold; each use checks its own fields. */
interface Answer {
  FileStatus?: FileStatus;
  FileStatuses?: { FileStatus?: FileStatus[] };
  RemoteException?: { exception?: unknown; message?: unknown };
}

interface FileStatus {
  pathSuffix?: unknown;
  type?: unknown;
  length?: unknown;
}

/** WebHDFS answers 403 to every `IOException`, so the exception's name says more than the status. */
const EXCEPTION_CODES = new Map<unknown, ErrorCode>([
  ["StandbyException", "UNAVAILABLE"],
  ["RetriableException", "UNAVAILABLE"],
  ["SafeModeException", "UNAVAILABLE"],
  ["BlockMissingException", "UNAVAILABLE"],
  ["IOException", "IO_ERROR"],
]);

/** A name node that is asked to check a token, or is starting, says so within another exception. */
const STANDS_BY = /^(Security|IO)Exception: (.*StandbyException$|Namesystem has not been initialized)/s;
const BUSY_EXCEPTIONS: readonly unknown[] = ["StandbyException", "RetriableException"];

/** HDFS through its REST interface. */
export class WebHdfsStore implements Store {
  constructor(
    private readonly client: HttpClient,
    private readonly backend: BackendDescriptor,
    private readonly clusterOf: (path: string) => Cluster,
  ) {}

  read(path: string, signal?: AbortSignal): Promise<Uint8Array> {
    return this.call(path, { op: "OPEN" }, signal, (reply) => fileBody(reply, path));
  }

  async readInto(path: string, offset: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    const { length } = target;
    if (length === 0) return;
    return this.call(path, { op: "OPEN", offset, length }, signal, (reply) => {
      if (reply.statusCode !== 200) throw badReply(path, `HTTP ${reply.statusCode}`);
      if ((statedLength(reply) ?? length) < length) throw endsEarly(path, offset + length);
      return fillFromBody(reply, path, target);
    });
  }

  size(path: string, signal?: AbortSignal): Promise<number> {
    return this.call(path, { op: "GETFILESTATUS" }, signal, async (reply) => {
      const { type, length } = objectIn<Answer>(await textBody(reply, path))?.FileStatus ?? {};
      if (type === "DIRECTORY") throw new PaimonScanError("NOT_FOUND", "This is a folder, not a file.", { file: path });
      if (typeof length !== "number" || !Number.isSafeInteger(length) || length < 0)
        throw badReply(path, "no file status");
      return length;
    });
  }

  async list(path: string, signal?: AbortSignal): Promise<StoreEntry[]> {
    try {
      return await this.call(path, { op: "LISTSTATUS" }, signal, async (reply) =>
        entriesOf(await textBody(reply, path), path),
      );
    } catch (error) {
      if (hasCode(error, "NOT_FOUND")) return [];
      throw error;
    }
  }

  private async call<T>(
    file: string,
    operation: Operation,
    signal: AbortSignal | undefined,
    accept: (reply: Reply) => Promise<T>,
  ): Promise<T> {
    const cluster = this.clusterOf(file);
    let excluded: string | undefined;
    let ofDataNode: PaimonScanError | undefined;
    return this.client.get(this.backend, {
      file,
      signal,
      // The name node sends a read on to a data node.
      followRedirects: true,
      target: () => {
        excluded = operation.op === "OPEN" ? cluster.deadNodes : undefined;
        return this.targetOf(cluster.nameNode, file, { ...operation, excludedatanodes: excluded });
      },
      accept,
      refuse: (reply, body) => this.faultOf(reply, body, file, operation),
      async failed(error, { origin }) {
        const isDown = error instanceof PassingFault || error.code === "UNAVAILABLE";
        if (!cluster.nameNodes.includes(origin)) {
          if (!isDown) return error;
          await cluster.shun(origin);
          ofDataNode = passing(error);
          return ofDataNode;
        }
        if (isDown) cluster.failOver(origin);
        if (excluded === undefined || error.code !== "IO_ERROR") {
          return isDown && cluster.nameNodes.length > 1 ? passing(error) : error;
        }
        // No other node has the block, so those that failed are worth another try.
        cluster.forgive();
        return ofDataNode ?? passing(error);
      },
    });
  }

  private targetOf(origin: URL, path: string, operation: Operation): Target {
    const { user, delegationToken: delegation } = this.backend.webhdfs;
    const query = queryString({ ...operation, delegation, "user.name": delegation ? undefined : user });
    const prefix = origin.pathname.replace(/\/$/, "");
    return { origin, path: `${prefix}/webhdfs/v1/${escapePath(splitRemote(path).key)}?${query}`, headers: {} };
  }

  private faultOf(reply: Reply, body: string, file: string, { offset, length = 0 }: Operation): PaimonScanError {
    const { exception: named, message } = objectIn<Answer>(body)?.RemoteException ?? {};
    const text = typeof named === "string" && typeof message === "string" ? `${named}: ${message}` : "";
    const exception = STANDS_BY.test(text) ? "StandbyException" : named;
    if (offset !== undefined && /out of the range|EOF/.test(text.replaceAll(splitRemote(file).key, ""))) {
      return endsEarly(file, offset + length);
    }
    const code = EXCEPTION_CODES.get(exception) ?? codeOfStatus(reply.statusCode);
    const detail = quotable(text, [this.backend.webhdfs.delegationToken]);
    if (code === "NOT_FOUND" && exception !== "FileNotFoundException") return foreignAbsence(reply, file, detail);
    const fault = statusFault(reply, file, code, detail);
    // While a cluster fails over, all of its name nodes stand by.
    if (fault instanceof PassingFault) fault.isBusy ||= BUSY_EXCEPTIONS.includes(exception);
    return fault;
  }
}

/** A host whose name is unknown may be one that is down, as under Kubernetes, and another may serve. */
function passing(error: PaimonScanError): PassingFault {
  const { code, message, file, cause } = error;
  return error instanceof PassingFault ? error : new PassingFault(code, message, { file, cause });
}

function entriesOf(text: string, path: string): StoreEntry[] {
  const statuses = objectIn<Answer>(text)?.FileStatuses?.FileStatus;
  if (!Array.isArray(statuses)) throw badReply(path, "no listing");
  const entries = statuses.map((status) => {
    if (typeof status?.pathSuffix !== "string") throw badReply(path, "a listed file has no name");
    return { name: status.pathSuffix, isDirectory: status.type === "DIRECTORY" };
  });
  // A file lists as itself, with no name.
  return entries.filter(({ name }) => name !== "");
}
