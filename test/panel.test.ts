// The panel's server, as its page uses it. test/interop/panel.test.ts has the page itself.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { startPanel } from "../cli/panel/server";
import { eventually } from "./fixtures/features/client";
import { startPanelSim, type PanelSim } from "./fixtures/hardware/panel";
import { call, textOf } from "./support/peer";
import { engines, startSim, startStdio } from "./support/sim";

async function send(url: string, headers = {}, body?: string) {
  const sent = request(url, { method: body === undefined ? "GET" : "POST", headers, agent: false });
  return (await once(sent.end(body), "response"))[0];
}

const JSON_TYPE = { "Content-Type": "application/json" };
const statusOf = async (...args: Parameters<typeof send>) => (await send(...args)).destroy().statusCode;
const set = (panel: string, key: unknown, value: unknown, headers = {}) =>
  statusOf(`${panel}set`, { ...JSON_TYPE, ...headers }, JSON.stringify({ key, value }));

/** The first view that passes the test. */
async function viewWhere(panel: string, test: (view: any) => unknown): Promise<any> {
  const events = await send(`${panel}events`);
  try {
    for await (const line of createInterface({ input: events })) {
      if (line.startsWith("data: ") && test(JSON.parse(line.slice(6)))) return JSON.parse(line.slice(6));
    }
    assert.fail("the panel ended");
  } finally {
    events.on("error", () => {}).destroy();
  }
}

const card = (view: any, name: string) => view.cards.find((each: any) => each.name === name);
const ready = (panel: string) => viewWhere(panel, (view) => view.heap.limit && card(view, "pump")?.text === "off");

for (const engine of engines) {
  describe(`the panel on ${engine}`, () => {
    let sim: PanelSim;
    before(async () => ready((sim = await startPanelSim({ engine })).panel));
    after(() => sim.stop());

    it("shows outputs from their pins, and the calls with their outcomes", async () => {
      await sim.call("set_pump", { on: true });
      await sim.call("set_vent", { degrees: 30 });
      await sim.call("set_fan", { percent: "é".repeat(2000) });
      await sim.call("missing");
      const view = await viewWhere(sim.panel, (each) => each.calls[3]?.outcome && card(each, "vent").text === "30°");
      assert.deepEqual([card(view, "pump").text, card(view, "pump").detail], ["on", "pin low"]);
      assert.deepEqual(
        view.calls.map(({ what, outcome }: any) => `${what} ${outcome}`),
        ["set_pump ok", "set_vent ok", "set_fan error", "missing error"],
      );
      assert.deepEqual([view.calls[1].given, view.calls[1].result], ['{"degrees":30}', "vent is at 30°."]);
      assert.match(view.calls[2].given, /^\{"percent":"éé.*…$/);
    });

    it("sets pins and sensors", async () => {
      const { key } = card(await viewWhere(sim.panel, Boolean), "air").controls[1];
      const apply = async (input: unknown, value: number) => assert.equal(await set(sim.panel, input, value), 204);
      await apply(4, 0);
      await apply(34, 0.75);
      await apply(key, 31);
      await eventually(async () => textOf(await sim.call("read_air")).includes('"temperature":31'), "the sensor");
      assert.equal(textOf(await sim.call("read_door")), '{"active":true}');
      assert.equal(textOf(await sim.call("read_soil")), '{"value":25,"unit":"%"}');
    });

    it("refuses other sites, other files and settings that the page does not offer", async () => {
      const { panel } = sim;
      assert.equal(await statusOf(panel), 200);
      assert.equal(await statusOf(`${panel}events`, { Host: "localhost.example" }), 403);
      assert.equal(await set(panel, 4, 1, { Origin: "http://localhost.example" }), 403);
      assert.equal(await set(panel, 4, 1, { Origin: "null" }), 403);
      assert.equal(await set(panel, 4, 1, { "Content-Type": "text/plain" }), 415);
      assert.equal(await statusOf(`${panel}..%2fserver.ts`), 404);
      assert.equal(await statusOf(`${panel}set`, JSON_TYPE, "{"), 400);
      assert.equal(await set(panel, "x".repeat(2000), 1), 413);
      for (const [key, value] of [
        [26, 0],
        [34, 2],
        [34, "1"],
        ["x", 1],
      ])
        assert.equal(await set(panel, key, value), 400);
    });

    it("ends with an app on standard input", async () => {
      const piped = startStdio({ app: "examples/greenhouse.ts", engine, args: ["--panel-port", "0"] });
      const [, panel] = await piped.waitFor(/The panel is at (\S+)\n/);
      await ready(panel);
      piped.send(call("set_light", { on: true }));
      await viewWhere(panel, (view) => view.calls[0]?.result === "light is on.");
      piped.end();
      assert.equal(await piped.exited, 0);
    });
  });
}

describe("the panel", () => {
  it("takes under 2 KB of the device's heap, however many calls it lists", async () => {
    const [plain, shown] = [await startSim({ app: "examples/greenhouse.ts" }), await startPanelSim({})];
    try {
      await ready(shown.panel);
      const body = JSON.stringify(call("set_fan", { percent: 5 }));
      const used = [];
      for (const sim of [plain, shown]) {
        for (let calls = 0; calls < 150; calls++)
          await (await fetch(sim.url, { method: "POST", headers: JSON_TYPE, body })).text();
        used.push((await sim.heap()).used);
      }
      assert.ok(used[1] - used[0] < 2048, `${used}`);
      assert.equal((await viewWhere(shown.panel, (view) => view.calls.at(-1).number > 100)).calls.length, 100);
    } finally {
      await Promise.all([plain.stop(), shown.stop()]);
    }
  });

  it("keeps its page and its inputs when --watch starts the app again", async () => {
    const folder = mkdtempSync(join(tmpdir(), "panel-"));
    const app = join(folder, "app.ts");
    const write = (name: string) =>
      writeFileSync(
        app,
        `import { defineServer } from "mcp-xs";
        import { digitalIn } from "mcp-xs/hardware";
        export default defineServer({ name: "a", version: "1", tools: [digitalIn({ name: "${name}", pin: 4 })] });`,
      );
    write("first");
    const sim = await startPanelSim({ app, args: ["--watch"] });
    try {
      await viewWhere(sim.panel, (view) => card(view, "first"));
      assert.equal(await set(sim.panel, 4, 1), 204);
      write("second");
      await viewWhere(sim.panel, (view) => card(view, "second")?.text === "active");
      assert.equal(textOf(await sim.call("read_second")), '{"active":true}');
    } finally {
      await sim.stop();
      rmSync(folder, { recursive: true });
    }
  });

  it("is only at a secret path when the app has a token", async () => {
    const sim = await startPanelSim({ args: ["--token", "s3cret"] });
    try {
      await ready(sim.panel);
      const open = new URL("/", sim.panel).href;
      const statuses = [statusOf(sim.panel), statusOf(open), statusOf(`${open}events`), set(open, "door", 1)];
      assert.deepEqual(await Promise.all(statuses), [200, 403, 403, 403]);
    } finally {
      await sim.stop();
    }
  });

  it("drops a connection to the device's port that does not start with the key", async () => {
    const { port } = await startPanel(0);
    for (const start of ["key 5\nwrong", "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n", "about 2\n{}"]) {
      const socket = connect(port, "127.0.0.1");
      socket.write(start);
      await once(socket.resume(), "close");
    }
  });
});
