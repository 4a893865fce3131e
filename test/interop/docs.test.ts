// Runs each of the docs' programs in the simulator. Some name other hosts, so each has a network of loopback alone.
// A client's sample shares that with a server, at which its URL is pointed.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch } from "../support/cli";
import { samplesIn } from "../support/docs";
import { until } from "../support/gateway";
import { META, request, withMeta } from "../support/peer";
import { type Command, root, run, type Running, simCommand, stdioCommand } from "../support/sim";

/** For what a sample leaves to its reader. */
const STAND_INS = `
  import { defineServer as serverOf } from "mcp-xs";
  const app = serverOf({ name: "sample", version: "1" }), config = { token: "s3cret" };
  const token = "s3cret", ssid = "home", password = "password";
  const pump = { write() {} }, celsius = () => 21, readAir = () => 21, openRoof = () => {};
  const readFrame = (_, length) => new Uint8Array(length);
`;
const ISOLATED = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const CAPABILITIES = { elicitation: { form: {} }, extensions: { "io.modelcontextprotocol/tasks": {} } };
const SAMPLE_VALUES = { integer: 1, number: 1, string: "north", boolean: true, object: {}, array: [] };

/** For the client's samples. The issuer's code is the PKCE challenge. */
const CLIENT_STAND_INS = `
  import { createClient as clientOf } from "mcp-xs/client";
  import { http as httpTo } from "mcp-xs/client-http";
  const showAndWait = async (url) => url.split("code_challenge=")[1].split("&")[0];
`;
const PEER_PORT = "8081";
const PEER_URL = `http://127.0.0.1:${PEER_PORT}/mcp`;

const isClient = (code: string) => code.includes('from "mcp-xs/client');

/** The server that a client's sample calls. */
function peerFor(code: string): Command {
  if (!code.includes("oauth("))
    return simCommand({ app: "test/fixtures/apps/porch.ts", args: ["--port", PEER_PORT, "--token", "s3cret"] });
  const args = ["--import=tsx", "test/fixtures/oauth-server.ts", PEER_PORT];
  return { command: process.execPath, args, env: process.env as Record<string, string>, cwd: root };
}

