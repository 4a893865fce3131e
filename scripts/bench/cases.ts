// The rows of the table of methods: each method, and the kinds of input that a call can have.
import { CAPABILITIES_KEY } from "../../src/versions";
import type { Step } from "./instructions";
import { ALPHABETS, type Call, echo, echoOf, LEGACY, MODERN, request, type Result, textOf, toolCall } from "./workload";

export const MANY_TOOLS = 200;

export interface Case {
  /** For `--case`. */
  name: string;
  title: string;
  step: Step;
  /** Set if it is served by the app with `MANY_TOOLS`. */
  many?: true;
  /** Set if it is no small call. Fewer are measured, and it has no goal. */
  large?: true;
  /** Set if it is only about HTTP's headers. */
  httpOnly?: true;
  /** Set if a gateway does not pass it on to a device. */
  direct?: true;
}

type Found = NonNullable<Call["found"]>;

function each(name: string, title: string, make: (id: number) => Call, more?: Partial<Case>): Case {
  return { name, title, step: (call, id) => call(make(id)), ...more };
}

function ask(method: string, params: Record<string, unknown>, expected: unknown, found: Found, version?: string) {
  return (id: number): Call => ({ ...request(id, method, params, `${expected}`, version), found });
}

function list(name: string, method: string, member: keyof Result, count: number): Case {
  const length: Found = (result) => (result[member] as unknown[]).length;
  return each(name, `\`${method}\` of ${count}`, ask(method, {}, count, length));
}

function acknowledged(name: string, method: string, params: Record<string, unknown> = {}): Case {
  return each(name, `\`${method}\``, ask(method, params, "{}", JSON.stringify, LEGACY), { direct: true });
}

const add = (id: number): Call => toolCall(id, "add", { a: id, b: id % 97 }, `{"sum":${id + (id % 97)}}`);

function nested(id: number): Call {
  const slots = [6, 18].map((hour) => ({ hour, litres: id / 4 }));
  return toolCall(id, "schedule", { zone: "beds", slots }, `beds: ${id / 4}`);
}

const textRead: Found = ({ contents }) => contents![0].text;
const readTemplate = (id: number): Call =>
  ask("resources/read", { uri: `log://${id}/summary` }, `{"day":"${id}","litres":12}`, textRead)(id);

const getPrompt = ask(
  "prompts/get",
  { name: "advise", arguments: { plant: "basil" } },
  "How do I water basil?",
  ({ messages }) => messages![0].content.text,
);

const complete = ask(
  "completion/complete",
  { ref: { type: "ref/prompt", name: "advise" }, argument: { name: "plant", value: "b" } },
  "basil,bean",
  ({ completion }) => completion!.values,
);

const initialize = ask(
  "initialize",
  { protocolVersion: LEGACY, capabilities: { roots: {} }, clientInfo: { name: "bench", version: "1.0.0" } },
  LEGACY,
  ({ protocolVersion }) => protocolVersion,
  LEGACY,
);

const WITH_TASKS = { _meta: { [CAPABILITIES_KEY]: { extensions: { "io.modelcontextprotocol/tasks": {} } } } };
const startTask = ask("tools/call", { name: "flush", ...WITH_TASKS }, "string", ({ taskId }) => typeof taskId);

/** By server. */
const lastTasks = new WeakMap<object, string | undefined>();

/** A request about the task that ended last. */
function ofTask(name: string, method: string, params: object, expected: string, found: Found): Case {
  const step: Step = async (call, id) => {
    if (!lastTasks.has(call)) await wholeTask(call, -id);
    await call(ask(method, { taskId: lastTasks.get(call), ...params, ...WITH_TASKS }, expected, found)(id));
  };
  return { name, title: `\`${method}\``, step, direct: true };
}

const taskText: Found = ({ result }) => result?.content?.[0].text;
const resultType: Found = (result) => (result as { resultType?: string }).resultType;

const wholeTask: Step = async (call, id) => {
  const { taskId } = await call(startTask(-id));
  lastTasks.set(call, taskId);
  await call(ask("tasks/get", { taskId, ...WITH_TASKS }, "flushed", taskText)(id));
};

const listAll: Step = async (call, id) => {
  let count = 0;
  let cursor: string | undefined;
  do {
    const page = await call(ask("tools/list", { cursor }, true, ({ tools }) => tools!.length > 0)(id * 100 + count));
    count += page.tools!.length;
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  if (count !== MANY_TOOLS) throw new Error(`the list has ${count} of ${MANY_TOOLS} tools`);
};

function lastTool(id: number): Call {
  const { expected } = echo(id);
  return toolCall(id, `tool${MANY_TOOLS - 2}`, { [`text${MANY_TOOLS - 2}`]: expected }, expected);
}

export function echoOfSize(bytes: number, alphabet?: string): (id: number) => Call {
  return (id) => echoOf(id, textOf(id, bytes, alphabet));
}

/** In this order on one server. `initialize` comes late, since its session would change the requests after it. */
export const cases: Case[] = [
  each("echo", "`tools/call`: `echo`, 20 bytes", echoOfSize(20)),
  each("non-ascii", "… not ASCII", echoOfSize(20, ALPHABETS["Not ASCII"])),
  each("reordered", "… headers in another order", (id) => ({ ...echo(id), reordered: true }), { httpOnly: true }),
  each("long", "… 7 KB", echoOfSize(7 * 1024), { large: true }),
  each("many", `… the last of ${MANY_TOOLS} tools`, lastTool, { many: true }),
  each("add", "… structured output", add),
  each("alternating", "… two tools in turn", (id) => (id % 2 ? echo : add)(id)),
  each("nested", "… objects in an array", nested),
  each("async", "… an async handler", (id) => toolCall(id, "sleep", { ms: 0 }, "slept 0 ms")),
  list("tools", "tools/list", "tools", 6),
  { name: "list-many", title: `… of ${MANY_TOOLS}, all pages`, step: listAll, many: true, large: true },
  list("resources", "resources/list", "resources", 1),
  list("templates", "resources/templates/list", "resourceTemplates", 1),
  each("read", "`resources/read`", ask("resources/read", { uri: "sensor://air" }, "21.5 C", textRead)),
  each("template", "… by a template, as JSON", readTemplate),
  list("prompts", "prompts/list", "prompts", 1),
  each("prompt", "`prompts/get`", getPrompt),
  each("complete", "`completion/complete`", complete),
  each(
    "discover",
    "`server/discover`",
    ask("server/discover", {}, true, ({ supportedVersions }) => supportedVersions!.includes(MODERN)),
  ),
  { name: "task", title: "A task: its call and one `tasks/get`", step: wholeTask, direct: true, large: true },
  ofTask("task-get", "tasks/get", {}, "flushed", taskText),
  ofTask("task-update", "tasks/update", { inputResponses: {} }, "complete", resultType),
  ofTask("task-cancel", "tasks/cancel", {}, "complete", resultType),
  each("initialize", "2025: `initialize`", initialize, { direct: true }),
  each("legacy", "`tools/call`", (id) => echoOf(id, textOf(id, 20), LEGACY), { direct: true }),
  acknowledged("ping", "ping"),
  acknowledged("level", "logging/setLevel", { level: "error" }),
  acknowledged("subscribe", "resources/subscribe", { uri: "sensor://air" }),
  acknowledged("unsubscribe", "resources/unsubscribe", { uri: "sensor://air" }),
];
