import { onAbort } from "@paimon-scan/base/abort";
import { type PaimonScanError, toPaimonScanError } from "@paimon-scan/base/errors";
import type { Row } from "../api/types.ts";
import type { GivenKey } from "./given-key.ts";

export type Answers = (Row | undefined)[];

/** One call of `get` or `getMany`, until all its keys are answered or it has failed. */
export class Lookup {
  isSettled = false;
  /** Set by the work that it has a part in at present. */
  onSettled: ((hasFailed: boolean) => void) | undefined;
  private readonly rows: Answers;
  private unanswered: number;
  private readonly listening: Disposable | undefined;

  constructor(
    readonly keys: readonly GivenKey[],
    readonly columns: string[] | undefined,
    signal: AbortSignal | undefined,
    private readonly resolve: (rows: Answers) => void,
    private readonly reject: (error: PaimonScanError) => void,
  ) {
    this.rows = keys.map(() => undefined);
    this.unanswered = keys.length;
    this.listening = signal && onAbort(signal, (error) => this.fail(error));
  }

  answer(position: number, row: Row | undefined): void {
    this.rows[position] = row;
    this.unanswered--;
    this.endIfAnswered();
  }

  endIfAnswered(): void {
    if (this.unanswered === 0 && this.settle(false)) this.resolve(this.rows);
  }

  fail(error: unknown): void {
    if (this.settle(true)) this.reject(toPaimonScanError(error));
  }

  private settle(hasFailed: boolean): boolean {
    if (this.isSettled) return false;
    this.isSettled = true;
    this.listening?.[Symbol.dispose]();
    this.onSettled?.(hasFailed);
    return true;
  }
}
