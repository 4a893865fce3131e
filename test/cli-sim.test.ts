import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../cli/bundle";
import { cached } from "../cli/cache";
import { engines, root, run, type Running, simCommand, type SimOptions, startSim, startStdio } from "./support/sim";

const APP = `
  import { defineServer, tool } from "mcp-xs";
  const hello = tool({ name: "hello", description: "Greets", run: () => { console.log("greeted"); return "hi"; } });
  export default defineServer({ name: "elsewhere", version: "1.0.0", tools: [hello] });`;
const CALL = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "hello" } };

function post(url: string, body: object, headers = {}) {
  headers = { "Content-Type": "application/json", ...headers };
  return fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
}

describe("mcp-xs sim", () => {
  let folder: string;
  let running: Running | undefined;
  before(() => (folder = mkdtempSync(join(tmpdir(), `mcp-xs it's a "test" `))));
  after(() => rmSync(folder, { recursive: true }));
  afterEach(() => running?.stop());

  function write(source: string, name = "app.ts") {
    writeFileSync(join(folder, name), source);
    return join(folder, name);
  }

  async function assertFails(options: SimOptions, message: RegExp) {
    running = run(simCommand(options));
    assert.equal(await running.exited, 1, running.stderr());
    assert.match(running.stderr(), message);
    return running.stderr();
  }

  for (const engine of engines) {
    describe(`on ${engine}`, () => {
      it("serves an app from the folder where it was typed, and prints a curl line that works", async () => {
        write(APP);
        const sim = (running = await startSim({ app: "app.ts", engine, env: { INIT_CWD: folder } }));
        const [, curl] = await sim.waitFor(/^Try: (.*)$/m);
        const reply = execSync(`${curl} --silent --noproxy '*' --max-time 30`, { encoding: "utf8" });
        assert.equal(JSON.parse(reply).result.tools[0].name, "hello");
      });

      it("takes --name and --verbose", async () => {
        const sim = (running = await startSim({ engine, args: ["--name", 'the "é" one', "--verbose"] }));
        const { result } = await (await post(sim.url, { jsonrpc: "2.0", id: 1, method: "initialize" })).json();
        assert.equal(result.serverInfo.name, 'the "é" one');
        await sim.waitFor(/initialize/);
      });

      it("requires the token of --token, and never prints it", async () => {
        const sim = (running = await startSim({ app: write(APP), engine, args: ["--token", "s3cret", "--verbose"] }));
        assert.equal((await post(sim.url, CALL)).status, 401);
        assert.equal((await post(sim.url, CALL, { Authorization: "Bearer s3cret" })).status, 200);
        await sim.stop();
        assert.match(sim.stderr(), /Bearer <token>/);
        assert.doesNotMatch(sim.stderr(), /s3cret/);
      });

      it("ignores MCP_XS_TOKEN on loopback", async () => {
        const sim = (running = await startSim({ app: write(APP), engine, env: { MCP_XS_TOKEN: "s3cret" } }));
        assert.equal((await post(sim.url, CALL)).status, 200);
      });

      it("keeps standard output for the protocol, and exits at the end of input", async () => {
        const sim = (running = startStdio({ app: write(APP), engine }));
        sim.send(CALL);
        sim.end();
        assert.equal(JSON.parse((await sim.nextLine())!).result.content[0].text, "hi");
        assert.equal(await sim.nextLine(), undefined);
        assert.equal(await sim.exited, 0);
        assert.match(sim.stderr(), /greeted/);
      });

      it("names --port when the port is in use", async () => {
        const server = createServer().listen(0, "127.0.0.1");
        await once(server, "listening");
        const args = ["--port", `${(server.address() as AddressInfo).port}`];
        await assertFails({ engine, args }, /port is in use.*--port/).finally(() => server.close());
      });

      const mistakes: [string, string, RegExp][] = [
        ["a compile error", "export default {", /does not compile[^]*app\.ts:1/],
        ["an unknown subpath", 'export { default } from "mcp-xs/nope";', /no module "mcp-xs\/nope".*mcp-xs\/http/],
        ["a missing default export", "export const app = 1;", /app\.ts has no default export/],
        ["a default export that is no app", "export default { tools: [] };", /defineServer/],
        ["an error while loading", `${APP} throw new Error("no sensor");`, /failed to load.*no sensor/],
      ];
      for (const [name, source, message] of mistakes) {
        it(`explains ${name}`, () => assertFails({ app: write(source), engine, args: ["--port", "0"] }, message));
      }
    });
  }

  it("refuses a timer at the top level on XS, as a board's build does", async () => {
    const app = write(`import Timer from "timer"; ${APP} Timer.set(() => {}, 1);`);
    await assertFails({ app, args: ["--port", "0"] }, /Timer is not available while the app loads/);
  });

  it("stops when `npm start` is stopped", async () => {
    running = run({ ...simCommand(), command: "npm", args: ["start", "--", "--port", "0"] });
    const [, url] = await running.waitFor(/Serving MCP at (\S+)/);
    await running.stop();
    await assert.rejects(post(url, CALL));
  });

  it("gives XS the heap of --heap", async () => {
    running = await startSim({ args: ["--heap", "48k"] });
    const { limit, used } = await running.heap();
    assert.equal(limit, 48 * 1024);
    assert.ok(used > 0 && used < limit);
  });

  const badArguments: [string[], RegExp][] = [
    [["missing.ts"], /no app file at .*missing\.ts/],
    [["--port", "65536"], /--port.*up to 65535/],
    [["--port", "80x"], /--port.*up to 65535/],
    [["--heap", "lots"], /--heap.*such as 64k/],
    [["--heap", "64"], /--heap.*from 1k/],
    [["--engine", "v8"], /xs, node/],
    [["--host", "my host"], /--host.*IP address/],
    [["--name", ""], /--name/],
    [["--token", ""], /--token/],
    [["--stdio", "--port", "1"], /--stdio.*--port/],
    // The file is missing too, so that nothing would listen even if the check were lost.
    [["missing.ts", "--host", "0.0.0.0"], /--token.*MCP_XS_TOKEN/],
  ];
  for (const [args, message] of badArguments) {
    it(`explains ${JSON.stringify(args)} without a stack`, async () => {
      assert.doesNotMatch(await assertFails({ args }, message), /^\s+at /m);
    });
  }

  it("points to --engine node when there is no C compiler", async () => {
    await assertFails({ args: ["--stdio"], env: { CC: join(root, "no-such-cc") } }, /not installed[^]*--engine node/);
  });

  it("refuses an engine source with another checksum", async () => {
    mkdirSync(join(folder, "bin"));
    const npm = '#!/bin/sh\nfor last; do :; done\necho altered > "$last/xsnap.tgz"\n';
    writeFileSync(join(folder, "bin", "npm"), npm, { mode: 0o755 });
    const env = { MCP_XS_CACHE: join(folder, "cache"), PATH: `${join(folder, "bin")}:${process.env.PATH}` };
    await assertFails({ args: ["--stdio"], env }, /pinned checksum/);
    assert.deepEqual(readdirSync(env.MCP_XS_CACHE), []);
  });

  it("leaves one whole cache entry when two builds race", async () => {
    const saved = process.env.MCP_XS_CACHE;
    process.env.MCP_XS_CACHE = join(folder, "race");
    try {
      const make = (name: string) => cached("x", ["same"], async (draft) => writeFileSync(join(draft, name), ""));
      const [one, other] = await Promise.all([make("a"), make("b")]);
      assert.equal(one, other);
      assert.equal(readdirSync(one).length, 1);
      assert.equal(readdirSync(process.env.MCP_XS_CACHE).length, 1);
    } finally {
      process.env.MCP_XS_CACHE = saved ?? "";
    }
  });

  it("bundles only the transport in use", async () => {
    const program = (name: string) =>
      bundle({ entry: `export { ${name} as default } from "./host-sim/start.ts";`, engine: "xs" });
    assert.match(await program("serveHttp"), /HTTP\/1\.1/);
    assert.doesNotMatch(await program("serveStdio"), /HTTP\/1\.1/);
  });
});
