// tools, call, discover and selftest against the simulator, over HTTP and over a pseudo-terminal.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArguments } from "../cli/client/arguments";
import { isTarget } from "../cli/client/target";
import { cli, openCable, scratch, startCli } from "./support/cli";
import { type Sim, startSim, startStdio } from "./support/sim";

const TOKEN = "s3cret-T0ken";

describe("a tool's arguments on the command line", () => {
  const types = { text: "string", count: "integer", on: "boolean", list: "array", either: ["string", "number"] };
  const properties = {
    ...Object.fromEntries(Object.entries(types).map(([key, type]) => [key, { type }])),
    pin: { enum: [2, 4] },
  };
  const parse = (...words: string[]) =>
    parseArguments({ name: "t", inputSchema: { type: "object", properties } }, words);

  it("are typed by the schema", () => {
    assert.deepEqual(parse("text=007", "count=007", "on=off", "list=[1]", "either=1.5", "pin=4"), {
      ...{ text: "007", count: 7, on: false, list: [1], either: 1.5, pin: 4 },
    });
    assert.deepEqual(parse('{"count":1,"other":2}', "text=a=b", "either=x"), {
      count: 1,
      other: 2,
      text: "a=b",
      either: "x",
    });
  });

  const mistakes: [string, RegExp][] = [
    ["count=", /count must be of type integer/],
    ["count=1,5", /such as count=42/],
    ["count=9007199254740993", /too large/],
    ["on=1x", /on=true/],
    ["cuont=1", /Did you mean "count"/],
    ["{count:1}", /not JSON/],
    ["hello", /not key=value/],
  ];
  for (const [word, message] of mistakes) it(`explain ${word}`, () => assert.throws(() => parse(word), message));

  it("are told from a target", () => {
    const targets = ["http://a/mcp", "fan.local", "10.0.0.2", "host:80/mcp", "[::1]:80", "/dev/ttyUSB0", "COM3"];
    assert.deepEqual([...targets, "echo", "fan.set", "pump/on", "localhost_info"].filter(isTarget), targets);
  });
});

describe("the client commands", () => {
  const space = scratch();
  let sim: Sim;
  before(async () => (sim = await startSim({ args: ["--token", TOKEN, "--verbose"] })));
  after(() => sim.stop());
  const mcp = (...args: string[]) => cli(space.folder, args);
  beforeEach(() => {
    const transports = `transports:\n  http:\n    port: ${sim.port}\n`;
    space.write("mcp-xs.yaml", `version: 1\nname: fan\nboard: esp32\naddress: 127.0.0.1\n${transports}`);
    space.write(".env", `MCP_XS_TOKEN=${TOKEN}\n`);
  });

  it("list the tools of the project's device", async () => {
    assert.match((await mcp("tools")).stdout, /^sleep \(read-only\): Wait.*\n +ms: integer from 0 to 60000$/m);
    assert.equal(JSON.parse((await mcp("tools", "--json")).stdout)[0].name, "echo");
  });

  it("call a tool, with progress apart from the result", async () => {
    assert.equal((await mcp("call", "add", "a=-2", '{"b":5}')).stdout, '{"sum":3}\n');
    const { code, stdout, stderr } = await mcp("call", sim.url, "sleep", "ms=100");
    assert.deepEqual([code, stdout], [0, "slept 100 ms\n"]);
    assert.match(stderr, /progress: 50%/);
  });

  it("keep a device's control characters from the terminal", async () => {
    assert.equal((await mcp("call", "echo", "text=a\x1b[2Jb")).stdout, "a[2Jb\n");
  });

  it("exit with 1 on a tool's error and on an unknown tool", async () => {
    const failed = await mcp("call", "sleep", "ms=-1");
    assert.deepEqual([failed.code, failed.stdout], [1, ""]);
    assert.match(failed.stderr, /sleep failed: .*"ms"/);
    const unknown = await mcp("call", "ehco");
    assert.equal(unknown.code, 1);
    assert.match(unknown.stderr, /Did you mean "echo"/);
  });

  it("stop a call on Ctrl-C", async () => {
    const call = space.keep(startCli(space.folder, ["call", "sleep", "ms=9000"]));
    await call.waitFor(/progress/);
    call.child.kill("SIGINT");
    assert.equal(await call.exited, 1);
    assert.match(call.stderr(), /cancelled/);
  });

  it("show a device's identity", async () => {
    assert.match(
      (await mcp("discover", `127.0.0.1:${sim.port}`)).stdout,
      /mcp-xs-demo[^]*2026-07-28\nCapabilities: tools/,
    );
  });

  it("send the token of .env to no other server, unless told to", async () => {
    const seen: (string | undefined)[] = [];
    const other = createServer((request, response) => {
      seen.push(request.headers.authorization);
      response.writeHead(401).end();
    }).listen(0, "127.0.0.1");
    space.keep({ stop: () => other.close() });
    await once(other, "listening");
    const url = `http://127.0.0.1:${(other.address() as AddressInfo).port}/mcp`;
    assert.match(
      (await cli(space.folder, ["tools", url], { MCP_XS_TOKEN: TOKEN })).stderr,
      /asks for a token.*--with-token/,
    );
    assert.deepEqual(new Set(seen), new Set([undefined]));
    const { stderr } = await mcp("tools", url, "--with-token");
    assert.match(stderr, /refuses the token/);
    assert.equal(seen.at(-1), `Bearer ${TOKEN}`);
    assert.ok(!stderr.includes(TOKEN));
  });

  it("reach a device on a serial port, past its console's text", async () => {
    const cable = space.keep(await openCable(space.folder));
    const device = space.keep(startStdio());
    cable.child.stdout.pipe(device.child.stdin);
    device.child.stdout.on("data", (bytes) => cable.child.stdin.write(`rst:0x1 {boot}\r\n\xff{noise ${bytes}`));
    assert.equal((await mcp("call", cable.path, "echo", "text=héllo")).all, "héllo\n");
    space.write("mcp-xs.yaml", "version: 1\nname: fan\nboard: esp32\ntransports: serial\n");
    assert.match((await cli(space.folder, ["tools"], { UPLOAD_PORT: cable.path })).all, /^echo/);
  });

  it("run the self-test against the demo, and fail it against another app", async () => {
    const passed = await mcp("selftest", sim.url);
    assert.equal(passed.code, 0, passed.all);
    assert.match(passed.stdout, /ok +A call without the token: refused with 401/);
    const other = space.keep(await startSim({ app: "examples/conformance.ts" }));
    const failed = await mcp("selftest", other.url);
    assert.equal(failed.code, 1);
    assert.match(failed.stdout, /FAIL .*does not serve the demo/);
  });
});
