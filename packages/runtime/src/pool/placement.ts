interface WorkerLoad {
  readonly id: number;
  /** How many tasks it has. */
  readonly currentUsage: number;
}

/** A task on its way to a worker. */
export interface Seat {
  readonly isShort: boolean;
  worker?: number | undefined;
  /** It goes on working after the pool has stopped counting it. */
  isDetached?: boolean;
}

/** Chooses each task's worker. Short tasks go first wherever they run, so each kind is spread by itself. */
export class Placement {
  private readonly shortTasks = new Map<number, number>();
  private readonly detachedTasks = new Map<number, number>();

  constructor(private readonly poolSize: number) {}

  /** `null` asks for another worker. */
  choose<W extends WorkerLoad>(seat: Seat, workers: readonly W[]): W | null {
    this.leave(seat);
    const usage = ({ id, currentUsage }: W): number => currentUsage + (this.detachedTasks.get(id) ?? 0);
    if (workers.length < this.poolSize && workers.every((worker) => usage(worker) > 0)) return null;
    const rivals = (worker: W): number => {
      const short = this.shortTasks.get(worker.id) ?? 0;
      return seat.isShort ? short : usage(worker) - short;
    };
    // Long tasks hardly delay a short one. Among busy workers it keeps to the first, whose footers and code are warm.
    const load = (worker: W): number => (seat.isShort ? Math.min(1, usage(worker)) : usage(worker));
    const worker = workers.reduce((best, next) =>
      (rivals(next) - rivals(best) || load(next) - load(best)) < 0 ? next : best,
    );
    seat.worker = worker.id;
    if (seat.isShort) add(this.shortTasks, worker.id, 1);
    return worker;
  }

  /** Keeps counting a task that has left the pool, until it leaves here too. */
  detach(seat: Seat): void {
    if (seat.worker === undefined) return;
    seat.isDetached = true;
    add(this.detachedTasks, seat.worker, 1);
  }

  leave(seat: Seat): void {
    const { isShort, isDetached, worker } = seat;
    seat.worker = undefined;
    if (worker === undefined) return;
    if (isShort) add(this.shortTasks, worker, -1);
    if (isDetached) add(this.detachedTasks, worker, -1);
  }
}

function add(counts: Map<number, number>, worker: number, change: number): void {
  const count = (counts.get(worker) ?? 0) + change;
  if (count > 0) counts.set(worker, count);
  else counts.delete(worker);
}
