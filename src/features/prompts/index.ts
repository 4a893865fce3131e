import type { Kind } from "../../catalog";
import { contentFor, isContent, type Content, type Text } from "../../content";
import type { Context } from "../../context";
import { checkDefinition, COMMON_FIELDS, type Described, type Timed } from "../../definition";
import { invalidParams, quote } from "../../errors";
import { deepFreeze } from "../../freeze";
import { isStream } from "../../json/strings";
import { toJson } from "../../json/writer";
import { listResult } from "../../list";
import { fieldNames, type Fields } from "../../message";
import { targetName } from "../../negotiation";
import { resultOf, type Request, type Result } from "../../request";
import { completable, pickStrings, type Completable, type Completer } from "../completion";

export interface PromptArgument {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly required?: boolean;
}

export interface PromptMessage {
  readonly role: "user" | "assistant";
  readonly content: Content;
}

interface PromptResult {
  readonly description?: string;
  readonly messages: readonly PromptMessage[];
  readonly _meta?: Fields;
}

/** A text is one message from the user. */
export type PromptOutput = Text | readonly PromptMessage[] | PromptResult;

type ValuesOf<Argument extends PromptArgument> = {
  [A in Argument as A extends { required: true } ? A["name"] : never]: string;
} & { [A in Argument as A extends { required: true } ? never : A["name"]]?: string };

export interface PromptDefinition<Arguments extends readonly PromptArgument[]> extends Described, Timed {
  readonly arguments?: Arguments;
  readonly complete?: { readonly [Name in Arguments[number]["name"]]?: Completer<Arguments[number]["name"]> };
  get(args: ValuesOf<Arguments[number]>, context: Context): PromptOutput | Promise<PromptOutput>;
}

export interface Prompt extends Completable {
  readonly required: readonly string[];
  readonly names: readonly string[];
  readonly get: (args: never, context: Context) => PromptOutput | Promise<PromptOutput>;
}

export const PROMPTS: Kind = deepFreeze({
  list: "prompts",
  capability: "prompts",
  extension: {
    capabilities: { prompts: {} },
    methods: [
      { name: "prompts/list", handle: listPrompts },
      { name: "prompts/get", handle: getPrompt },
    ],
  },
});

/**
 * Declares a prompt: a message that the user can pick and fill in.
 *
 * @example
 * const checkUp = prompt({
 *   name: "check_up",
 *   arguments: [{ name: "zone", required: true }],
 *   complete: { zone: ["north", "south"] },
 *   get: ({ zone }) => `Read the sensors of the ${zone} zone and say what it needs.`,
 * });
 */
export function prompt<const Arguments extends readonly PromptArgument[] = []>(
  definition: PromptDefinition<Arguments>,
): Prompt {
  const { get, complete, timeoutMs, ...listed } = definition;
  const owner = `prompt "${listed.name}"`;
  checkDefinition(owner, definition, { name: "string", get: "function" }, [...COMMON_FIELDS, "arguments", "complete"]);
  const declared: readonly PromptArgument[] = listed.arguments ?? [];
  for (const argument of declared) {
    checkDefinition(`${owner}: an argument`, argument, { name: "string" }, ["title", "description", "required"]);
  }
  const argumentNames = declared.map(({ name }) => name);
  if (new Set(argumentNames).size < declared.length) throw new Error(`${owner}: two arguments have the same name`);
  deepFreeze(definition);
  return deepFreeze({
    ...completable(owner, argumentNames, complete),
    kind: PROMPTS,
    key: listed.name,
    listing: toJson(listed),
    required: declared.filter(({ required }) => required).map(({ name }) => name),
    names: fieldNames("arguments", ...argumentNames),
    get,
    timeoutMs,
  });
}

function listPrompts(request: Request): Result {
  return listResult(request, "prompts");
}

function getPrompt(request: Request): Result | undefined {
  const name = (request.named = targetName(request, "name", request.params?.name));
  const prompt = request.server.catalog.find("prompts", name, request) as Prompt | undefined;
  if (prompt === undefined) throw invalidParams(`unknown prompt ${quote(name)}`);
  const args = pickStrings(request.fields(prompt.names).arguments, prompt.argumentNames);
  for (const needed of prompt.required) {
    if (!Object.hasOwn(args, needed)) throw invalidParams(`argument "${needed}" is required`);
  }
  request.begin(prompt);
  return resultOf(request, prompt.get(args as never, request), (output) => toResult(request.protocolVersion, output));
}

function toResult(version: string, output: PromptOutput): Fields {
  if (typeof output === "string" || isStream(output)) {
    return { messages: [{ role: "user", content: { type: "text", text: output } }] };
  }
  const result = (Array.isArray(output) ? { messages: output } : output) as PromptResult | undefined;
  if (!Array.isArray(result?.messages) || !result.messages.every(isMessage)) {
    throw new TypeError("a prompt must return a text, or messages with a role and a content block each");
  }
  return {
    ...result,
    messages: result.messages.map(({ role, content }) => ({ role, content: contentFor(version, content) })),
  };
}

function isMessage(message: PromptMessage | undefined): boolean {
  return (message?.role === "user" || message?.role === "assistant") && isContent(message.content);
}
