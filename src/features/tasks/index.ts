import type { Context } from "../../context";
import { invalidParams, missingCapability, quote } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { JsonCursor, OPEN_OBJECT } from "../../json/cursor";
import { locate } from "../../json/locate";
import { fieldNames, type Fields } from "../../message";
import { targetName } from "../../negotiation";
import type { Request } from "../../request";
import { TaskStore } from "./store";
import { Task, TASK_CHANGED } from "./task";

export interface TaskOptions {
  /** Refuses a client without the extension. By default its call simply goes on, and it waits for the result. */
  readonly required?: boolean;
  /** How long the work may take. The default is the tool's `timeoutMs`, or else an hour. */
  readonly timeoutMs?: number;
  /** How often the client should ask. The default is a second. */
  readonly pollIntervalMs?: number;
}

const ID = "io.modelcontextprotocol/tasks";
const NAMES = fieldNames("taskId");
const HOUR_MS = 3_600_000;
/** How long after the latest possible end an outcome can still be fetched. */
const KEEP_MS = 600_000;

/**
 * The tasks extension, for `startTask`.
 *
 * @example defineServer({ name, version, tools, extensions: [tasks] });
 */
export const tasks: Extension = deepFreeze({
  id: ID,
  era: "modern",
  methods: [
    { name: "tasks/get", era: "modern", handle: getTask },
    { name: "tasks/update", era: "modern", handle: updateTask },
    { name: "tasks/cancel", era: "modern", handle: cancelTask },
  ],
  subscription: { field: "taskIds", method: TASK_CHANGED, accept: ownTasks },
});

/**
 * Turns a tool's call into a task: the client gets a task id now, and asks for the result later. The handler goes on
 * with the same context. Returns false, and changes nothing, for a client that has no tasks.
 *
 * @example
 * async run({ minutes }, context) {
 *   startTask(context);
 *   await context.sleep(minutes * 60_000);
 *   return "watered";
 * }
 */
export function startTask(context: Context, options: TaskOptions = {}): boolean {
  const call = context as Request;
  const { server } = call;
  if (!server.app.extensions.includes(tasks)) throw new Error("startTask() needs `extensions: [tasks]` in defineServer");
  if (call.method !== "tools/call") throw new Error("only a tool can start a task");
  if (call.channel instanceof Task) return true;
  if (call.ended) throw new Error("The call has ended");
  const { required, timeoutMs = call.target!.timeoutMs ?? HOUR_MS, pollIntervalMs = 1000 } = options;
  if (!hasTasks(call)) {
    if (required) requireTasks(call);
    call.allow(timeoutMs);
    return false;
  }
  const store = server.service(TaskStore);
  store.makeRoom();
  const task = new Task(call, Math.ceil(timeoutMs) + KEEP_MS, Math.ceil(pollIntervalMs));
  store.add(task);
  call.reply({ resultType: "task", ...task.report() });
  call.ended = false;
  call.channel = task;
  call.allow(timeoutMs);
  return true;
}

function hasTasks(request: Request): boolean {
  return request.clientDeclares("extensions", ID);
}

function requireTasks(request: Request): void {
  if (hasTasks(request)) return;
  if (request.protocolVersion < "2026") throw new Error("This tool needs a client with the tasks extension of MCP 2026");
  throw missingCapability({ extensions: { [ID]: {} } });
}

function taskOf(request: Request): Task {
  const id = targetName(request, "taskId", request.fields(NAMES).taskId);
  requireTasks(request);
  const task = request.server.started(TaskStore)?.find(id, request.channel.caller);
  if (task === undefined) throw invalidParams(`there is no task ${quote(id)}. It may have expired.`);
  return task;
}

function getTask(request: Request): Fields {
  return taskOf(request).report();
}

function updateTask(request: Request): Fields {
  const task = taskOf(request);
  const responses = locate(request, ["params", "inputResponses"]);
  if (!responses || new JsonCursor(responses).next() !== OPEN_OBJECT) throw invalidParams('"inputResponses" must be an object');
  request.forgetFields();
  task.answer(responses, request);
  return {};
}

function cancelTask(request: Request): Fields {
  const task = taskOf(request);
  task.abort();
  // A client that cancels need not ask again.
  task.collected = true;
  return {};
}

function ownTasks(request: Request, ids: readonly string[]): readonly string[] {
  requireTasks(request);
  return ids.filter((id) => request.server.started(TaskStore)?.find(id, request.channel.caller));
}
