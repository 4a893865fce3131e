// The `tools`, `call` and `discover` commands. Results go to standard output, and all else to standard error.
import type { CallToolResult, Client, Progress, Tool, Transport } from "@modelcontextprotocol/client";
import { IDEMPOTENCY, IDEMPOTENCY_KEY, REPLAYED_KEY } from "../../src/features/access/wire";
import { UserError } from "../errors";
import { suggest } from "../project/text";
import { escaped, printable } from "../shell";
import { parseArguments, propertiesOf, type Property } from "./arguments";
import { withClient } from "./connect";
import { chooseTarget, isTarget, type TargetOptions } from "./target";

export interface ClientOptions extends TargetOptions {
  json?: boolean;
  /** In seconds. */
  timeout: number;
}

export function print(options: ClientOptions, value: unknown, lines: string[]): void {
  // JSON.stringify leaves some control characters as they are.
  if (options.json) console.log(JSON.stringify(value, null, 2).split("\n").map(escaped).join("\n"));
  else if (lines.length > 0) console.log(printable(lines.join("\n")));
}

function describeArgument(name: string, property: Property, isRequired: boolean): string {
  const { type = "any", minimum, maximum, description } = property;
  const facts = [
    property.enum?.map((choice) => JSON.stringify(choice)).join(" | ") ?? [type].flat().join(" | "),
    minimum !== undefined && `from ${minimum}`,
    maximum !== undefined && `to ${maximum}`,
    !isRequired && "(optional)",
  ];
  return `    ${name}: ${facts.filter(Boolean).join(" ")}${description ? `. ${description}` : ""}`;
}

function describeTool(tool: Tool): string[] {
  const { name, description, annotations, inputSchema } = tool;
  return [
    `${name}${annotations?.readOnlyHint ? " (read-only)" : ""}${description ? `: ${description}` : ""}`,
    ...[...propertiesOf(tool)].map(([key, rules]) =>
      describeArgument(key, rules, !!inputSchema.required?.includes(key)),
    ),
  ];
}

/** `mcp-xs tools`: lists a device's tools. */
export async function tools(word: string | undefined, options: ClientOptions): Promise<void> {
  const target = await chooseTarget(word, options);
  const listed = await withClient(target, (client) => client.listTools(undefined, { timeout: options.timeout * 1000 }));
  print(options, listed.tools, listed.tools.flatMap(describeTool));
  if (listed.tools.length === 0) console.error("The device has no tools.");
}

function describeResult({ content, structuredContent }: CallToolResult): string[] {
  if (content.length === 0 && structuredContent !== undefined) return [JSON.stringify(structuredContent)];
  return content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    if (part.type === "resource" && "text" in part.resource) return part.resource.text;
    const what = part.type === "resource" ? part.resource.uri : part.mimeType;
    return `[${part.type}: ${what}. --json shows its data.]`;
  });
}

function showProgress({ progress, total, message = "" }: Progress): void {
  const done = total ? `${Math.round((100 * progress) / total)}%` : `${progress}`;
  const line = printable(`progress: ${done} ${message}`).trimEnd();
  process.stderr.write(process.stderr.isTTY ? `\x1b[K${line}\r` : `${line}\n`);
}

/** Puts in what the device kept back behind `result://` links, which no later command could read. */
async function withLinkedContent(client: Client, result: CallToolResult, timeout: number): Promise<CallToolResult> {
  const content: CallToolResult["content"] = [];
  for (const part of result.content) {
    const isKept = part.type === "resource_link" && part.uri.startsWith("result://");
    // The call has run, so a link that cannot be read must not look like its failure.
    const read = isKept && (await client.readResource({ uri: part.uri }, { timeout }).catch(warnOfLink));
    content.push(...(read ? read.contents.map((resource) => ({ type: "resource" as const, resource })) : [part]));
  }
  return { ...result, content };
}

function warnOfLink({ message }: Error): undefined {
  console.error(`mcp-xs: the call ran, but a link in its result cannot be read: ${escaped(message)}`);
}

