// `mcp-xs plugin`, over each transport, and what a release must keep reading.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { bundleEntry } from "../cli/firmware/project";
import { parsePackage } from "../cli/plugins/signing";
import { startBroker, startMqttSim } from "./support/broker";
import { cli, openCable, scratch } from "./support/cli";
import { startCoapSim } from "./support/coap";
import { Device, hostApp, keyFile, TOKEN, versioned } from "./support/plugins";
import { root, startSim, startStdio } from "./support/sim";

describe("the plugin command", () => {
  const space = scratch();
  const mcp = (...args: string[]) => cli(space.folder, args);
  const served = () => ({ app: hostApp(), args: ["--token", TOKEN] });
  const targets: Record<string, () => Promise<string>> = {
    HTTP: async () => space.keep(await startSim(served())).url,
    CoAP: async () => space.keep(await startCoapSim(served())).coapUrl,
    async MQTT() {
      const { url } = space.keep(await startBroker());
      space.keep(await startMqttSim(url, served()));
      return `${url}/mcp/host`;
    },
    async "a serial port"() {
      const cable = space.keep(await openCable(space.folder));
      const device = space.keep(startStdio({ app: hostApp() }));
      cable.child.stdout.pipe(device.child.stdin);
      device.child.stdout.pipe(cable.child.stdin);
      return cable.path;
    },
  };

  for (const [transport, start] of Object.entries(targets)) {
    it(`pushes in pieces, lists and removes over ${transport}`, async () => {
      const target = await start();
      const on = (...args: string[]) => mcp(...args, "--token", TOKEN);
      space.write("a plugin.ts", versioned("greet", "1.0.0", `start() { globalThis.a = "${"é".repeat(1700)}"; }`));
      const pushed = await on("plugin", "push", target, "a plugin.ts", "--key", keyFile(4096));
      assert.match(pushed.all, /^greet 1.0.0 is running: greet, in \d+ bytes of heap\n$/);
      assert.equal((await on("plugin", "list", target)).all, pushed.all);
      assert.equal((await on("plugin", "remove", target, "greet")).all, "greet is removed\n");
    });
  }

  it("makes a key and a package, and explains each refusal", async () => {
    async function fails(reason: RegExp, ...args: string[]) {
      const { code, all } = await mcp("plugin", ...args);
      assert.match(all, reason);
      assert.doesNotMatch(all, /\n +at /);
      assert.equal(code, 1);
    }
    space.write("greet.ts", versioned("greet", "1.0.0"));
    await fails(/Make one with: npx mcp-xs plugin keygen/, "build", "greet.ts");
    await mcp("plugin", "keygen");
    assert.equal(statSync(space.path("publisher.pem")).mode & 0o77, 0);
    assert.equal(readFileSync(space.path(".gitignore"), "utf8"), "publisher.pem\n");
    await fails(/exists, and devices may trust it/, "keygen");
    await fails(/MODDABLE/, "build", "greet.ts");
    await mcp("plugin", "build", "greet.ts", "--simulator");

    const app = space.write(
      "app.ts",
      `import { defineServer } from "mcp-xs"; import { plugins } from "mcp-xs/plugins";
      import publisher from "./publisher";
      export default defineServer({ name: "a", version: "1", extensions: [plugins({ publishers: [publisher] })] });`,
    );
    const device = space.keep(await Device.start({ app }));
    const to = ["--token", TOKEN, device.sim.url];
    await fails(/not signed by a publisher that this device trusts/, "push", ...to, "greet.ts", "--key", keyFile());
    space.write("crlf.plugin", readFileSync(space.path("greet-1.0.0.plugin"), "utf8").replaceAll("\n", "\r\n"));
    await fails(/line endings/, "push", ...to, "crlf.plugin");
    await fails(/no plugin "greet" is stored/, "remove", ...to, "greet");
    assert.equal((await mcp("plugin", "push", ...to, "greet-1.0.0.plugin")).code, 0);
    assert.equal(await device.text("greet"), "1.0.0");
    await fails(/takes no plugins/, "list", space.keep(await startSim()).url);
  });
});

describe("format 1", () => {
  const space = scratch();
  const golden = (name: string) => readFileSync(`${root}test/fixtures/plugins/format-1/${name}`);

  // These files were made by the first release with plugins. Never make them anew: devices hold their like.
  it("is still opened, as a store and as a package", async () => {
    const image = Buffer.alloc(64 * 4096 + 4, 0xff);
    image.set(golden("index.bin"), 4096);
    image.set(golden("golden.plugin"), 2 * 4096);
    const app = hostApp({ options: `...{ publishers: ["${`${golden("publisher.txt")}`.trim()}"] }` });
    const device = space.keep(await Device.start({ app, args: ["--flash", space.write("flash", image)] }));
    assert.deepEqual(await device.states(), ["golden 1.2.3 running"]);
    await device.remove("golden");
    await device.install(parsePackage(golden("golden.plugin")));
    const good = { word: "abc", count: 2, list: [1, "b"], mode: "on" };
    assert.deepEqual(JSON.parse(await device.text("golden", good)), { words: "abcabc", caller: "owner" });
    for (const bad of [{ word: "A" }, { count: 9 }, { list: [1, 1] }, { list: [null] }, { mode: "x" }, { more: 1 }])
      assert.match((await device.call("golden", { ...good, ...bad })).result.content[0].text, /^Invalid arguments/);
    assert.equal((await device.ask("resources/read", { uri: "golden://a" })).result.contents[0].text, "a");
    await device.sim.waitFor(/plugin golden: started/);
  });
});

describe("an app's plugins()", () => {
  const space = scratch();
  const mistakes = {
    'plugins({ publishers: ["abc"] })': /a publisher must be a public key/,
    "plugins({ grants: { a: { b: 1 } } })": /the grant "b" of "a" must be/,
    "plugins({ heapBytes: 45000 })": /leaves the server less than/,
    "plugins({ heapBytes: 60000 })": /need a heap of \d+ bytes, and it has 65536/,
    "plugins(), plugins()": /only one/,
    'plugins({ grants: { a: { b: httpGet({ origin: "https://a.example" }) } } })': /an origin must look like/,
  };

  it("stops the app on a mistake, and names it", async () => {
    for (const [extensions, reason] of Object.entries(mistakes)) {
      const app = space.write(
        "app.ts",
        `import { defineServer } from "mcp-xs"; import { httpGet, plugins } from "mcp-xs/plugins";
        export default defineServer({ name: "a", version: "1", extensions: [${extensions}] });`,
      );
      await assert.rejects(async () => space.keep(await startSim({ app })), reason);
    }
  });
});

describe("an app without plugins", () => {
  it("carries none of their code", async () => {
    const entry = `import app from "app"; import { serve } from "mcp-xs"; import { http } from "mcp-xs/http";
      export default () => serve(app, { transports: [http({})] });`;
    const traces = ["plugin-native", "storage/flash", "plugins/", "mcp-xs-plugin", "PluginHost", "checkIdentity"];
    const [plain, host] = [
      await bundleEntry(entry, `${root}examples/conformance.ts`),
      await bundleEntry(entry, hostApp()),
    ];
    assert.deepEqual(
      traces.map((trace) => [plain.includes(trace), host.includes(trace)]),
      traces.map(() => [false, true]),
    );
  });
});
