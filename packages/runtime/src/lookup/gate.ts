/** Work that shows no progress for this long no longer counts: its reply may be lost, and must not block all others. */
export const MAX_STILL_MILLIS = 2000;

export interface Places {
  noteProgress(): void;
  leave(): void;
}

/** Gathers items over a turn of the event loop, and lets them through in order while there is room. */
export class Gate<T> {
  private readonly waiting: T[] = [];
  private occupied = 0;
  private isDue = false;

  /** `open` is to `take` items, and `occupy` places for them. */
  constructor(
    private readonly places: number,
    private readonly open: () => void,
  ) {}

  get freePlaces(): number {
    return this.places - this.occupied;
  }

  add(item: T): void {
    this.waiting.push(item);
    this.openSoon();
  }

  /** The oldest. */
  take(count: number): T[] {
    return this.waiting.splice(0, count);
  }

  occupy(count: number): Places {
    let held = count;
    const leave = (): void => {
      this.occupied -= held;
      held = 0;
      clearTimeout(timer);
      this.openSoon();
    };
    const timer = setTimeout(leave, MAX_STILL_MILLIS);
    this.occupied += count;
    return { noteProgress: () => void timer.refresh(), leave };
  }

  private openSoon(): void {
    if (this.isDue || this.freePlaces === 0 || this.waiting.length === 0) return;
    this.isDue = true;
    setImmediate(() => {
      this.isDue = false;
      this.open();
      this.openSoon();
    });
  }
}
