// Uses all that a server offers. It is not told which scenario it is in.
import Timer from "timer";
import { createClient, type Client, type OpenJson, type ServerRequest } from "mcp-xs/client";
import { http } from "mcp-xs/client-http";
import { oauth } from "mcp-xs/client-oauth";
import { METHOD_NOT_FOUND } from "../../src/errors";
import type { Agent } from "../../transports/client/http/agent";
import { headerOf } from "../../transports/client/http/connection";
import { parseUrl } from "../../transports/client/http/url";

export interface Run {
  readonly url: string;
  /** The JSON of what the suite tells a client beforehand. */
  readonly context: string | undefined;
}

interface Context {
  readonly client_id?: string;
  readonly client_secret?: string;
  readonly toolCalls?: { name: string; arguments: object }[];
}

/** Stands in for the user's browser. The suite's authorization servers redirect at once. */
async function visit(agent: Agent, url: string): Promise<string> {
  let location = "";
  const onHead = (_: number, head: string): boolean => ((location = headerOf(head, "location") ?? ""), false);
  await agent.fetch({ verb: "GET", url: parseUrl(url), headers: "", repeatable: true, onHead, onMessage() {} });
  return location;
}

/** A value for each property of a schema: its default, or for a required one any of its type. */
function filledIn(schema: Map<string, OpenJson> | undefined): Map<string, unknown> {
  const required = (schema?.get("required") ?? []) as string[];
  const values = new Map<string, unknown>();
  for (const [name, property] of (schema?.get("properties") ?? []) as Map<string, Map<string, OpenJson>>) {
    const type = property.get("type");
    const example = type === "string" ? "text" : type === "boolean" ? true : type === "object" ? {} : 2;
    values.set(name, property.get("default") ?? (required.includes(name) ? example : undefined));
  }
  return values;
}

function onRequest({ method, params }: ServerRequest): object {
  if (method === "roots/list") return { roots: [] };
  if (method === "elicitation/create") return { action: "accept", content: filledIn(params.requestedSchema) };
  return { role: "assistant", model: "none", content: { type: "text", text: "Hello" } };
}

async function useAll(client: Client, { toolCalls }: Context): Promise<void> {
  const { capabilities } = await client.discover();
  const tools = await client.listTools();
  for (const call of toolCalls ?? []) await client.callTool(call.name, call.arguments);
  for (const { name, inputSchema } of toolCalls ? [] : tools) {
    // One scenario's server lists a tool, and has no method to call it.
    await client.callTool(name, filledIn(inputSchema?.read())).catch((error) => {
      if (error.code !== METHOD_NOT_FOUND) throw error;
    });
  }
  if (capabilities.has("resources")) for (const { uri } of await client.listResources()) await client.readResource(uri);
  if (capabilities.has("prompts")) for (const { name } of await client.listPrompts()) await client.getPrompt(name);
}

export default async function run({ url, context = "{}" }: Run): Promise<void> {
  const told: Context = JSON.parse(context);
  let browser: Agent;
  const auth = oauth({
    redirectUri: "http://localhost:3000/callback",
    clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
    preregistered: () => (told.client_id ? { clientId: told.client_id, clientSecret: told.client_secret } : undefined),
    authorize: (address) => visit(browser, address),
  });
  const client = createClient({
    name: "mcp-xs-conformance",
    version: "1.0.0",
    transport: http({ url, auth: (agent, server) => auth((browser = agent), server) }),
    capabilities: { elicitation: {}, sampling: {}, roots: {} },
    onRequest,
    log: console.error,
  });
  try {
    await useAll(client, told);
  } catch (error) {
    console.error(`conformance-client: ${(error as Error).message}`);
    // A board has no exit code. An exception that nothing catches gives the host one.
    Timer.set(() => {
      throw new Error("a call failed");
    }, 0);
  }
  await client.close();
}
