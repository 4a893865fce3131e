// The commands with the access layers: agents' tokens, capabilities, metrics and the audit trail.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { BOARDS } from "../boards/catalog/index";
import { Capabilities } from "../cli/client/capabilities";
import { checkSecrets } from "../cli/firmware/check-secrets";
import { mainModule, secretsFor, secretsModule } from "../cli/firmware/main-module";
import { findProject } from "../cli/project/project";
import { readSecrets, withoutSecrets } from "../cli/project/secrets";
import { startBroker } from "./support/broker";
import { cli, openCable, scratch, startCli } from "./support/cli";
import { startGateway } from "./support/gateway";
import { startCoapSim } from "./support/coap";
import { root, startSim, startStdio } from "./support/sim";

const APP = `${root}test/fixtures/cli-access/device.ts`;
const OWNER = "owner-s3cret-0123456789";
const BOT = "bot-s3cret-0123456789=";
const HELPER = "helper-s3cret-0123456789";
const SETTINGS = `version: 1\nname: pump\nboard: esp32\napp: ${JSON.stringify(APP)}\n`;

const post = (url: string, token: string, method: string, params = {}) =>
  fetch(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });

describe("agents' tokens", () => {
  const space = scratch();
  const read = (text: string) => readSecrets(space.write(".env", text));

  it("are read from .env as the owner's is, and masked", () => {
    const secrets = read("MCP_XS_TOKEN=ab\nexport MCP_XS_AGENT_Garden_BOT = 'abc#d' # ours\nMCP_XS_AGENT_GONE=\n");
    assert.deepEqual(secrets.agentTokens, { garden_bot: "abc#d" });
    assert.equal(withoutSecrets("abc#d, ab", secrets), "***, ***");
  });

  for (const [text, fault] of [
    ["MCP_XS_AGENT_A=s3cret two", /line 1: MCP_XS_AGENT_A must be printable ASCII/],
    ["MCP_XS_AGENT_A='s3cret", /line 1: MCP_XS_AGENT_A has a quote/],
    ["MCP_XS_AGENT_A-B=s3cret", /line 1: MCP_XS_AGENT_A-B must end in an agent's name/],
    ["MCP_XS_AGENT_=s3cret", /must end in an agent's name/],
    ["MCP_XS_AGENT_A=s3cret\nMCP_XS_AGENT_a=s3cret2", /line 2: MCP_XS_AGENT_A is set twice/],
  ] as const) {
    it(`refuses ${JSON.stringify(text)}`, () => {
      assert.throws(
        () => read(text),
        ({ message }: Error) => fault.test(message) && !message.includes("s3cret"),
      );
    });
  }

  it("reach the firmware, unless it has no token at all", async () => {
    space.write(".env", `WIFI_SSID=home\nMCP_XS_TOKEN=${OWNER}\nMCP_XS_AGENT_HELPER=${HELPER}\n`);
    const project = (await findProject(space.write("mcp-xs.yaml", SETTINGS)))!;
    const source = secretsModule(await secretsFor(project));
    const { agentTokens } = (await import(`data:text/javascript,${encodeURIComponent(source)}`)).default;
    assert.deepEqual([agentTokens, Object.isFrozen(agentTokens)], [{ helper: HELPER }, true]);
    assert.match(mainModule(project.settings, BOARDS[0]), /agentTokens: secrets.agentTokens/);
    project.settings.allowAnyoneWithoutToken = true;
    assert.deepEqual(await secretsFor(project), { ssid: "home", password: "" });
  });

  describe("before a build", () => {
    const sound = { token: OWNER, password: "wifi-s3cret", agentTokens: { garden_bot: BOT, helper: HELPER } };
    const check = (changes: object, app = APP) => checkSecrets(app, BOARDS[0], { ...sound, ...changes });

    it("pass when they fit, and an agent without one is named", async () => {
      assert.deepEqual(await check({}), []);
      assert.match((await check({ agentTokens: { helper: HELPER } })).join(), /^[^.]*"garden_bot".*AGENT_GARDEN_BOT=/);
      const short = { token: "a", password: "b", agentTokens: undefined };
      assert.deepEqual(await check(short, `${root}examples/demo.ts`), []);
    });

    it("are said to be unchecked if the app does not load on Node", async () => {
      const app = space.write("app.ts", 'throw new Error("only on a board"); export default {};');
      assert.match((await check({}, app)).join(), /does not load on Node/);
    });

    for (const [changes, fault] of [
      [{ agentTokens: { nobody: BOT } }, /MCP_XS_AGENT_NOBODY.*do not name that agent/],
      [{ agentTokens: { garden_bot: BOT, helper: BOT } }, /MCP_XS_AGENT_HELPER.*also another's/],
      [{ agentTokens: { helper: OWNER } }, /MCP_XS_AGENT_HELPER.*also another's/],
      [{ token: "short-s3cret" }, /MCP_XS_TOKEN.*16 characters/],
      [{ agentTokens: { helper: "s3cret" } }, /MCP_XS_AGENT_HELPER.*16 characters/],
      [{ password: "s3cret" }, /WIFI_PASSWORD.*8 characters/],
      [{ mqttPassword: "s3cret" }, /MQTT_PASSWORD.*8 characters/],
    ] as const) {
      it(`stop it for ${JSON.stringify(changes)}`, () =>
        assert.rejects(check(changes), ({ message }: Error) => fault.test(message) && !message.includes("s3cret")));
    }
  });

  for (const [args, fault] of [
    [["--token", OWNER, "--agent", "s3cret"], /--agent takes NAME=TOKEN/],
    [["--token", OWNER, "--agent", "s3cret="], /--agent takes NAME=TOKEN/],
    [["--token", OWNER, "--agent", "helper=s3cret two"], /--agent takes NAME=TOKEN/],
    [["--token", OWNER, "--agent", `helper=${BOT}`, "--agent", `HELPER=${HELPER}`], /one agent twice/],
    [["--agent", `helper=${HELPER}`], /Give --token too/],
    [["--token", OWNER, "--agent", `nobody=${HELPER}`], /"nobody" has no use/],
  ] as const) {
    it(`sim refuses ${args.slice(-2).join(" ")}`, async () => {
      const { code, all } = await cli(root, ["sim", APP, "--port", "0", ...args]);
      assert.notEqual(code, 0);
      assert.match(all, fault);
      assert.doesNotMatch(all, /s3cret/);
    });
  }

  async function statusesIn(args: string[], tokens: string[], env = {}) {
    space.write("mcp-xs.yaml", SETTINGS);
    space.write(".env", `MCP_XS_TOKEN=${OWNER}\nMCP_XS_AGENT_GARDEN_BOT=${BOT}\nMCP_XS_AGENT_HELPER=${HELPER}\n`);
    const sim = space.keep(startCli(space.folder, ["sim", "--port", "0", ...args], env));
    const [, url] = await sim.waitFor(/Serving MCP at (http\S+)/);
    return Promise.all(tokens.map(async (token) => (await post(url, token, "ping")).status));
  }

  it("on loopback come only from --agent, also with --watch", async () => {
    const args = ["--watch", "--token", OWNER, "--agent", "helper=given-s3cret-0123456789"];
    assert.deepEqual(await statusesIn(args, ["given-s3cret-0123456789", HELPER, BOT]), [200, 401, 401]);
  });

  it("beyond loopback come from the environment, and else from .env", async () => {
    // A broker under any name but localhost counts as exposed. This one differs only in its case.
    const { port } = space.keep(await startBroker());
    const env = { MCP_XS_AGENT_HELPER: "env-s3cret-0123456789" };
    const statuses = await statusesIn(
      ["--mqtt", `mqtt://LOCALHOST:${port}`],
      [OWNER, BOT, "env-s3cret-0123456789", HELPER],
      env,
    );
    assert.deepEqual(statuses, [200, 200, 200, 401]);
  });
});

describe("the client commands on a device with the access layers", () => {
  const space = scratch();
  const start = async () =>
    space.keep(await startCoapSim({ app: APP, args: ["--token", OWNER, "--agent", `garden_bot=${BOT}`] }));
  const run = (token: string, ...args: string[]) => cli(space.folder, [...args, "--token", token]);

  it("call uses capabilities over HTTP and CoAP, and nothing prints one", async () => {
    const { url, coapUrl } = await start();
    assert.equal((await run(OWNER, "call", url, "count")).all, "1\n");
    const { stdout } = await run(OWNER, "call", coapUrl, "count", "--json");
    assert.equal(JSON.parse(stdout).content[0].text, "2");
    const listed = await run(BOT, "tools", url, "--json");
    assert.equal(JSON.parse(listed.stdout)[0].name, "water");
    assert.doesNotMatch(stdout + listed.stdout, /mcp-xs\/capability/);
    assert.match((await run(BOT, "call", url, "water", "amount=6")).stderr, /error 2006/);
  });

  it("call uses them on a serial port", async () => {
    const [cable, sim] = [space.keep(await openCable(root)), space.keep(startStdio({ app: APP }))];
    sim.send({ jsonrpc: "2.0", id: 1, method: "ping" });
    await sim.nextLine();
    cable.child.stdout.pipe(sim.child.stdin);
    sim.child.stdout.pipe(cable.child.stdin);
    assert.equal((await cli(space.folder, ["call", cable.path, "count"])).all, "1\n");
  });

  it("call runs once for an idempotency key, and reads a result's link", async () => {
    const { url } = await start();
    const again = () => run(OWNER, "call", url, "count", "--idempotency-key", "k");
    assert.equal((await again()).all, "1\n");
    assert.match((await again()).all, /^1\nThe call had run before/);
    assert.equal((await run(OWNER, "call", url, "large")).all, `${"x".repeat(1500)}\n`);
  });

  it("call refuses an idempotency key that the device would ignore, also through the gateway", async () => {
    const sim = space.keep(await startSim());
    const gateway = space.keep(await startGateway([`fan=${sim.url}`]));
    for (const words of [
      [sim.url, "echo"],
      [gateway.url, "fan_echo"],
    ]) {
      const { code, all } = await cli(space.folder, ["call", ...words, "text=a", "--idempotency-key", "k"]);
      assert.deepEqual([code, /would ignore/.test(all)], [1, true], all);
    }
  });

  it("call cancels a call with a key on Ctrl-C", async () => {
    const { url } = await start();
    const words = ["call", url, "sleep", "ms=30000", "--idempotency-key", "k", "--token", OWNER];
    const call = space.keep(startCli(space.folder, words));
    await call.waitFor(/progress/);
    call.child.kill("SIGINT");
    await call.exited;
    assert.match((await cli(space.folder, words)).all, /1409/);
  });

  it("a capability that expires on its way is replaced, but only so often", async () => {
    const { url } = space.keep(await startSim({ app: "test/fixtures/cli-access/hasty.ts" }));
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(url)));
    space.keep({ stop: () => client.close() });
    const list = async () => (await client.listTools(undefined, { cacheMode: "bypass" })).tools;
    const capabilities = new Capabilities(client.getServerCapabilities()?.extensions, list);
    const call = (delays: number[]) =>
      capabilities.call("count", undefined, async (_meta) => {
        await sleep(delays.shift() ?? 0);
        return client.callTool({ name: "count", _meta });
      });
    assert.deepEqual((await call([1100])).content, [{ type: "text", text: "1" }]);
    await assert.rejects(call([1100, 1100, 1100]), { code: 2104 });
  });

  it("metrics shows the counts", async () => {
    const { url, coapUrl } = await start();
    await run(OWNER, "call", url, "refuse");
    assert.match((await run(OWNER, "metrics", url)).stdout, /^Calls: +1\nErrors: +1\n[^]*Heap: +\d+ bytes used/);
    assert.equal(JSON.parse((await run(OWNER, "metrics", coapUrl, "--json")).stdout).calls, 1);
  });

  it("audit shows the trail and what it lost, with a peer's text made harmless", async () => {
    const { url } = await start();
    assert.equal((await run(OWNER, "audit", url)).stdout, "No entries.\nOlder entries overwritten: 0\n");
    const name = "\x1b[2J\n\x9b\u202e";
    for (let count = 0; count < 17; count++) await (await post(url, BOT, "tools/call", { name })).text();
    for (let count = 0; count < 2; count++) await (await post(url, "wrong", "ping")).text();
    const { stdout } = await run(OWNER, "audit", url, "--after", "16");
    assert.deepEqual(
      stdout.split("\n").map((line) => line.replace(/\S+Z/, "TIME").split(/ {2,}/).join("|")),
      [
        "#|Time|Caller|Method|Name|Outcome",
        "17|TIME|garden_bot|tools/call|\\u001b[2J\\u000a\\u009b\\u202e|refused -32602",
        "18|TIME|-|-|-|refused 1401 (2 times)",
        "Older entries overwritten: 2",
        "",
      ],
    );
    const json = (await run(OWNER, "audit", url, "--json")).stdout;
    assert.match(json, /^[\n -~]+$/);
    assert.equal(JSON.parse(json).entries[0].name, name);
  });

  it("both name the remedy if the device does not serve them", async () => {
    const [{ url }, plain] = [await start(), space.keep(await startSim({ app: "test/fixtures/apps/counter.ts" }))];
    const hidden = await run(BOT, "audit", url);
    assert.equal(hidden.code, 1);
    assert.match(hidden.stderr, /add "audit\/read" to the role's methods/);
    assert.match((await run(OWNER, "metrics", plain.url)).stderr, /Add metrics from "mcp-xs\/access"/);
  });
});
