/** Work that takes longer no longer counts: its reply may be lost, and must not block all that come after it. */
const MAX_COUNTED_MILLIS = 1000;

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

  /** Returns the call that gives one of the places up. */
  occupy(count: number): () => void {
    let held = count;
    const free = (places: number): void => {
      held -= places;
      this.occupied -= places;
      if (held === 0) clearTimeout(timer);
      this.openSoon();
    };
    const timer = setTimeout(() => free(held), MAX_COUNTED_MILLIS);
    this.occupied += count;
    return () => free(Math.min(1, held));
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
