import { Admission, type Grant, type Job } from "./admission.ts";

export interface Applicant extends Job {
  start(grant: Grant): void;
  suspend(keepsFirst: boolean): void;
}

export interface Clock {
  now(): number;
  /** Replaces the alarm, or with no time turns it off. */
  setAlarm(at: number | undefined, ring: () => void): void;
}

function systemClock(): Clock {
  let timer: NodeJS.Timeout | undefined;
  return {
    now: () => performance.now(),
    setAlarm(at, ring): void {
      clearTimeout(timer);
      timer = at === undefined ? undefined : setTimeout(ring, Math.max(1, at - performance.now())).unref();
    },
  };
}

/** Runs the admission machine: it takes a change, and carries out all that follows from it. */
export class AdmissionQueue extends Admission<Applicant> {
  private isSettling = false;

  constructor(
    limitBytes: number,
    private readonly clock = systemClock(),
  ) {
    super(limitBytes, clock.now);
  }

  /** To be called after any change. An applicant that is told to start may ask again at once. */
  settle(): void {
    if (this.isSettling) return;
    this.isSettling = true;
    try {
      for (let command = this.next(); command; command = this.next()) {
        if (command.kind === "Start") command.job.start(command.grant);
        else command.job.suspend(command.keepsFirst);
      }
    } finally {
      this.isSettling = false;
    }
    this.clock.setAlarm(this.wakeAt, () => this.settle());
  }

  /** Runs a short job of one task, when its turn has come. */
  async run<T>(store: string, bytes: number, work: () => Promise<T>): Promise<T> {
    let job!: Applicant;
    const grant = await new Promise<Grant>((start) => {
      job = { isShort: true, store, start, suspend() {} };
      this.ask(job, bytes);
      this.settle();
    });
    try {
      return await work();
    } finally {
      this.release(job, grant);
      this.close(job);
      this.settle();
    }
  }
}
