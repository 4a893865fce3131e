import type { Entry, Kind } from "./catalog";
import type { Context } from "./context";
import { checkDefinition, COMMON_FIELDS, type Described, type Timed } from "./definition";
import { invalidParams, quote } from "./errors";
import { deepFreeze } from "./freeze";
import { toJson } from "./json/writer";
import { listResult } from "./list";
import { fieldNames, isFields, type Fields } from "./message";
import { targetName } from "./negotiation";
import { checkParamHeaders } from "./param-headers";
import type { Request, Result } from "./request";
import { compileSchema, readValue, type FromSchema, type JsonSchema, type Schema } from "./schema/index";
import { toolError, toolResult, type ToolOutput } from "./tool-result";

/** Hints for the client on what a tool does. */
export interface ToolAnnotations {
  readonly title?: string;
  readonly readOnlyHint?: boolean;
  readonly destructiveHint?: boolean;
  readonly idempotentHint?: boolean;
  readonly openWorldHint?: boolean;
}

export type NoArguments = { readonly type: "object"; readonly properties: Record<never, never> };

export interface ToolDefinition<Input extends JsonSchema, Output extends JsonSchema | undefined>
  extends Described, Timed {
  /** The arguments, which are checked before `run` sees them. Leave it out if there are none. */
  readonly inputSchema?: Input;
  /** What `run` returns, which is checked before it is sent. */
  readonly outputSchema?: Output;
  readonly annotations?: ToolAnnotations;
  /** Returns a string, a structured value or a full result. What it throws becomes a tool error. */
  run(args: FromSchema<Input>, context: Context): ToolOutput<NoInfer<Output>> | Promise<ToolOutput<NoInfer<Output>>>;
}

export interface Tool extends Entry {
  readonly input: Schema;
  readonly output: Schema | undefined;
  readonly hasHeaders: boolean;
  readonly description: string | undefined;
  readonly annotations: ToolAnnotations | undefined;
  /** The names to keep when parsing a call. */
  readonly names: readonly string[];
  readonly run: (args: never, context: Context) => unknown;
}

export const TOOLS: Kind = deepFreeze({
  list: "tools",
  capability: "tools",
  extension: {
    capabilities: { tools: {} },
    methods: [
      { name: "tools/list", handle: listTools },
      { name: "tools/call", handle: callTool },
    ],
  },
});

const NO_ARGUMENTS: NoArguments = deepFreeze({ type: "object", properties: {} });
const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

/**
 * Declares a tool. The types of its arguments follow from `inputSchema`.
 *
 * @example
 * const setFan = tool({
 *   name: "set_fan",
 *   description: "Set the fan speed",
 *   inputSchema: { type: "object", properties: { percent: { type: "integer" } }, required: ["percent"] },
 *   run: ({ percent }) => `fan at ${percent}%`,
 * });
 */
export function tool<
  const Input extends JsonSchema = NoArguments,
  const Output extends JsonSchema | undefined = undefined,
>(definition: ToolDefinition<Input, Output>): Tool {
  return toolOf(definition as ToolDefinition<JsonSchema, JsonSchema | undefined>, compileSchema);
}

/** As `tool`. `compile` is asked for the input schema, and then for any output schema. */
export function toolOf(
  definition: ToolDefinition<JsonSchema, JsonSchema | undefined>,
  compile: typeof compileSchema,
): Tool {
  const { run, timeoutMs, name, title, description, inputSchema = NO_ARGUMENTS, ...rest } = definition;
  const owner = `tool "${name}"`;
  const optional = [...COMMON_FIELDS, "inputSchema", "outputSchema", "annotations"];
  checkDefinition(owner, definition, { name: "string", run: "function" }, optional);
  if (name.length > 128 || [...name].some((character) => !NAME_CHARACTERS.includes(character))) {
    throw new Error(`${owner}: a name is at most 128 ASCII letters, digits, "_", "-" and "."`);
  }
  if ((inputSchema as Fields | null)?.type !== "object") throw new Error(`${owner}: inputSchema needs type: "object"`);
  const input = compile(inputSchema, `${owner}: inputSchema`);
  const outputSchema = rest.outputSchema;
  const output = outputSchema === undefined ? undefined : compile(outputSchema, `${owner}: outputSchema`);
  // `_meta` comes first, where `withListedMeta` finds it.
  const listed = { _meta: rest._meta, name, title, description, inputSchema, ...rest };
  // Before 2026 only an object can be structured output.
  const objectOutput = outputSchema === undefined || (outputSchema as Fields).type === "object";
  deepFreeze(definition);
  return Object.freeze({
    key: name,
    input,
    output,
    hasHeaders: input.headers.length > 0,
    names: fieldNames("arguments", ...input.names),
    run,
    kind: TOOLS,
    timeoutMs,
    description,
    annotations: rest.annotations,
    listing: toJson(listed),
    legacyListing: objectOutput ? undefined : toJson({ ...listed, outputSchema: undefined }),
  });
}

/** A tool's listing with one more member in its `_meta`. `member` is JSON. */
export function withListedMeta(listing: string, member: string): string {
  const start = '{"_meta":{';
  if (!listing.startsWith(start)) return `${start}${member}},${listing.slice(1)}`;
  return `${start}${member}${listing[start.length] === "}" ? "" : ","}${listing.slice(start.length)}`;
}

function listTools(request: Request): Result {
  return listResult(request, "tools");
}

function callTool(request: Request): Result | undefined {
  const name = request.params?.name as string;
  if (name === undefined || name !== request.channel.mirror?.name) targetName(request, "name", name);
  const tool = request.server.catalog.find("tools", name, request) as Tool | undefined;
  if (!tool) throw invalidParams(`unknown tool ${quote((request.named = name))}`);
  const input = tool.input;
  let args: unknown = input.exact
    ? (request.read("params", "arguments") ?? new Map())
    : (request.fields(tool.names).arguments ?? {});
  if (tool.hasHeaders) checkParamHeaders(request, input.headers, args);
  request.begin(tool);
  let checked = false;
  let value: unknown;
  try {
    args = readValue(input, args);
    checked = true;
    value = tool.run(args as never, request);
  } catch (thrown) {
    if (checked) return toolError(request, thrown);
    request.rejected = true;
    if (!isFields(args)) throw invalidParams('"arguments" must be an object');
    return toolError(request, thrown, "Invalid arguments: ");
  }
  if (typeof value === "string" || typeof (value as Promise<unknown>)?.then !== "function")
    return toolResult(request, value);
  request.server.pendingCalls().track(request, Promise.resolve(value), toolResult, toolError);
}
