import { untilAborted } from "./abort.ts";

/** Lets a fixed number of tasks run at once, in order of arrival. */
export class Slots {
  private readonly waiting = new Set<() => void>();
  private taken = 0;

  constructor(private readonly limit: number) {}

  get idle(): boolean {
    return this.taken === 0;
  }

  /** Call `give` afterwards, unless this rejects. */
  take(signal: AbortSignal | undefined): Promise<void> | undefined {
    if (this.taken < this.limit) {
      this.taken++;
      return undefined;
    }
    let proceed: () => void;
    const turn = new Promise<void>((resolve) => {
      proceed = resolve;
      this.waiting.add(proceed);
    });
    // A slot that was handed over just before the abort is passed on.
    return untilAborted(turn, signal, () => this.waiting.delete(proceed) || this.give());
  }

  give(): void {
    for (const proceed of this.waiting) {
      this.waiting.delete(proceed);
      proceed();
      return;
    }
    this.taken--;
  }
}
