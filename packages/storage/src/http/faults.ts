import { type ErrorCode, messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import type { Reply } from "./reply.ts";

/** A failure that another attempt may not meet. */
export class PassingFault extends PaimonScanError {
  waitMillis = 0;
  /** The server is there, and says to come back later. */
  isBusy = false;
}

const MAX_DETAIL_CHARACTERS = 300;
const PASSING_CODES: readonly ErrorCode[] = ["THROTTLED", "TIMED_OUT", "UNAVAILABLE"];
const PASSING_NETWORK_CODES = /^(ECONN|EPIPE|EHOST|ENET|EAI_AGAIN|EADDRNOTAVAIL|EMFILE|ERR_MALFORMED_REPLY)/;

export function codeOfStatus(status: number): ErrorCode {
  if (status === 404 || status === 410) return "NOT_FOUND";
  if (status === 401 || status === 403) return "FORBIDDEN";
  if (status === 429) return "THROTTLED";
  if (status === 408 || status === 504) return "TIMED_OUT";
  return status >= 500 && status !== 501 ? "UNAVAILABLE" : "IO_ERROR";
}

export function statusFault(
  reply: Reply,
  file: string,
  code: ErrorCode,
  detail = "",
  subject = code === "NOT_FOUND" ? "No such file: the store" : "The store",
): PaimonScanError {
  const message = `${subject} answered HTTP ${reply.statusCode}${detail && `, ${detail}`}`.replace(/\.?$/, ".");
  if (!PASSING_CODES.includes(code)) return new PaimonScanError(code, message, { file });
  const fault = new PassingFault(code, message, { file });
  fault.waitMillis = Math.max(0, 1000 * Number(reply.headers["retry-after"]) || 0);
  fault.isBusy = code === "THROTTLED" || reply.statusCode === 503;
  return fault;
}

/** Taken for an absent file, a gateway's own 404 would pass for an empty folder, or for the end of a table's snapshots. */
export function foreignAbsence(reply: Reply, file: string, said = ""): PaimonScanError {
  const detail = `${said && `${said}, `}which is not how it reports an absent file: check the endpoint and any gateway`;
  return statusFault(reply, file, "IO_ERROR", detail, "The server");
}

/** A reply that breaks the protocol. */
export function badReply(file: string, problem: string): PassingFault {
  return new PassingFault("IO_ERROR", `The store's reply is not what was asked for: ${problem}.`, { file });
}

export function networkFault(error: unknown, file: string, host: string): PaimonScanError {
  if (error instanceof PaimonScanError) return error;
  // A refusal on each of a host's addresses comes as one error with no message.
  const first: unknown = (error as Partial<AggregateError>).errors?.[0] ?? error;
  const code = (first as NodeJS.ErrnoException).code ?? "";
  const reason = messageOf(first);
  // Node's own error may carry the bytes that were exchanged.
  const details = { file, cause: Object.assign(new Error(reason), { code }) };
  const message = `The request to ${host} failed: ${reason}.`;
  if (code === "ETIMEDOUT") return new PassingFault("TIMED_OUT", message, details);
  if (PASSING_NETWORK_CODES.test(code)) return new PassingFault("UNAVAILABLE", message, details);
  return new PaimonScanError(code === "ENOTFOUND" ? "UNAVAILABLE" : "IO_ERROR", message, details);
}

/** A server's own words, made fit for a message: short, on one line, and without the secrets that it may echo. */
export function quotable(text: string, secrets: readonly (string | undefined)[]): string {
  let result = text;
  for (const secret of secrets) {
    if (secret) result = result.replaceAll(secret, "***").replaceAll(encodeURIComponent(secret), "***");
  }
  return result
    .replace(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .slice(0, MAX_DETAIL_CHARACTERS);
}
