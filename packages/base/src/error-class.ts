/** What went wrong. Codes are stable across releases; messages are not. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "INVALID_OPTION"
  | "INVALID_FILTER"
  | "UNKNOWN_COLUMN"
  | "NOT_FOUND"
  | "NOT_A_TABLE"
  | "SNAPSHOT_NOT_FOUND"
  | "SNAPSHOT_EXPIRED"
  | "FORBIDDEN"
  | "THROTTLED"
  | "TIMED_OUT"
  | "UNAVAILABLE"
  | "IO_ERROR"
  | "CORRUPT"
  | "UNSUPPORTED"
  | "LIMIT_EXCEEDED"
  | "MERGE_FAILED"
  | "EVALUATION_FAILED"
  | "ABORTED"
  | "CLOSED"
  | "WORKER_FAILED"
  | "INTERNAL";

export interface ErrorDetails {
  file?: string | undefined;
  option?: string | undefined;
  cause?: unknown;
}

/** The only kind of error that the library throws. */
export class PaimonScanError extends Error {
  override readonly name: string = "PaimonScanError";
  readonly code: ErrorCode;
  /** The file or folder concerned, if any. */
  readonly file: string | undefined;
  /** The option concerned, if any. */
  readonly option: string | undefined;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    const { file, option, cause } = details;
    super(file === undefined || message.includes(file) ? message : `${message} (${file})`, { cause });
    this.code = code;
    this.file = file;
    this.option = option;
  }
}
