import type { Content } from "../../content";
import type { Context } from "../../context";
import { deepFreeze } from "../../freeze";
import type { Span } from "../../json/cursor";
import type { Fields, Message } from "../../message";
import { compileSchema, type FromSchema } from "../../schema/index";
import { ask, unless } from "./ask";
import { readAnswer } from "./question";

export interface SamplingRequest {
  readonly messages: readonly {
    readonly role: "user" | "assistant";
    readonly content: Content | Fields | readonly (Content | Fields)[];
  }[];
  readonly maxTokens: number;
  readonly systemPrompt?: string;
  readonly temperature?: number;
  readonly stopSequences?: readonly string[];
  readonly modelPreferences?: Fields;
  readonly includeContext?: "none" | "thisServer" | "allServers";
  readonly metadata?: Fields;
  readonly tools?: readonly Fields[];
  readonly toolChoice?: { readonly mode?: "auto" | "required" | "none" };
}

const TEXT = deepFreeze({ type: "string" } as const);

const BLOCK = deepFreeze({
  type: "object",
  properties: { type: TEXT, text: TEXT, data: TEXT, mimeType: TEXT, id: TEXT, name: TEXT, input: { type: "object" } },
  required: ["type"],
} as const);

const RESULT = deepFreeze({
  type: "object",
  properties: {
    role: { enum: ["user", "assistant"] },
    content: { ...BLOCK, type: ["object", "array"], items: BLOCK },
    model: TEXT,
    stopReason: TEXT,
  },
  required: ["role", "content", "model"],
} as const);

const SCHEMA = compileSchema(RESULT, "sample");

export type SamplingBlock = FromSchema<typeof BLOCK>;

export interface Sample {
  readonly role: "user" | "assistant";
  readonly content: SamplingBlock | readonly SamplingBlock[];
  /** The text blocks of `content`, joined. */
  readonly text: string;
  readonly model: string;
  readonly stopReason?: string;
}

/**
 * Asks the client's model.
 *
 * @example const { text } = await sample(context, { messages: [{ role: "user", content }], maxTokens: 100 });
 */
export function sample(context: Context, request: SamplingRequest, name = "sample"): Promise<Sample> {
  const { tools, toolChoice, includeContext = "none" } = request;
  const missing =
    unless(context, "sampling") ??
    (tools || toolChoice ? unless(context, "sampling", "tools") : undefined) ??
    (includeContext !== "none" && context.protocolVersion >= "2025-11-25"
      ? unless(context, "sampling", "context")
      : undefined);
  return ask(context, { key: name, method: "sampling/createMessage", params: { ...request }, read }, missing);
}

function read(result: Span, from: Message): Sample {
  const answer = readAnswer(result, from, SCHEMA, "sampling") as Sample;
  const blocks: readonly SamplingBlock[] = Array.isArray(answer.content) ? answer.content : [answer.content];
  return { ...answer, text: blocks.map((block) => block.text ?? "").join("") };
}
