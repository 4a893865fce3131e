// Runs each of the docs' programs in the simulator. Some name other hosts, so each has a network of loopback alone.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch } from "../support/cli";
import { samplesIn } from "../support/docs";
import { until } from "../support/gateway";
import { META, request, withMeta } from "../support/peer";
import { run, type Running, stdioCommand } from "../support/sim";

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

const isMain = (code: string) => /\b(serve|startBoard)\(/.test(code);

/** A module whose default export is an app. */
function appOf(sample: string): string {
  const code = sample.replace(/^declare .*|^import (app|config) from .*/gm, "");
  const standIns = /^const pump/m.test(code) ? STAND_INS.replace("pump", "_") : STAND_INS;
  if (code.includes("export default defineServer")) return standIns + code;
  const app = (members: string) => `export default serverOf({ name: "outer", version: "1", ${members} });`;
  if (!isMain(code)) return standIns + code + app(`tools: [${/^export const (\w+)/m.exec(code)![1]}]`);
  const imports = code.match(/^import [^;]*;/gm)!.join("\n");
  const body = code.replace(/^import [^;]*;|^export (default )?/gm, "");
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
  assert.doesNotMatch(printed, /cannot start|not listening/);
}

describe("the docs' sample", () => {
  const space = scratch();

  for (const { name, code } of [...samplesIn("ts"), ...samplesIn("js")]) {
    it(`${name} runs`, async () => {
      const isPlugin = code.includes("export default definePlugin");
      space.write("plugins/sample.ts", code);
      space.write("app.ts", appOf(isPlugin ? "export default defineServer" : code).replace(/defineServer$/, "app"));
      const flags = isPlugin ? ["--plugins", space.path("plugins")] : [];
      const engine = name.includes("-js-") ? "node" : "xs";
      const { command, args, ...rest } = stdioCommand({ app: space.path("app.ts"), engine, args: flags });
      const sim = space.keep(run({ ...rest, command: "unshare", args: [...ISOLATED, command, ...args] }));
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
