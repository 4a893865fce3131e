// `sim --plugins`.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { Client, ERAS, eventually } from "./fixtures/features/client";
import { http, type Link } from "./fixtures/features/links";
import { scratch } from "./support/cli";
import { assertError, MODERN } from "./support/peer";
import { sourceOf, versioned } from "./support/plugins";
import { engines, root, type SimOptions } from "./support/sim";

describe("a folder of plugins", () => {
  const space = scratch();
  let link: Link;
  const write = (name: string, contents: string | Uint8Array) => space.write(`plugins/${name}`, contents);
  const path = (name: string) => space.path(`plugins/${name}`);

  async function start(options: SimOptions = {}) {
    mkdirSync(path(""), { recursive: true });
    link = await http({ ...options, args: ["--plugins", path(""), ...(options.args ?? [])] });
    space.keep(link.sim);
  }

  async function open(era = MODERN) {
    const client = await Client.open(link, era);
    space.keep({ stop: () => client.close() });
    return client;
  }

  /** Makes a change, and waits until the simulator has said this of it. */
  function after(change: () => unknown, said: RegExp) {
    const heard = link.sim.waitFor(said, link.sim.stderr().length);
    change();
    return heard;
  }

  for (const engine of engines) {
    it(`follows files that are added, changed, renamed and deleted, and tells both eras, on ${engine}`, async () => {
      await start({ engine });
      const clients = await Promise.all(ERAS.map(open));
      const nexts = await Promise.all(clients.map((client) => client.watch()));
      async function told(change: () => unknown, said: RegExp, version?: string) {
        await after(change, said);
        for (const next of nexts) assert.equal((await next()).method, "notifications/tools/list_changed");
        for (const client of clients) {
          if (version) assert.equal(await client.text("greet"), version);
          else assertError(await client.call("greet"), -32602);
        }
      }
      await told(() => write("a.ts", versioned("greet", "1.0.0")), /greet 1.0.0 is live/, "1.0.0");
      await told(() => write("a.ts", versioned("greet", "0.9.0")), /greet 0.9.0 is live/, "0.9.0");
      await told(() => renameSync(path("a.ts"), path("b c.ts")), /is live/, "0.9.0");
      await told(() => rmSync(path("b c.ts")), /greet 0.9.0 is removed/);
      assert.equal(link.sim.stderr().match(/Serving MCP/g)!.length, 1);
    });
  }

  it("takes files as editors save them, and passes over what they leave", async () => {
    const strays = [
      ".#a.ts",
      "#a.ts#",
      "a.ts~",
      ".a.ts.swp",
      "a.ts___jb_tmp___",
      "4913",
      "a.d.ts",
      "a.test.ts",
      "_b.ts",
    ];
    for (const name of [...strays, "._a.ts", "README.md", "folder.ts/c.ts"]) write(name, "not { code");
    symlinkSync("loop.ts", path("loop.ts"));
    symlinkSync("nowhere", path("dangling.ts"));
    await start();
    const client = await open();
    const text = (version: string) => versioned("greet", version).replace(`=> "${version}"`, "=> `é\n${1}`");
    await after(() => write("a.ts", `\ufeff${text("1.0.0").replaceAll("\n", "\r\n")}`), /1.0.0 is live/);
    assert.equal(await client.text("greet"), "é\n1");
    await after(() => renameSync(write("a.ts.tmp.12", text("1.0.1")), path("a.ts")), /1.0.1 is live/);
    await after(() => (renameSync(path("a.ts"), path("a.ts~")), write("a.ts", text("1.0.2"))), /1.0.2 is live/);
    await after(() => (rmSync(path(""), { recursive: true }), write("a.ts", text("1.0.3"))), /1.0.3 is live/);
    await after(() => write("a.ts", text("1.0.4")), /1.0.4 is live/);
    assert.doesNotMatch(link.sim.stderr(), /not loaded/);
  });

  it("follows the files that a plugin imports, also one that is missing or broken at first", async () => {
    await start();
    const client = await open();
    const members = 'tools: [tool({ name: "word", run: () => word })]';
    const source = sourceOf("words", "1.0.0", members, 'import { word } from "./lib/deep/word";');
    mkdirSync(path("lib"));
    await after(() => write("words.ts", source), /Could not resolve/);
    await after(() => write("lib/deep/word.ts", "export const word = ;"), /Unexpected/);
    for (const word of ["one", "two"]) {
      await after(() => write("lib/deep/word.ts", `export const word = "${word}";`), /is live/);
      assert.equal(await client.text("word"), word);
    }
  });

  it("keeps the old version after each kind of mistake, and says what it is", async () => {
    write("a.ts", versioned("greet", "1.0.0"));
    await start();
    await link.sim.waitFor(/is live/);
    const client = await open();
    const mistakes: [string | Buffer, RegExp][] = [
      ["export default {", /does not compile[^]*a\.ts:1/],
      ["", /no default export|default export must be/],
      [Buffer.from(`\ufeff${versioned("greet", "2.0.0")}`, "utf16le"), /does not compile/],
      ["export default 7;", /default export must be a plugin/],
      [sourceOf("greet", "2.0.0", "", 'import Timer from "timer"; Timer.set();'), /cannot import "timer"/],
      [sourceOf("greet", "2.0.0", "", 'import "node:fs";'), /cannot import "node:fs"/],
      [sourceOf("greet", "2.0.0", "", "await 0;"), /Top-level await/],
      [sourceOf("Greet", "2.0.0"), /name is up to 32/],
      [sourceOf("greet", "2.0"), /three numbers/],
      [sourceOf("greet", "2.0.0", "tool: []"), /"tool"/],
      [sourceOf("greet", "2.0.0", 'tools: [tool({ name: "a b", run() {} })]'), /a name is at most/],
      [sourceOf("greet", "2.0.0", "", 'granted("log")("early");'), /while the plugin loads/],
      [sourceOf("greet", "2.0.0", "", 'granted("pump");'), /does not grant it "pump"/],
      [sourceOf("greet", "2.0.0", 'start() { throw new Error("no go"); }'), /no go/],
      [versioned("echo", "2.0.0"), /"echo" is already taken/],
    ];
    for (const [source, reason] of mistakes) {
      const [said] = await after(() => write("a.ts", source), /a\.ts is not loaded: [^]*greet 1.0.0 goes on serving/);
      assert.match(said, reason);
      assert.equal(await client.text("greet"), "1.0.0");
    }
    await after(() => write("a.ts", versioned("greet", "2.0.0")), /is live/);
    await after(() => write("b.ts", versioned("greet", "3.0.0")), /another plugin is named "greet"/);
    await after(() => rmSync(path("a.ts")), /3.0.0 is live/);
  });

  it("serves the examples", async () => {
    // The weather service is left out, so that nothing can call it.
    for (const name of ["countdown", "handbook", "soil"])
      write(`${name}.ts`, readFileSync(`${root}examples/plugins/${name}.ts`));
    await start({ app: "examples/plugin-host.ts" });
    await link.sim.waitFor(/soil 1.0.0 is live/);
    const client = await open(ERAS[1]);
    assert.equal(await client.text("countdown", { from: 2, stepMs: 5 }, { _meta: { progressToken: 1 } }), "Lift-off");
    assert.deepEqual(
      client.drain("notifications/progress").map(({ progress }) => progress),
      [1, 2],
    );
    assert.deepEqual(
      client.drain("notifications/message").map(({ data }) => data),
      ["2 to go", "1 to go"],
    );
    const read = async (uri: string) => (await client.result("resources/read", { uri })).contents[0].text;
    assert.match(await read("handbook://plants/basil"), /moist/);
    const { messages } = await client.result("prompts/get", { name: "check_up", arguments: { plant: "basil" } });
    assert.match(messages[0].content.text, /page on basil/);
    assert.match(await client.text("soil_is_dry"), /^{"dry":(true|false)}$/);

    const slow = client.start("tools/call", { name: "countdown", arguments: { from: 20 } });
    await eventually(async () => client.drain("notifications/message").length, "the first step");
    slow.cancel();
    await after(() => rmSync(path("countdown.ts")), /countdown 1.0.0 is removed/);
    assert.match(await read("soil://moisture"), /"value"/);
  });
});
