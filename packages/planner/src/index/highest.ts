export interface Scored<T> {
  item: T;
  score: number;
}

/** Keeps the items with the highest scores. A NaN is never among them. */
export class Highest<T> {
  private kept: Scored<T>[] = [];
  private floor = Number.NEGATIVE_INFINITY;

  constructor(private readonly count: number) {}

  add(item: T, score: number): void {
    if (score > this.floor && this.kept.push({ item, score }) >= 2 * this.count) this.entries();
  }

  /** In no order. */
  entries(): Scored<T>[] {
    const { kept, count } = this;
    if (kept.length <= count) return kept;
    const floor = new Float64Array(kept.map(({ score }) => score)).sort()[kept.length - count];
    const [above, tied] = [kept.filter(({ score }) => score > floor), kept.filter(({ score }) => score === floor)];
    [this.kept, this.floor] = [above.concat(tied.slice(0, count - above.length)), floor];
    return this.kept;
  }
}
