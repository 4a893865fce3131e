import { badReply } from "./errors";

const MAX_JOBS = 6;

/** Runs jobs one after another, so that a server that asks for many gets only one's sockets and memory. */
export class Queue {
  /** Settles when the jobs so far have ended. */
  declare idle: Promise<void> | undefined;
  declare private length: number;

  constructor() {
    this.length = 0;
  }

  /** Throws if too many wait. A job must not reject. */
  add(job: () => Promise<void>): void {
    if (this.length >= MAX_JOBS) throw badReply(`over ${MAX_JOBS} of its requests wait for an answer`);
    this.length++;
    this.idle = (this.idle ?? Promise.resolve()).then(job).then(() => {
      if (--this.length === 0) this.idle = undefined;
    });
  }
}
