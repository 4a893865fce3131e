// From what a tool's handler returns to the result that is sent.
import { contentFor, isContent, type Content, type Text } from "./content";
import { encodeText } from "./engine";
import { describe, RpcError } from "./errors";
import { isBytes, isStream } from "./json/strings";
import { JsonText, shortJson } from "./json/writer";
import { isFields, type Fields } from "./message";
import type { Request, Result } from "./request";
import { checkValue, type JsonSchema, type ToSchema } from "./schema/index";
import type { Tool } from "./tool";
import { MODERN } from "./versions";

/** A full result, for content other than one text. */
export interface ToolResult<Structured = unknown> {
  readonly content?: readonly Content[];
  readonly structuredContent?: Structured;
  readonly isError?: boolean;
  readonly _meta?: Fields;
}

export type ToolOutput<Output> = Output extends JsonSchema
  ? ToSchema<Output> | (ToolResult<ToSchema<Output>> & ({ structuredContent: unknown } | { isError: true }))
  : Text | number | boolean | null | void | ToolResult | object;

export function toolResult(request: Request, value: unknown): Result {
  const tool = request.target as Tool;
  const pieceChars = request.server.limits.pieceChars;
  if (typeof value === "string" && !tool.output) {
    const json = value.length <= pieceChars ? JSON.stringify(value) : jsonWithin(request.server.wholeBytes, value);
    if (json) return '"content":[{"type":"text","text":' + json + "}]";
  }
  try {
    return isFullResult(value, tool) ? fullResult(request, tool, value) : plainResult(request, tool, value);
  } catch (thrown) {
    return toolError(request, thrown, `The result of "${tool.key}" cannot be sent: `);
  }
}

function jsonWithin(most: number, text: string): string | undefined {
  if (text.length > most || encodeText(text).byteLength > most) return undefined;
  const json = JSON.stringify(text);
  return json.length > most ? undefined : json;
}

export function toolError(_: Request, thrown: unknown, prefix = ""): Fields {
  if (thrown instanceof RpcError) throw thrown;
  return { content: [{ type: "text", text: prefix + describe(thrown) }], isError: true };
}

function isFullResult(value: unknown, tool: Tool): value is ToolResult {
  if (!isFields(value)) return false;
  const { content, structuredContent, isError } = value;
  if (content !== undefined && !(Array.isArray(content) && content.every(isContent))) return false;
  // A structured value may itself have a member named "content".
  return structuredContent !== undefined || (content !== undefined && (!tool.output || isError === true));
}

function plainResult(request: Request, tool: Tool, value: unknown): Result {
  const { protocolVersion, server } = request;
  if (tool.output) checkOutput(tool, value);
  else if (value === undefined) return { content: [] };
  else if (typeof value === "string" || isStream(value)) return { content: [{ type: "text", text: value }] };
  else if (isBytes(value))
    throw new TypeError('bytes need a type: return { content: [{ type: "image", data, mimeType }] }');
  const json = shortJson(value, server.limits.pieceChars);
  if (json === undefined) return fullResult(request, undefined, { structuredContent: value });
  const content = `"content":[{"type":"text","text":${JSON.stringify(json)}}]`;
  return protocolVersion === MODERN || json[0] === "{" ? `${content},"structuredContent":${json}` : content;
}

function fullResult(request: Request, tool: Tool | undefined, result: ToolResult): Fields {
  const { protocolVersion, server } = request;
  const { structuredContent, isError, _meta } = result;
  if (tool?.output && !isError) checkOutput(tool, structuredContent);
  // Clients that know no structured content read it as text.
  const content = result.content?.map((block) => contentFor(protocolVersion, block)) ?? [
    { type: "text", text: new JsonText(structuredContent, server.limits.pieceChars) },
  ];
  const structured = protocolVersion === MODERN || isFields(structuredContent) ? structuredContent : undefined;
  return { content, structuredContent: structured, isError, _meta };
}

function checkOutput(tool: Tool, value: unknown): void {
  if (value === undefined) throw new TypeError("it has an outputSchema, and returned nothing");
  checkValue(tool.output!, value);
}
