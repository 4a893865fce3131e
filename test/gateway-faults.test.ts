// The gateway with devices that die, fall silent or talk nonsense, and with clients that it must refuse.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as httpRequest, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Secrets } from "../cli/gateway/secrets";
import { cli, scratch } from "./support/cli";
import { connect, DEVICE_APP, startGateway, textOf, until } from "./support/gateway";
import { root, startSim } from "./support/sim";

type Fault = (response: ServerResponse, id: number) => unknown;

const JSON_TYPE = { "Content-Type": "application/json" };
const reply = (response: ServerResponse, id: number, result: string) =>
  response.writeHead(200, JSON_TYPE).end(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);

/** A server that does what the runtime never would. Each fault is a tool. */
async function startFaulty(faults: Record<string, Fault>, list?: object) {
  const state = { calls: [] as string[], isSilent: false };
  const inputSchema = { type: "object" };
  const malformed = [{ name: 7 }, { name: "lost", inputSchema, outputSchema: { type: "object", $ref: "#/nowhere" } }];
  const tools = [...Object.keys(faults).map((name) => ({ name, inputSchema })), ...malformed];
  const server = createServer(async (request, response) => {
    const { id, method, params }: any = await json(request);
    if (method === "tools/call") state.calls.push(params.name);
    if (state.isSilent) return;
    if (method === "tools/call") return faults[params.name](response, id);
    reply(
      response,
      id,
      JSON.stringify(method === "tools/list" ? (list ?? { tools }) : { capabilities: { tools: {} } }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { state, url, stop: () => (server.closeAllConnections(), server.close()) };
}

describe("the gateway, when a device", () => {
  const space = scratch();
  const keep = async <T extends { stop(): unknown }>(started: Promise<T>) => space.keep(await started);

  it("dies, fails its call, drops its tools, and lists and follows it again when it is back", async () => {
    const sim = await keep(startSim({ app: DEVICE_APP, engine: "node" }));
    const { call, names, heard, follow } = await keep(connect("v1", [sim.url]));
    await follow("device://device/sensor://air");
    const cut = await call("device_wait", {}, { onprogress: () => sim.stop() });
    assert.match(textOf(cut), /did not answer.*not sent again/);
    await until(() => heard("tools/list_changed").length === 1);
    assert.deepEqual(await names(), []);
    assert.match(textOf(await call("device_echo")), /is offline. Nothing was sent/);

    await keep(startSim({ app: DEVICE_APP, engine: "node", args: ["--port", `${sim.port}`] }));
    await until(() => heard("tools/list_changed").length === 2 && heard("resources/updated").length === 1);
    await call("device_touch", { text: "sensor://air" });
    await until(() => heard("resources/updated").length === 2);
  });

  it("falls silent, fails its call once, while another's slow call goes on", async () => {
    const [sim, mute] = await Promise.all([keep(startSim({ app: DEVICE_APP })), keep(startFaulty({ fire() {} }))]);
    const { call, names } = await keep(connect("v1", ["--timeout", "2", `mute=${mute.url}`, sim.url]));
    await until(async () => ["mute_fire", "device_echo"].every(Set.prototype.has, new Set(await names())));
    mute.state.isSilent = true;
    const [lost, slow] = [call("mute_fire"), call("device_measure", { ms: 3000 })];
    assert.equal(textOf(await Promise.race([lost, call("device_echo", { text: "first" })])), "first");
    assert.match(textOf(await lost), /silent for 2 s/);
    assert.equal(textOf(await slow), "3");
    assert.deepEqual(mute.state.calls, ["fire"]);
  });

  it("is silent from the start, lists without it", async () => {
    const mute = await keep(startFaulty({}));
    mute.state.isSilent = true;
    const { names } = await keep(connect("v1", ["--wait", "0.2", "--timeout", "600", mute.url]));
    assert.deepEqual(await names(), []);
  });

  it("sends oversize or malformed messages, fails only that call, and never repeats it", async () => {
    const huge = `{"content":[],"pad":"${"x".repeat(9 << 20)}"}`;
    const stream = (response: ServerResponse) => response.writeHead(200, { "Content-Type": "text/event-stream" });
    const faults: Record<string, Fault> = {
      huge: (response, id) => reply(response, id, huge),
      hugeEvent: (response, id) => stream(response).end(`data: {"jsonrpc":"2.0","id":${id},"result":${huge}}\n\n`),
      deep: (response, id) => reply(response, id, `{"content":[],"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`),
      garbage: (response, id) => reply(response, id, "}{"),
      garbageEvent: (response) => stream(response).end("id: 1\ndata: }{\n\n"),
      shapeless: (response, id) => reply(response, id, '{"content":7}'),
      reset: (response) => response.destroy(),
      redirect: (response) => response.writeHead(307, { Location: "/elsewhere" }).end(),
      failing: (response) => response.writeHead(500).end("oops"),
      never() {},
    };
    const odd = await keep(startFaulty({ ...faults, fine: (response, id) => reply(response, id, '{"content":[]}') }));
    const endless = await keep(startFaulty({}, { tools: [], nextCursor: "more" }));
    const gateway = await keep(startGateway(["--call-timeout", "2", `odd=${odd.url}`, endless.url]));
    const { call, names } = await keep(connect("v1", gateway.url));
    assert.equal((await names()).length, Object.keys(faults).length + 1);
    assert.match(gateway.stderr(), /malformed entries left out of tools\/list: 2/);
    assert.match(gateway.stderr(), /tools\/list is past 1000 entries/);
    await endless.stop();
    for (const name of Object.keys(faults)) {
      const outcome = await call(`odd_${name}`).catch(({ code }: any) => ({ isError: code === -32602 }));
      assert.equal(outcome.isError, true, name);
    }
    assert.deepEqual(await call("odd_fine"), { content: [] });
    assert.deepEqual(odd.state.calls, [...Object.keys(faults), "fine"]);
  });

  it("has a token, sends each its own from the environment or a file, and logs none", async () => {
    const start = (token: string) => keep(startSim({ engine: "node", args: ["--token", token] }));
    const sims = await Promise.all(["s3cret-1", "s3cret-2", "s3cret-1"].map(start));
    const file = space.write("secrets.env", "MCP_XS_TOKEN_ROOF_FAN=s3cret-2\n");
    const targets = [`pump=${sims[0].url}`, `roof-fan=${sims[1].url}`, sims[2].url];
    const env = { MCP_XS_TOKEN_PUMP: "s3cret-1", MCP_XS_TOKEN: "s3cret-1" };
    const gateway = await keep(startGateway(["--secrets", file, ...targets], env));
    const { names } = await keep(connect("v2", gateway.url));
    assert.deepEqual(
      (await names()).filter((name) => name.endsWith("_echo")),
      ["pump_echo", "roof-fan_echo"],
    );
    await gateway.waitFor(/asks for a token. Give it as NAME=TARGET/);
    assert.doesNotMatch(gateway.stderr(), /s3cret/);
  });
});

describe("the gateway's guards", () => {
  const space = scratch();

  it("check Host, Origin, the token and the body", async () => {
    const device = space.keep(await startFaulty({}));
    const env = { MCP_XS_GATEWAY_TOKEN: "s3cret" };
    const { url } = space.keep(await startGateway(["--allow-host", "Hub.example", device.url], env));
    const usual = { ...JSON_TYPE, Accept: "application/json, text/event-stream", Authorization: "Bearer s3cret" };
    async function status(headers: object, body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}', path = "/mcp") {
      const request = httpRequest(url, { method: "POST", path, headers: { ...usual, ...headers } });
      const [response] = await once(request.end(body), "response");
      return response.resume().statusCode;
    }
    assert.match(url, /^http:\/\/127.0.0.1:/);
    for (const headers of [{}, { Host: "hub.example" }, { Origin: new URL(url).origin }]) {
      assert.equal(await status(headers), 200);
    }
    for (const headers of [{ Host: "other.example" }, { Origin: "http://127.0.0.1:1" }, { Origin: "null" }]) {
      assert.equal(await status(headers), 403);
    }
    for (const Authorization of ["", "Bearer s3cre", "s3cret"]) assert.equal(await status({ Authorization }), 401);
    assert.equal(await status({ Authorization: "" }, "", "/.well-known/oauth-protected-resource"), 404);
    assert.equal(await status({ "Mcp-Session-Id": "gone" }), 404);
    assert.equal(await status({}, "}{"), 400);
    assert.equal(await status({}, " ".repeat(2 << 20)), 413);
  });

  it("read the file of secrets as a project's .env is read, or name the fault", () => {
    const read = (text: string | Buffer) => new Secrets(space.write("saved.env", text));
    const saved = read(
      "\ufeffMCP_XS_GATEWAY_TOKEN=ab#cd # mine\r\nMCP_XS_PASSWORD_roof-fan=p#ss word\r\nOTHER=a #b\r\n",
    );
    assert.deepEqual(
      [saved.get("MCP_XS_GATEWAY_TOKEN"), saved.get("MCP_XS_PASSWORD_ROOF_FAN")],
      ["ab#cd", "p#ss word"],
    );
    assert.throws(() => read(Buffer.from("\ufeffMCP_XS_GATEWAY_TOKEN=a\n", "utf16le")), /is not UTF-8/);
    assert.throws(() => read("\nMCP_XS_GATEWAY_TOKEN=#a"), /line 2: MCP_XS_GATEWAY_TOKEN has a #/);
    assert.throws(() => read("MCP_XS_GATEWAY_TOKEN a"), /line 1: this is not KEY=value/);
    for (const slip of ["MCP_XS_GATEWAY_TOKN", "GATEWAY_TOKEN"])
      assert.throws(() => read(`${slip}=a`), /Did you mean MCP_XS_GATEWAY_TOKEN/);
    assert.throws(() => new Secrets(space.path("missing.env")), /there is none at/);
  });

  it("refuse an unsafe or unclear command line, and quote no secret", async () => {
    const port = "/dev/no-such-port";
    const cases: [string[], RegExp][] = [
      [["--port", "0", "--host", "192.0.2.1", port], /needs a token. Set MCP_XS_GATEWAY_TOKEN/],
      [["--port", "0", "--cert", "cert.pem", port], /both --cert and --key/],
      [["mqtt://user:s3cret@127.0.0.1:1"], /no credentials/],
      [[`a_b=${port}`], /target 1 has a name that is not/],
      [[`a=${port}`, `A=${port}2`], /target 2 has the name of an earlier one/],
      [["s3cret"], /target 1 is not an mqtt/],
    ];
    for (const [args, pattern] of cases) {
      const { code, stderr } = await cli(root, ["gateway", ...args]);
      assert.equal(code, 1);
      assert.match(stderr, pattern);
      assert.doesNotMatch(stderr, /s3cret/);
    }
  });
});
