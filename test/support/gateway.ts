// Starts the gateway as a user does, and connects the official clients to it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { BIN, startCli } from "./cli";
import { root } from "./sim";

export const DEVICE_APP = "test/fixtures/features/apps/device.ts";
/** So long that a loaded machine does not pass for a dead device. */
const PATIENT = ["--wait", "30", "--timeout", "30"];
export const MODERN_META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

export async function startGateway(args: string[], env = {}) {
  const running = startCli(root, ["gateway", "--port", "0", ...PATIENT, ...args], env);
  const [, url] = await running.waitFor(/Serving MCP at (\S+)\n/);
  return { ...running, url };
}

export async function until(holds: () => unknown) {
  for (let tries = 0; tries < 1500; tries++) {
    if (await holds()) return;
    await sleep(20);
  }
  assert.fail(`never true: ${holds}`);
}

export const textOf = (result: any): string => result.content[0].text;

/** To the gateway at a URL, or to one of its own on stdio with those arguments. Every question is answered "Ada". */
export async function connect(kind: "v1" | "v2", to: string | string[]) {
  const identity = { name: "test", version: "1" };
  const capabilities = { elicitation: { form: {} } };
  const answer = async () => ({ action: "accept" as const, content: { name: "Ada" } });
  const stdio = {
    command: process.execPath,
    args: [BIN, "gateway", "--stdio", ...PATIENT, ...to],
    stderr: "ignore" as const,
  };
  const heard: any[] = [];
  let client: any;
  let transport: any;
  if (kind === "v1") {
    client = new ClientV1(identity, { capabilities });
    client.setRequestHandler(ElicitRequestSchema, answer);
    transport = typeof to === "string" ? new HttpV1(new URL(to)) : new StdioV1(stdio);
  } else {
    client = new Client(identity, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
    client.setRequestHandler("elicitation/create", answer);
    transport =
      typeof to === "string" ? new StreamableHTTPClientTransport(new URL(to)) : new StdioClientTransport(stdio);
  }
  await client.connect(transport);
  const deliver = transport.onmessage;
  transport.onmessage = (message: any, extra: unknown) => (heard.push(message), deliver(message, extra));
  const send = (params: object, options?: object) =>
    kind === "v1" ? client.callTool(params, undefined, options) : client.callTool(params, options);
  return {
    client,
    send,
    call: (name: string, args = {}, options?: object) => send({ name, arguments: args }, options),
    names: async (): Promise<string[]> => (await client.listTools()).tools.map(({ name }: any) => name),
    /** The params of each such notification so far. */
    heard: (method: string) =>
      heard.filter((one) => one.method === `notifications/${method}`).map(({ params }) => params),
    async follow(uri?: string) {
      if (kind === "v2") await client.listen({ toolsListChanged: true, resourceSubscriptions: uri ? [uri] : [] });
      else if (uri) await client.subscribeResource({ uri });
    },
    stop: () => client.close(),
  };
}

export type Connected = Awaited<ReturnType<typeof connect>>;

/** What must pass through the gateway, for the device of DEVICE_APP that has this label. */
export function passesThrough(kind: "v1" | "v2", label: string, connected: () => Connected) {
  const uriOf = (uri: string) => `device://${label}/${uri}`;
  const call = (tool: string, args = {}, options?: object) => connected().call(`${label}_${tool}`, args, options);

  it("lists and calls tools, and passes errors on", async () => {
    const names = await connected().names();
    assert.ok(names.includes(`${label}_echo`) && names.includes(`${label}_camera`), names.join());
    assert.equal(textOf(await call("echo", { text: "é😀" })), "é😀");
    assert.equal((await call("echo", { text: 1 })).isError, true);
    await assert.rejects(call("nothing"), { code: -32602 });
    await assert.rejects(connected().client.getPrompt({ name: `${label}_refusing` }), {
      code: 1403,
      data: { retry: false },
    });
    assert.equal(Buffer.from((await call("camera")).content[0].data, "base64").length, 200 * 1024);
    const { content } = await call("echo", { text: "x".repeat(20_000) }).catch((error: Error) => ({
      content: error.message,
    }));
    assert.match(JSON.stringify(content), /maxBodyBytes|large/);
  });

  it("maps URIs, templates, links and completion both ways", async () => {
    const { client } = connected();
    assert.ok((await client.listResources()).resources.some(({ uri }: any) => uri === uriOf("note://text")));
    const { content } = await call("content");
    assert.equal(content[3].resource.uri, uriOf("plant://fern"));
    const [linked] = (await client.readResource({ uri: content[4].uri })).contents;
    assert.deepEqual([linked.uri, linked.text], [uriOf("sensor://air"), '{"celsius":21}']);
    const { messages } = await client.getPrompt({ name: `${label}_content` });
    assert.equal(messages[4].content.uri, uriOf("sensor://air"));

    const { resourceTemplates } = await client.listResourceTemplates();
    const { uriTemplate } = resourceTemplates.find(({ name }: any) => name === `${label}_days`);
    const { contents } = await client.readResource({
      uri: uriTemplate.replace("{year}", "2026").replace("{day}", "a%20b"),
    });
    assert.deepEqual(JSON.parse(contents[0].text), { year: "2026", day: "a b" });
    const first = async (ref: object, name: string, value: string) =>
      (await client.complete({ ref, argument: { name, value }, context: { arguments: { year: "1" } } })).completion
        .values[0];
    assert.equal(await first({ type: "ref/resource", uri: uriTemplate }, "day", "x"), "1-x0");
    assert.equal(await first({ type: "ref/prompt", name: `${label}_check` }, "zone", "s"), "south");
    await assert.rejects(client.readResource({ uri: uriOf("note://gone") }), { data: { uri: uriOf("note://gone") } });
    await assert.rejects(client.readResource({ uri: "sensor://air" }), { code: -32602 });
  });

  it("passes progress, log messages and cancellation", async () => {
    await call("count", {}, { onprogress() {} });
    assert.deepEqual(
      connected()
        .heard("progress")
        .map(({ progress }) => progress),
      [1, 2.5],
    );
    if (kind === "v1") await connected().client.setLoggingLevel("error");
    const _meta = kind === "v2" ? { "io.modelcontextprotocol/logLevel": "error" } : undefined;
    await connected().send({ name: `${label}_log`, arguments: {}, _meta });
    assert.deepEqual(connected().heard("message"), [
      { level: "error", logger: `${label}/pump`, data: { level: "error" } },
    ]);

    const stop = new AbortController();
    await assert.rejects(call("wait", {}, { signal: stop.signal, onprogress: () => stop.abort() }));
    await until(async () => textOf(await call("events")).includes("cancelled true"));
  });

  it("puts a device's questions to the user", async () => {
    assert.equal(textOf(await call("roll_call", { n: 2 })), "Ada,Ada");
    assert.equal((await connected().client.readResource({ uri: uriOf("ask://name") })).contents[0].text, "Ada");
  });

  it("passes resource updates and list changes", async () => {
    const { follow, heard, names } = connected();
    await follow(uriOf("sensor://air"));
    await call("touch", { text: "note://text" });
    await call("touch", { text: "sensor://air" });
    await until(() => heard("resources/updated").length > 0);
    assert.equal(heard("resources/updated")[0].uri, uriOf("sensor://air"));
    for (const tool of ["add", "remove"]) {
      const before = heard("tools/list_changed").length;
      await call(tool, { n: 0 });
      await until(() => heard("tools/list_changed").length > before);
      assert.equal((await names()).includes(`${label}_extra`), tool === "add");
    }
  });
}