const isMain = (code: string) => /\b(serve|startBoard)\(/.test(code);

/** A module whose default export is an app. */
function appOf(sample: string): string {
  const code = sample.replace(/^declare .*|^import (app|config) from .*/gm, "");
  const standIns = /^const pump/m.test(code) ? STAND_INS.replace("pump", "_") : STAND_INS;
  if (code.includes("export default defineServer")) return standIns + code;
  const app = (members: string) => `export default serverOf({ name: "outer", version: "1", ${members} });`;
  if (!isMain(code) && !isClient(code))
    return standIns + code + app(`tools: [${/^export const (\w+)/m.exec(code)![1]}]`);
  const imports = code.match(/^import [^;]*;/gm)!.join("\n");
  const body = code.replace(/^import [^;]*;|^export (default )?/gm, "");
  if (isClient(code)) {
    const transport = `httpTo({ url: "${PEER_URL}", token })`;
    const client = `const client = clientOf({ name: "sample", version: "1", transport: ${transport} });`;
    const [definitions = ""] = /^const \w+ = remoteTool\([^;]*;/m.exec(body) ?? [];
    const calls = body.replace(definitions, "").replace(/"https?:[^"]*\/mcp"/, `"${PEER_URL}"`);
    const start = `async start() { ${client} { ${calls} } console.log("The sample has run"); }`;
    return imports + standIns + CLIENT_STAND_INS + definitions + app(start);
  }
  const main = code.includes("function main") ? "main();" : "";
  return imports + standIns + app(`start() { ${body} ${main} console.log("The sample has run"); }`);
}

function argumentsFor({ properties = {}, required = [] }: any): object {
  const valueOf = ({ minimum, type }: any) => minimum ?? SAMPLE_VALUES[type as "string"];
  return Object.fromEntries(required.map((name: string) => [name, valueOf(properties[name])]));
}

/** A board's console is standard output here. */
async function assertLasts(sim: Running) {
  let printed = "";
  for (const stream of [sim.child.stdout, sim.child.stderr]) stream.on("data", (text) => (printed += text));
  await until(() => printed.includes("The sample has run") || sim.child.exitCode !== null);
  await sleep(300);
  assert.equal(sim.child.exitCode, null, printed);
  assert.doesNotMatch(printed, /cannot start|not listening|undefined/);
}

describe("the docs' sample", () => {
  const space = scratch();
  const isolated = ({ command, args, ...rest }: Command) =>
    space.keep(run({ ...rest, command: "unshare", args: [...ISOLATED, command, ...args] }));
  function beside({ child }: Running, { command, args, ...rest }: Command): Running {
    const joining = ["--target", `${child.pid}`, "--user", "--net", "--preserve-credentials"];
    return space.keep(run({ ...rest, command: "nsenter", args: [...joining, command, ...args] }));
  }

  for (const engine of ["xs", "node"] as const) {
    it(`of the button and the lamp works as it is written, on ${engine}`, async () => {
      const { code } = samplesIn("sh").find(({ name }) => name === "client-sh-1")!;
      const [first, second] = [...code.matchAll(/^npx mcp-xs sim (\S+) ([^#\n]*)/gm)].map(([, app, flags]) =>
        simCommand({ app, engine, args: flags.trim().split(" ") }),
      );
      const lamp = isolated(first);
      await lamp.waitFor(/Serving MCP at/);
      const button = beside(lamp, second);
      const [, panel] = await button.waitFor(/The panel is at (\S+)[^]*Serving MCP at/);
      // The panel refuses the key until the app has opened the pin.
      const press = ["-sf", "--retry", "9", "--retry-all-errors", "--json", '{"key":4,"value":0}', `${panel}set`];
      beside(lamp, { ...second, command: "curl", args: press });
      await button.waitFor(/lamp is on/);
    });
  }

  for (const { name, code } of [...samplesIn("ts"), ...samplesIn("js")]) {
    it(`${name} runs`, async () => {
      const isPlugin = code.includes("export default definePlugin");
      space.write("plugins/sample.ts", code);
      space.write("app.ts", appOf(isPlugin ? "export default defineServer" : code).replace(/defineServer$/, "app"));
      const flags = isPlugin ? ["--plugins", space.path("plugins")] : [];
      // The XS simulator has no TLS.
      const engine = name.includes("-js-") || code.includes("mcp-xs/client-tls") ? "node" : "xs";
      const { command, args, ...rest } = stdioCommand({ app: space.path("app.ts"), engine, args: flags });
      if (isClient(code)) {
        const peer = isolated(peerFor(code));
        await peer.waitFor(/Serving MCP at/);
        return assertLasts(beside(peer, { command, args, ...rest }));
      }
      const sim = isolated({ command, args, ...rest });
      if (isMain(code)) return assertLasts(sim);
      const lines = createInterface({ input: sim.child.stdout })[Symbol.asyncIterator]();
      let id = 0;
      /** The result, or the first progress of a slow call. */
      async function ask(method: string, params?: object) {
        const meta = { ...META, "io.modelcontextprotocol/clientCapabilities": CAPABILITIES, progressToken: ++id };
        sim.child.stdin.write(`${JSON.stringify(withMeta(request(method, params, id), meta))}\n`);
        for (;;) {
          const message = JSON.parse((await lines.next()).value ?? assert.fail(sim.stderr()));
          if (message.params?.progressToken === id) return {};
          if (message.id !== id) continue;
          assert.ok(message.result && !message.result.isError, JSON.stringify([method, params, message]));
          return message.result;
        }
      }

      if (isPlugin) await sim.waitFor(/greeter/);
      const { capabilities } = await ask("server/discover");
      const all = async (kind: string, method = `${kind}/list`, member = kind) =>
        capabilities[kind] ? (await ask(method))[member] : [];
      const tools = await all("tools");
      if (isPlugin || /\btool\(/.test(code)) assert.ok(tools.length > 0);
      for (const tool of tools) await ask("tools/call", { name: tool.name, arguments: argumentsFor(tool.inputSchema) });
      for (const { uri } of await all("resources")) await ask("resources/read", { uri });
      for (const { uriTemplate } of await all("resources", "resources/templates/list", "resourceTemplates"))
        await ask("resources/read", { uri: uriTemplate.replace(/\{.*?\}/g, "north") });
      for (const { name, arguments: wanted = [] } of await all("prompts"))
        await ask("prompts/get", {
          name,
          arguments: Object.fromEntries(wanted.map((one: any) => [one.name, "north"])),
        });
      for (const [, method] of code.matchAll(/method\(\{\s*name: "(.*?)"/g)) await ask(method);
    });
  }
});