/** Over HTTP the library cancels by closing the connection, which a call with a key is made to outlast. */
function cancellerOf(transport: Transport): () => Promise<void> {
  const send = transport.send.bind(transport);
  let requestId: unknown;
  transport.send = (message, options) => {
    if ("id" in message && "method" in message && message.method === "tools/call") requestId = message.id;
    return send(message, options);
  };
  return () => send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
}

/** `mcp-xs call`: calls a tool. The words are a target if one is given, the tool, and its arguments. */
export async function call(words: string[], options: ClientOptions & { idempotencyKey?: string }): Promise<void> {
  const [word, name, ...rest] = isTarget(words[0]) ? words : [undefined, ...words];
  if (name === undefined) throw new UserError("name the tool after the target. To list the tools, use: mcp-xs tools");
  const interrupted = new AbortController();
  const result = await withClient(await chooseTarget(word, options), async (client) => {
    const listed = (await client.listTools()).tools;
    const tool = listed.find((candidate) => candidate.name === name);
    const names = listed.map((candidate) => printable(candidate.name));
    if (!tool) throw new UserError(`the device has no tool "${name}". ${suggest(name, names, "tools")}`);
    if (options.idempotencyKey && !client.getServerCapabilities()?.extensions?.[IDEMPOTENCY]) {
      throw new UserError(
        "the device would ignore --idempotency-key, so nothing was called. Its app needs governor().",
      );
    }
    const _meta = { [IDEMPOTENCY_KEY]: options.idempotencyKey };
    const params = { name, arguments: parseArguments(tool, rest as string[]), _meta };
    // The device is told, so that it stops what it is doing.
    process.once("SIGINT", () => interrupted.abort("cancelled"));
    const limits = { signal: interrupted.signal, timeout: options.timeout * 1000, resetTimeoutOnProgress: true };
    const cancel = cancellerOf(client.transport!);
    const given = await client.callTool(params, { ...limits, onprogress: showProgress }).catch(async (error) => {
      if (options.idempotencyKey && interrupted.signal.aborted) await cancel();
      throw error;
    });
    return withLinkedContent(client, given, limits.timeout);
  });
  if (process.stderr.isTTY) process.stderr.write("\x1b[K");
  if (result._meta?.[REPLAYED_KEY]) console.error("The call had run before with this key. This is its result.");
  if (!result.isError || options.json) print(options, result, describeResult(result));
  if (result.isError) throw new UserError(`${name} failed: ${printable(describeResult(result).join("\n"))}`);
}

async function discoverAll(options: ClientOptions): Promise<void> {
  console.error(`Looking for devices for ${options.timeout} s`);
  const found = await (await import("./mdns")).browse(options.timeout * 1000);
  const urlAt = (host: string, port: number): string => `http://${host}${port === 80 ? "" : `:${port}`}/mcp`;
  const devices = found.map(({ name, host, port, address }) => ({ name, url: urlAt(host, port), address }));
  const lines = devices.map(({ name, url, address = "" }) => `${name}  ${url}  ${address}`);
  print(options, devices, lines);
  if (devices.length > 0) return;
  throw new UserError("no device answered. Check that it is on and in this network, or give its URL or serial port.");
}

/** `mcp-xs discover`: shows who a device is, or with no target looks for devices. */
export async function discover(word: string | undefined, options: ClientOptions): Promise<void> {
  if (word === undefined) return discoverAll(options);
  const device = await withClient(await chooseTarget(word, options), async (client) => ({
    serverInfo: client.getServerVersion(),
    protocolVersion: client.getNegotiatedProtocolVersion(),
    capabilities: client.getServerCapabilities() ?? {},
    instructions: client.getInstructions(),
  }));
  const { serverInfo, protocolVersion, capabilities, instructions } = device;
  const offers = Object.entries(capabilities).map(([name, details]) => {
    const parts = Object.entries(details ?? {}).flatMap(([part, isOffered]) => (isOffered ? part : []));
    return parts.length > 0 ? `${name} (${parts.join(", ")})` : name;
  });
  print(options, device, [
    `Name:         ${serverInfo?.name ?? "not given"}`,
    `Version:      ${serverInfo?.version ?? "not given"}`,
    `Protocol:     ${protocolVersion}`,
    `Capabilities: ${offers.join(", ") || "none"}`,
    ...(instructions ? [`Instructions: ${instructions}`] : []),
  ]);
}
