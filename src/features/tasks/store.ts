import { busy } from "../../errors";
import type { Server, Service } from "../../server";
import { elapsed } from "../../transport";
import type { Task } from "./task";

/** The tasks, oldest first. An outcome stays until its time is up, or until it was seen and its room is needed. */
export class TaskStore implements Service {
  declare private readonly server: Server;
  declare private tasks: Task[];

  constructor(server: Server) {
    this.server = server;
    this.tasks = [];
  }

  /** Another caller's task looks the same as none. */
  find(id: string, caller: string | undefined): Task | undefined {
    return this.tasks.find((task) => task.id === id && task.caller === caller);
  }

  /** Throws if there is no room for one more. */
  makeRoom(): void {
    const { maxTasks, maxTaskBytes } = this.server.limits;
    while (this.tasks.length >= maxTasks || this.tasks.reduce((sum, task) => sum + task.heldBytes, 0) > maxTaskBytes) {
      const seen = this.tasks.find((task) => task.collected);
      if (seen === undefined) throw busy(`${this.tasks.length} tasks are running or uncollected (maxTasks, maxTaskBytes)`);
      this.discard(seen);
    }
  }

  add(task: Task): void {
    this.tasks.push(task);
    this.server.pollIn(task.ttlMs);
  }

  poll(now: number): number {
    let next = Infinity;
    for (const task of this.tasks) {
      const left = task.ttlMs - elapsed(task.createdTicks, now);
      if (left > 0) next = Math.min(next, left);
      else this.discard(task);
    }
    return next;
  }

  shed(): void {
    for (const task of this.tasks) if (task.collected) this.discard(task);
  }

  private discard(task: Task): void {
    task.abort();
    task.gone = true;
    this.tasks = this.tasks.filter((other) => other !== task);
    this.server.hold(-task.heldBytes);
  }
}
