import type { Channel } from "../../channel";
import type { Context } from "../../context";
import { invalidParams, missingCapability, quote } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { CALL_BYTES } from "../../limits";
import { fieldNames, isFields, type Fields } from "../../message";
import { targetName } from "../../negotiation";
import { handled, Request } from "../../request";
import { CAPABILITIES_KEY } from "../../versions";
import { requireRoomToWait, Streams } from "../streams";
import { TaskStore } from "./store";
import { Task, TASK_CHANGED } from "./task";

export interface TaskOptions {
  /** Refuses a client without the extension. By default its call simply goes on, and it waits for the result. */
  readonly required?: boolean;
  /** How long the work may take. The default is the tool's `timeoutMs`, or else an hour. */
  readonly timeoutMs?: number;
  /** How often the client should ask. The default is a second. */
  readonly pollIntervalMs?: number;
  /** How long past `timeoutMs` the outcome can still be fetched. The default is ten minutes. */
  readonly keepMs?: number;
}

const ID = "io.modelcontextprotocol/tasks";
const NAMES = fieldNames("taskId", "inputResponses", "extensions", ID);
const HOUR_MS = 3_600_000;
const KEEP_MS = 600_000;
/** Two of these must fit into a difference of tick counts. */
const MAX_MS = (1 << 30) - 1;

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
  if (!server.app.extensions.includes(tasks))
    throw new Error("startTask() needs `extensions: [tasks]` in defineServer");
  if (call.method !== "tools/call") throw new Error("only a tool can start a task");
  if (call.channel instanceof Task) return true;
  if (call.ended) throw new Error("The call has ended");
  // Returned calls, so that XS reuses this frame.
  const settings = settingsOf(call, options);
  if (hasTasks(call)) return becomeTask(call, settings);
  return goOnAsCall(call, settings);
}

function settingsOf(call: Request, options: TaskOptions): Required<TaskOptions> {
  const {
    required = false,
    timeoutMs = call.target!.timeoutMs ?? HOUR_MS,
    pollIntervalMs = 1000,
    keepMs = KEEP_MS,
  } = options;
  for (const ms of [timeoutMs, pollIntervalMs, keepMs]) {
    if (!(ms > 0 && ms <= MAX_MS))
      throw new RangeError(`startTask: timeoutMs, pollIntervalMs and keepMs are from 1 to ${MAX_MS}`);
  }
  return { required, timeoutMs, pollIntervalMs, keepMs };
}

function goOnAsCall(call: Request, settings: Required<TaskOptions>): false {
  if (settings.required) requireTasks(call);
  requireRoomToWait(call.server, uncountedBytes(call));
  call.server.service(Streams).holdCall(call);
  call.allow(settings.timeoutMs);
  return false;
}

function becomeTask(call: Request, { timeoutMs, keepMs, pollIntervalMs }: Required<TaskOptions>): true {
  const task = new Task(call, Math.ceil(timeoutMs + keepMs), Math.ceil(pollIntervalMs));
  call.server.service(TaskStore).add(task, uncountedBytes(call));
  const { channel } = call;
  call.channel = task;
  call.allow(timeoutMs);
  // From a job of its own, since replying takes more of the stack than a handler may have left.
  Promise.resolve().then(() => replyWithTask(call, channel, task));
  return true;
}

/** What will be counted for a call once its handler first returns. */
function uncountedBytes(call: Request): number {
  return call.heldBytes ? 0 : CALL_BYTES + (call.end - call.start) + call.weight;
}

/** The call's own reply now goes to the task, so another request takes its place on the channel. */
function replyWithTask(call: Request, channel: Channel, task: Task): void {
  const { id, method, protocolVersion } = call;
  const exchange = Object.assign(new Request(channel, new ArrayBuffer(0), 0, 0), {
    id,
    method,
    protocolVersion,
    standsFor: call,
  });
  exchange.reply({ resultType: "task", ...task.seed() });
}

function hasTasks(request: Request): boolean {
  return request.clientDeclares("extensions", ID);
}

function requireTasks(request: Request): void {
  if (hasTasks(request)) return;
  if (request.protocolVersion < "2026")
    throw new Error("This tool needs a client with the tasks extension of MCP 2026");
  throw missingCapability({ extensions: { [ID]: {} } });
}

/** The `_meta` of a 2026 request, which negotiation has checked. */
type Declaration = Record<string, { extensions?: Fields }>;

function taskOf(request: Request): Task {
  const { taskId, _meta } = request.fields(NAMES);
  const id = (request.named = targetName(request, "taskId", taskId));
  // What has been parsed already clears a client that has the extension.
  if ((_meta as Declaration)[CAPABILITIES_KEY].extensions?.[ID] === undefined) requireTasks(request);
  const task = request.server.started(TaskStore)?.find(id, request.caller);
  if (task === undefined) throw invalidParams(`there is no task ${quote(id)}. It may have expired.`);
  return task;
}

function getTask(request: Request): Fields {
  return taskOf(request).report();
}

function updateTask(request: Request): Fields {
  const task = taskOf(request);
  if (!isFields(request.params!.inputResponses)) throw invalidParams('"inputResponses" must be an object');
  const responses = request.find(["params", "inputResponses"]);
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
  const own = ids.flatMap((id) => request.server.started(TaskStore)?.find(id, request.caller) ?? []);
  // A task may have ended before its client began to listen. The job runs once the stream is open.
  handled(Promise.resolve().then(() => own.forEach((task) => task.announce())));
  return own.map(({ id }) => id);
}
