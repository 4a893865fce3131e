// What of the access layers is HTTP's own, the callers that have no token, the example, and a board's secrets.
import assert from "node:assert/strict";
import { servingAgents, tokenOf } from "./fixtures/access/agents";
import { runBoard, toolCall } from "./fixtures/board/board";
import { eventually, NEWEST_LEGACY, serving } from "./fixtures/features/client";
import { http, stdio } from "./fixtures/features/links";
import { assertError, call, MODERN, request, textOf } from "./support/peer";
import { engines, startSim } from "./support/sim";
import { post, Wire } from "./support/wire";

describe("access over one HTTP connection", () => {
  const bench = servingAgents(http, "governed");
  let wire: Wire;
  beforeEach(async () => (wire = await Wire.open(bench.link.sim.port!)));
  afterEach(() => wire.close());

  const headersOf = (caller: string, session?: string) => ({
    Authorization: `Bearer ${tokenOf(caller)}`,
    "Mcp-Session-Id": session,
  });
  const send = (caller: string, message: object, session?: string) =>
    wire.send(post(message, headersOf(caller, session))).response();

  it("takes the caller of each request from its own token", async () => {
    for (const caller of ["ann", "ann", "dee", "ann"])
      assert.equal(textOf(JSON.parse((await send(caller, call("whoami"))).text)), caller);
  });

  it("gives another caller nothing with a session's id", async () => {
    const { headers } = await send("ann", request("initialize", { protocolVersion: NEWEST_LEGACY }));
    const session = headers["mcp-session-id"];
    await send("ann", request("logging/setLevel", { level: "debug" }), session);
    const logged = async (caller: string) => (await send(caller, call("log"), session)).text.includes('"debug"');
    assert.deepEqual([await logged("ann"), await logged("dee")], [true, false]);
    const url = `http://127.0.0.1:${bench.link.sim.port}/mcp`;
    assert.equal((await fetch(url, { method: "DELETE", headers: headersOf("dee", session) as any })).status, 200);
    assert.equal(await logged("ann"), true);
  });

  it("sends the governor's refusals with status 200, and slowed logins with 429 and Retry-After", async () => {
    for (let calls = 0; calls < 2; calls++) await send("ann", call("rare"));
    const limited = await send("ann", call("rare"));
    assert.deepEqual([limited.status, JSON.parse(limited.text).error.code], [200, 2001]);
    for (let tries = 0; tries < 3; tries++) await bench.login("guess");
    const { status, headers } = await send("eve", call("whoami"));
    assert.deepEqual([status, Number(headers["retry-after"]) > 0], [429, true]);
  });
});

for (const engine of engines) {
  describe(`callers without a token on ${engine}`, () => {
    const app = "test/fixtures/access/apps/viewed.ts";
    for (const [caller, connect] of [
      ["local", stdio],
      ["anonymous", http],
    ] as const) {
      describe(caller, () => {
        const bench = serving(connect, { app, engine });

        it("has every right on this machine", async () => {
          const client = await bench.open(MODERN);
          assert.equal(await client.text("whoami"), caller);
          assert.equal((await client.result("audit/read")).entries[0].caller, caller);
        });
      });
    }
  });

  describe(`a board with a guard on ${engine}`, () => {
    it("redacts the Wi-Fi password, and the secrets given at its start", async () => {
      const board = runBoard(engine, "guarded");
      let output = "";
      board.child.stdout.on("data", (text) => (output += text));
      board.child.stdin.write(`${toolCall(1, "echo", { text: "password 9c1e, given at start" })}\n`);
      await eventually(async () => output.includes('"result"'), "the reply").finally(board.stop);
      assert.match(output, /"text":"\[redacted\], \[redacted\]"/);
    });
  });
}

describe("examples/access.ts", () => {
  const args = ["--token", tokenOf("owner"), "--agent", `dashboard=${tokenOf("dashboard")}`];
  // The preloaded program has no pins.
  const bench = serving(http, { app: "examples/access.ts", args, env: { MCP_XS_PRELOADED: "" } });

  it("lets the dashboard read, and the owner switch the pump twice and see the trail", async () => {
    const dashboard = await bench.open(NEWEST_LEGACY, {}, tokenOf("dashboard"));
    const owner = await bench.open(MODERN, {}, tokenOf("owner"));
    assert.ok((await dashboard.list("tools")).every(({ annotations }) => annotations.readOnlyHint));
    await dashboard.text("time");
    await dashboard.result("resources/read", { uri: "plan://watering" });
    assertError(await dashboard.call("set_pump", { on: true }), -32602, /unknown tool/);
    assertError(await dashboard.request("audit/read"), -32601);
    for (const on of [true, false]) await owner.text("set_pump", { on });
    assertError(await owner.call("set_pump", { on: true }), 2001);
    const outcomes = (await owner.result("audit/read")).entries.map(({ outcome }) => outcome);
    assert.deepEqual(outcomes, ["ok", "ok", "refused", "refused", "ok", "ok", "refused"]);
    const { calls, refusals, connections } = await dashboard.result("metrics/read");
    assert.deepEqual([calls, refusals, connections.open >= 2], [4, 3, true]);
  });
});

describe("a start that the layers refuse", () => {
  const refuses = (app: string, args: string[], reason: RegExp) =>
    assert.rejects(
      startSim({ app: `test/fixtures/access/apps/${app}.ts`, args }).then((sim) => sim.stop()),
      reason,
    );

  it("names a weak token, and a heap that is too small for them", async () => {
    await refuses("guarded", ["--token", "fifteen-letters"], /at least 16 characters/);
    await refuses("guarded", ["--token", tokenOf("owner"), "--agent", "ann=fifteen-letters"], /at least 16 characters/);
    await refuses("everything", ["--heap", "16k"], /need a heap of \d+ bytes/);
  });
});
