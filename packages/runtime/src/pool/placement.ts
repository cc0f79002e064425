interface WorkerLoad {
  readonly id: number;
  /** How many tasks it has. */
  readonly currentUsage: number;
}

/** A task on its way to a worker. */
export interface Seat {
  readonly isShort: boolean;
  worker?: number | undefined;
}

/** Chooses each task's worker. Short tasks go first wherever they run, so each kind is spread by itself. */
export class Placement {
  private readonly shortTasks = new Map<number, number>();

  constructor(private readonly poolSize: number) {}

  /** `null` asks for another worker. */
  choose<W extends WorkerLoad>(seat: Seat, workers: readonly W[]): W | null {
    this.leave(seat);
    if (workers.length < this.poolSize && workers.every(({ currentUsage }) => currentUsage > 0)) return null;
    const rivals = ({ id, currentUsage }: W): number => {
      const short = this.shortTasks.get(id) ?? 0;
      return seat.isShort ? short : currentUsage - short;
    };
    // Long tasks hardly delay a short one. Among busy workers it keeps to the first, whose footers and code are warm.
    const load = ({ currentUsage }: W): number => (seat.isShort ? Math.min(1, currentUsage) : currentUsage);
    const worker = workers.reduce((best, next) =>
      (rivals(next) - rivals(best) || load(next) - load(best)) < 0 ? next : best,
    );
    seat.worker = worker.id;
    if (seat.isShort) this.shortTasks.set(worker.id, (this.shortTasks.get(worker.id) ?? 0) + 1);
    return worker;
  }

  leave(seat: Seat): void {
    const { isShort, worker } = seat;
    seat.worker = undefined;
    if (!isShort || worker === undefined) return;
    const left = (this.shortTasks.get(worker) as number) - 1;
    if (left > 0) this.shortTasks.set(worker, left);
    else this.shortTasks.delete(worker);
  }
}
