// `sim` in a project, and `sim --watch`.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { cli, scratch, startCli } from "./support/cli";

const SERVING = /Serving MCP at (\S+)[^]*Try: .*\n/;
const APP = `
  import { defineServer, tool } from "mcp-xs";
  import board from "mcp-xs/board";
  import { word } from "./parts/word";
  const say = tool({ name: "say", run: () => word + " " + board.name });
  const crash = tool({ name: "crash", run: () => void Promise.reject(new Error("lost")) });
  export default defineServer({ name: "app", version: "1.0.0", tools: [say, crash] });`;
const SETTINGS = "version: 1\nname: fan\nboard: esp32c3\n";

describe("mcp-xs sim in a project", () => {
  const space = scratch();
  const say = async (url: string) => (await cli(space.folder, ["call", url, "say"])).all;
  beforeEach(() => {
    space.write("app.ts", APP);
    space.write("parts/word.ts", 'export const word = "one";');
    space.write("mcp-xs.yaml", SETTINGS);
  });

  it("takes the app, name, board and limits from the settings, and on loopback never reads .env", async () => {
    space.write("mcp-xs.yaml", `${SETTINGS}limits:\n  maxBodyBytes: 600\n`);
    space.write(".env", "MCP_XS_TOKEN=secret\nnot a line");
    const [, url] = await space.keep(startCli(space.path("parts"), ["sim", "--port", "0"])).waitFor(SERVING);
    assert.equal(await say(url), "one esp32c3\n");
    assert.match((await cli(space.folder, ["discover", url])).stdout, /Name: +fan/);
    const headers = { "Content-Type": "application/json" };
    assert.equal((await fetch(url, { method: "POST", headers, body: " ".repeat(601) })).status, 413);
  });

  it("takes --board over the settings", async () => {
    const [, url] = await space.keep(startCli(space.folder, ["sim", "--port=0", "--board=esp32s3"])).waitFor(SERVING);
    assert.equal(await say(url), "one esp32s3\n");
    assert.match((await cli(space.folder, ["sim", "--board", "esp32c9"])).stderr, /--board.*esp32c6/);
  });

  it("with --watch follows every file on one port, through compile errors, and shows an abort", async () => {
    const sim = space.keep(startCli(space.folder, ["sim", "--watch", "--port", "0"]));
    const [, url] = await sim.waitFor(SERVING);
    function after(change: () => unknown, pattern = SERVING) {
      const from = sim.stderr().length;
      change();
      return sim.waitFor(pattern, from);
    }

    // As an editor saves: a new file takes the old one's place.
    await after(() => renameSync(space.write("parts/new", 'export const word = "two";'), space.path("parts/word.ts")));
    assert.equal(await say(url), "two esp32c3\n");
    await after(() => space.write("parts/word.ts", 'export * from "./more";'), /word\.ts:1[^]*still being served/);
    assert.equal(await say(url), "two esp32c3\n");
    await after(() => space.write("parts/more.ts", 'export const word = "three";'));
    await after(() => space.write("mcp-xs.yaml", SETTINGS.replace("c3", "c6")));
    assert.equal(await say(url), "three esp32c6\n");

    await after(() => cli(space.folder, ["call", url, "crash"]), /XS abort[^]*exit 70\). Waiting for a change/);
    assert.match(await say(url), /ECONNREFUSED/);
    await after(() => space.write("app.ts", `${APP}\n`));
    assert.equal(await say(url), "three esp32c6\n");
    await sim.stop();
    assert.match(await say(url), /ECONNREFUSED/);
  });

  it("with --watch starts on an app that does not compile, and leaves nothing behind when killed", async () => {
    space.write("app.ts", "export default {");
    const sim = space.keep(startCli(space.folder, ["sim", "--watch", "--port", "0", "--engine", "node"]));
    await sim.waitFor(/does not compile[^]*Waiting for a change/);
    space.write("app.ts", APP);
    const [, url] = await sim.waitFor(SERVING);
    sim.child.kill("SIGKILL");
    await sim.exited;
    assert.match(await say(url), /ECONNREFUSED/);
  });
});
