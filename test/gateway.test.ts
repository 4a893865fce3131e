// The gateway between the official clients and simulated devices on HTTP.
import assert from "node:assert/strict";
import { Labels, publicName, splitName } from "../cli/gateway/names";
import { scratch } from "./support/cli";
import {
  connect,
  type Connected,
  DEVICE_APP,
  MODERN_META,
  passesThrough,
  startGateway,
  textOf,
  until,
} from "./support/gateway";
import { type Sim, startSim } from "./support/sim";

describe("the gateway", () => {
  let sim: Sim;
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  before(async () => {
    sim = await startSim({ app: DEVICE_APP });
    gateway = await startGateway([sim.url]);
  });
  after(() => Promise.all([gateway.stop(), sim.stop()]));

  for (const kind of ["v1", "v2"] as const) {
    for (const place of ["stdio", "a port"]) {
      describe(`with the ${kind} client on ${place}`, () => {
        let connected: Connected;
        before(async () => (connected = await connect(kind, place === "stdio" ? [sim.url] : gateway.url)));
        after(() => connected.stop());
        passesThrough(kind, "device", () => connected);
      });
    }
  }

  it("passes tasks through", async () => {
    const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
    const _meta = { ...MODERN_META, "io.modelcontextprotocol/clientCapabilities": capabilities };
    async function request(method: string, params: any) {
      const mirror = {
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": method,
        "Mcp-Name": params.name ?? params.taskId,
      };
      const headers = { ...mirror, "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } });
      const { result, error }: any = await (await fetch(gateway.url, { method: "POST", headers, body })).json();
      assert.equal(error, undefined);
      return result;
    }
    const reaches = async (taskId: string, status: string) => {
      await until(async () => (await request("tasks/get", { taskId })).status === status);
      return request("tasks/get", { taskId });
    };
    const { resultType, taskId } = await request("tools/call", { name: "device_job_long" });
    assert.deepEqual([resultType, splitName(taskId)[0]], ["task", "device"]);
    const [key] = Object.keys((await reaches(taskId, "input_required")).inputRequests);
    await request("tasks/update", {
      taskId,
      inputResponses: { [key]: { action: "accept", content: { name: "Ada" } } },
    });
    assert.equal(textOf((await reaches(taskId, "completed")).result), "Ada");

    const slow = await request("tools/call", { name: "device_job", arguments: { ms: 60_000 } });
    await request("tasks/cancel", { taskId: slow.taskId });
    await reaches(slow.taskId, "cancelled");
  });
});

describe("the gateway's names", () => {
  const space = scratch();
  const keep = async <T extends { stop(): unknown }>(started: Promise<T>) => space.keep(await started);

  it("fit clients, and differ for every device and tool", () => {
    const words = ["a", "a_b", "a-b", "a.b", "b_c", "c", "", "_", "é", "x".repeat(80), `${"x".repeat(80)}y`];
    const changed = [new Labels([]).of("", "a_b", false)!, splitName(publicName("a", "a.b"))[1]];
    const labels = new Labels([]);
    const names = [...words, ...changed.slice(0, 1)].flatMap((device) => {
      const label = labels.of(`at ${device}`, device, false)!;
      const own = [...words, changed[1]].map((tool) => publicName(label, tool));
      for (const name of own) assert.deepEqual([/^[\w-]{1,64}$/.test(name), splitName(name)[0]], [true, label]);
      return own;
    });
    assert.equal(new Set(names).size, names.length);
  });

  it("never pass to another device", () => {
    const labels = new Labels(["given"]);
    assert.equal(labels.of("here", "fan", false), "fan");
    assert.match(labels.of("there", "fan", false)!, /^fan--/);
    assert.match(labels.of("there", "given", false)!, /^given--/);
    assert.equal(labels.of("here", "fan", true), "fan");
  });

  it("lead each call to its own device, in whatever order the targets are given", async () => {
    const app = (mark: string, tool: string) =>
      space.write(
        `${mark}.ts`,
        `import { defineServer, tool } from "mcp-xs";
        const zone = { type: "string", "x-mcp-header": "Zone" } as const;
        const inputSchema = { type: "object", properties: { zone } } as const;
        const only = tool({ name: "${tool}", inputSchema, run: ({ zone }) => "${mark}" + zone });
        export default defineServer({ name: "app", version: "1", tools: [only] });`,
      );
    const devices = [
      ["a_b", "c"],
      ["a", "b_c"],
      ["twin", "t"],
      ["twin", "t"],
    ];
    const sims = await Promise.all(
      devices.map(([name, tool], at) =>
        keep(startSim({ app: app(`${at}`, tool), engine: "node", args: ["--name", name] })),
      ),
    );
    async function routes(urls: string[]) {
      const { names, call } = await keep(connect("v1", urls));
      return Promise.all((await names()).map(async (name) => `${name} ${textOf(await call(name, { zone: " é" }))}`));
    }
    const found = await routes(sims.map(({ url }) => url));
    assert.match(found.join(), /^a_b_c 1 é,a-b--\w{8}_c 0 é,twin--\w{8}_t ([23]) é,twin--\w{8}_t (?!\1)[23] é$/);
    assert.deepEqual(await routes(sims.map(({ url }) => url).reverse()), found);
  });
});
