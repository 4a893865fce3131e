import { badReply } from "./errors";

const MAX_JOBS = 6;

/** Runs jobs one after another, so that a server that asks for many gets only one's sockets and memory. */
export class Queue {
  /** Settles when no job is left. */
  declare idle: Promise<void> | undefined;
  declare private readonly jobs: (() => Promise<void>)[];

  constructor() {
    this.jobs = [];
  }

  /** Throws if too many wait. A job must not reject. */
  add(job: () => Promise<void>): void {
    if (this.jobs.length >= MAX_JOBS) throw badReply(`over ${MAX_JOBS} of its requests wait for an answer`);
    this.jobs.push(job);
    this.idle ??= Promise.resolve().then(() => this.drain());
  }

  private async drain(): Promise<void> {
    for (; this.jobs.length > 0; this.jobs.shift()) await this.jobs[0]();
    this.idle = undefined;
  }
}
