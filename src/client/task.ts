// Follows a task of the 2026 tasks extension to its end.
import { BUSY, quote, TIMED_OUT } from "../errors";
import { MAX_ROUNDS } from "./budget";
import type { Call } from "./call";
import { badReply, cancelled, serverError, UNREACHABLE, type ClientError } from "./errors";
import { bytesOf, mapIn, textIn, type JsonMap } from "./json";
import { answerAll } from "./questions";
import { resultOf } from "./reply";
import { MODERN } from "../versions";

const TASK_MS = 3_600_000;
const MAX_ID_CHARS = 256;
const MAX_STATUS_CHARS = 256;
/** How many polls in a row may fail on the way. */
const MAX_MISSES = 3;
const POLL_MS = Object.freeze({ least: 20, usual: 1000, most: 60_000 });

class Follower {
  declare private readonly call: Call;
  declare private readonly taskId: string;
  declare private pollMs: number;
  declare private told: string | undefined;
  /** The keys that were answered, and that the server may list once more. */
  declare private answered: string[];
  declare private rounds: number;
  declare private over: boolean;

  constructor(call: Call, seed: JsonMap) {
    const taskId = textIn(seed, "taskId");
    if (taskId === undefined || taskId.length > MAX_ID_CHARS) throw badReply("its task has no usable id");
    this.call = call;
    this.taskId = taskId;
    this.answered = [];
    this.rounds = 0;
    this.pollMs = POLL_MS.usual;
    this.note(seed);
  }

  async follow(waitsFirst: boolean): Promise<JsonMap> {
    const { call } = this;
    if (call.options?.timeoutMs === undefined) call.allow(TASK_MS);
    call.onStop = () => this.cancel();
    try {
      for (let misses = 0; ; waitsFirst = true) {
        call.relax();
        if (waitsFirst) await call.sleep(this.pollMs);
        try {
          const result = await this.poll();
          if (result) return result;
          misses = 0;
        } catch (thrown) {
          const { code } = thrown as ClientError;
          const passing = code === UNREACHABLE || code === TIMED_OUT || code === BUSY;
          if (!passing || this.over || call.error || ++misses > MAX_MISSES) throw thrown;
        }
      }
    } finally {
      this.cancel();
    }
  }

  private cancel(): void {
    if (!this.over) this.call.budget.post("tasks/cancel", { taskId: this.taskId });
    this.over = true;
  }

  private async ask(method: string, inputResponses?: object): Promise<JsonMap> {
    const { call, taskId } = this;
    const draft = { version: MODERN, patienceMs: call.budget.limits.callMs };
    return resultOf(await call.budget.ask(call, method, { taskId, inputResponses }, draft), call);
  }

  /** The result, once there is one. */
  private async poll(): Promise<JsonMap | undefined> {
    const task = await this.ask("tasks/get");
    const status = this.note(task);
    if (status === "working") return undefined;
    if (status !== "input_required") return this.outcome(task, status);
    const requests: JsonMap = mapIn(task, "inputRequests") ?? new Map();
    task.clear();
    const listed = [...requests.keys()];
    for (const key of this.answered) requests.delete(key);
    if (requests.size === 0) return undefined;
    if (++this.rounds > MAX_ROUNDS) throw badReply(`it still asks for input after ${MAX_ROUNDS} rounds`);
    const answers = await answerAll(this.call, requests);
    requests.clear();
    await this.ask("tasks/update", answers);
    this.call.keptBytes -= sizeOf(this.answered) - sizeOf(listed);
    this.answered = listed;
  }

  private outcome(task: JsonMap, status: string): JsonMap {
    if (!["completed", "failed", "cancelled"].includes(status)) throw badReply(`a task cannot be ${quote(status)}`);
    this.over = true;
    if (status === "cancelled") throw cancelled("The server cancelled the task");
    if (status === "failed") throw serverError(mapIn(task, "error") ?? new Map());
    const result = mapIn(task, "result");
    if (result === undefined) throw badReply("the completed task has no result");
    return result;
  }

  /** Tells the app of a change, and returns the status. */
  private note(task: JsonMap): string {
    const { call, taskId } = this;
    const status = (textIn(task, "status") ?? "").slice(0, MAX_STATUS_CHARS);
    const statusMessage = textIn(task, "statusMessage")?.slice(0, MAX_STATUS_CHARS);
    const asked = task.get("pollIntervalMs");
    if (typeof asked === "number") this.pollMs = Math.min(Math.max(asked, POLL_MS.least), POLL_MS.most);
    const news = `${status} ${statusMessage}`;
    if (news !== this.told) call.budget.tell(() => call.options?.onTask?.({ taskId, status, statusMessage }));
    this.told = news;
    return status;
  }
}

function sizeOf(keys: readonly string[]): number {
  return keys.reduce((sum, key) => sum + bytesOf(key) + 32, 0);
}

export function followTask(call: Call, seed: JsonMap): Promise<JsonMap> {
  return new Follower(call, seed).follow(seed.get("status") === "working");
}
