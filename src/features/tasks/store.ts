import { busy } from "../../errors";
import type { Server, Service } from "../../server";
import { elapsed } from "../../transport";
import { hasShare, requireShare } from "../shares";
import { hasRoomToWait, requireRoomToWait } from "../streams";
import type { Task } from "./task";

/** A task's own record. */
const TASK_BYTES = 512;

/** The tasks, oldest first. An outcome stays until its time is up, or until it was seen and its room is needed. */
export class TaskStore implements Service {
  declare private readonly server: Server;
  declare private tasks: Task[];
  /** What the outcomes hold together. */
  declare private keptBytes: number;

  constructor(server: Server) {
    this.server = server;
    this.tasks = [];
    this.keptBytes = 0;
  }

  /** Another caller's task looks the same as none. */
  find(id: string, caller: string | undefined): Task | undefined {
    return this.tasks.find((task) => task.id === id && task.caller === caller);
  }

  /** Throws if there is no room. No work starts while outcomes that nobody fetches leave little room for its own. */
  add(task: Task, callBytes: number): void {
    const { server } = this;
    const { maxTasks, maxTaskBytes } = server.limits;
    if (hasShare(server, task.caller)) this.requireShare(task.caller);
    while (this.tasks.length >= maxTasks || this.keptBytes > maxTaskBytes - (maxTaskBytes >> 3)) {
      if (!this.discardCollected())
        throw busy(`${this.tasks.length} tasks are running or uncollected (maxTasks, maxTaskBytes)`);
    }
    while (!hasRoomToWait(server, TASK_BYTES + callBytes) && this.discardCollected());
    requireRoomToWait(server, TASK_BYTES + callBytes);
    this.tasks.push(task);
    server.hold(TASK_BYTES);
    server.pollIn(task.ttlMs);
  }

  /** Counts this many bytes for a task's outcome, if they fit beside the outcomes that nobody has seen yet. */
  keep(task: Task, bytes: number): boolean {
    const { maxTaskBytes } = this.server.limits;
    const most = maxTaskBytes - (maxTaskBytes >> 2);
    if (hasShare(this.server, task.caller) && bytesOf(this.uncollected(task.caller)) + bytes > most) return false;
    while (this.keptBytes + bytes > maxTaskBytes) if (!this.discardCollected()) return false;
    task.keptBytes = bytes;
    this.keptBytes += bytes;
    this.server.hold(bytes);
    return true;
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
    while (this.discardCollected());
  }

  private requireShare(caller: string | undefined): void {
    const { maxTasks, maxTaskBytes } = this.server.limits;
    const [own, all] = [this.uncollected(caller), this.uncollected()];
    requireShare(own.length, maxTasks - all.length, "the tasks, running or uncollected (maxTasks)");
    requireShare(bytesOf(own), maxTaskBytes - bytesOf(all), "the uncollected results (maxTaskBytes)");
  }

  /** Of one caller, or of all. */
  private uncollected(caller?: string): Task[] {
    return this.tasks.filter((task) => !task.collected && (caller === undefined || task.caller === caller));
  }

  private discardCollected(): boolean {
    const seen = this.tasks.find((task) => task.collected);
    if (seen !== undefined) this.discard(seen);
    return seen !== undefined;
  }

  private discard(task: Task): void {
    task.abort();
    this.tasks = this.tasks.filter((other) => other !== task);
    this.keptBytes -= task.keptBytes;
    this.server.hold(-TASK_BYTES - task.keptBytes);
    task.forget();
  }
}

function bytesOf(tasks: readonly Task[]): number {
  return tasks.reduce((sum, { keptBytes }) => sum + keptBytes, 0);
}
