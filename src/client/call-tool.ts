import { HEADER_MISMATCH } from "../errors";
import type { Schema } from "../schema/index";
import { OWN_CALL_BYTES } from "./budget";
import type { Call } from "./call";
import { badReply, type ClientError } from "./errors";
import type { JsonMap } from "./json";
import { learntHeaders, list, TOOLS } from "./lists";
import { listIn, plain } from "./plain";
import type { RemoteTool } from "./remote-tool";
import { request } from "./request";
import { headersOf, paramHeaders } from "./tool-schemas";
import type { CallResult } from "./types";

type AnyTool = RemoteTool<unknown, unknown>;

/** No async function, since one would take a kilobyte more for as long as the call waits. */
export function callTool(call: Call, tool: string | AnyTool, args: object): Promise<CallResult<unknown>> {
  const known = typeof tool === "string" ? undefined : tool;
  const name = known?.name ?? (tool as string);
  const learnt = learntHeaders(call, name);
  return send(call, name, args, learnt ?? known?.input?.headers ?? [], known).then(
    (result) => finish(result, known),
    async (thrown) => {
      if ((thrown as ClientError)?.code !== HEADER_MISMATCH) throw thrown;
      // Nothing has run. A list is fetched only now, because most tools have no headers and a list may not fit.
      call.keptBytes += OWN_CALL_BYTES;
      const headers = await listedHeaders(call, name);
      if (headers === undefined) throw thrown;
      return finish(await send(call, name, args, headers), known);
    },
  );
}

function send(call: Call, name: string, args: object, headers: Schema["headers"], tool?: AnyTool): Promise<JsonMap> {
  try {
    tool?.checkArguments(args);
    const mirrored = paramHeaders(headers, args);
    return request(call, { method: "tools/call", params: { name, arguments: args }, mirrored });
  } catch (thrown) {
    return Promise.reject(thrown);
  }
}

async function listedHeaders(call: Call, name: string): Promise<Schema["headers"] | undefined> {
  let headers: Schema["headers"] | undefined;
  call.budget.cache?.clear("tools/list");
  await list(call, TOOLS, (tool) => {
    if (tool.name === name && tool.inputSchema) headers = headersOf(tool.inputSchema, call);
  });
  return headers;
}

function finish(result: JsonMap, tool: AnyTool | undefined): CallResult<unknown> {
  if (!result.has("content") && result.has("structuredContent")) result.set("content", []);
  listIn(result, "content", "type");
  const made = plain<CallResult>(result);
  if (tool?.output === undefined) return made;
  try {
    // A failure need not follow the schema.
    return { ...made, structuredContent: made.isError ? undefined : tool.readOutput(made.structuredContent) };
  } catch (thrown) {
    throw badReply(thrown);
  }
}
