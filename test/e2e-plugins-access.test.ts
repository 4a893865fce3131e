// The access layers round a plugin's entries, which the build has not seen.
import assert from "node:assert/strict";
import { tokenOf } from "./fixtures/access/agents";
import { assertError, textOf } from "./support/peer";
import { hostApp, sharedDevice, sourceOf, TOKEN } from "./support/plugins";

const LAYERS = `extensions: [
  roles({
    roles: {
      viewer: { tools: ["echo"] },
      gentle: { tools: ["fan", "tell"], constraints: { fan: { properties: { percent: { maximum: 50 } } } } },
    },
    agents: { ann: "viewer", bob: "gentle" },
  }),
  governor({ tools: { rare: { calls: 1, perMs: 3_600_000 } } }),
  guard(),
]`;

function ventilation(version: string, argument = "percent", more = ""): string {
  const inputSchema = `{ type: "object", properties: { ${argument}: { type: "integer" } }, ${more} }`;
  return sourceOf(
    "ventilation",
    version,
    `tools: [
      tool({ name: "fan", inputSchema: ${inputSchema}, run: (args) => "fan " + args.${argument} }),
      tool({ name: "tell", run: (_, { caller }) => caller + " ${TOKEN}" }),
      tool({ name: "rare", run: () => "rare" }),
    ],
    resources: [resource({ uri: "fan://speed", name: "speed", read: () => "0" })],
    prompts: [prompt({ name: "air", get: () => "Air the room" })]`,
  );
}

describe("a plugin under roles, a governor and a guard", () => {
  const shared = sharedDevice(() => ({
    app: hostApp({ imports: 'import { governor, guard, roles } from "mcp-xs/access";', more: LAYERS }),
    args: ["ann", "bob"].flatMap((agent) => ["--agent", `${agent}=${tokenOf(agent)}`]),
  }));
  const ask = (agent: string, method: string, params?: object) => shared.device.ask(method, params, tokenOf(agent));
  const call = (agent: string, name: string, args?: object) => ask(agent, "tools/call", { name, arguments: args });
  const listed = async (agent: string, kind: string) =>
    (await ask(agent, `${kind}/list`)).result[kind].map(({ name }: any) => name);
  let major = 0;
  const install = (...shape: string[]) => shared.device.install(ventilation(`${++major}.0.0`, ...shape));
  beforeEach(() => install());

  it("is hidden from an agent whose role lacks its entries", async () => {
    const lists = await Promise.all(["tools", "resources", "prompts"].map((kind) => listed("ann", kind)));
    assert.deepEqual(lists, [["echo"], [], []]);
    assert.deepEqual(await listed("bob", "tools"), ["fan", "tell"]);
    assertError(await call("ann", "fan", { percent: 1 }), -32602, /unknown tool/);
    assertError(await ask("ann", "resources/read", { uri: "fan://speed" }), -32002);
    assertError(await ask("ann", "prompts/get", { name: "air" }), -32602);
  });

  it("is held to a role's constraints, and hidden once it renames what they bound", async () => {
    assert.equal(textOf(await call("bob", "fan", { percent: 50 })), "fan 50");
    assertError(await call("bob", "fan", { percent: 51 }), 2006);
    for (const more of ["", "additionalProperties: false"]) {
      await install("speed", more);
      assertError(await call("bob", "fan", { speed: 100 }), -32602, /unknown tool/);
      assert.deepEqual(await listed("bob", "tools"), ["tell"]);
      assert.equal(await shared.device.text("fan", { speed: 100 }), "fan 100");
    }
  });

  it("is held to them where it takes arguments of any name", async () => {
    await install("speed", 'additionalProperties: { type: "integer" }');
    assert.equal(textOf(await call("bob", "fan", { speed: 1 })), "fan 1");
    assertError(await call("bob", "fan", { percent: 51 }), 2006);
  });

  it("keeps its tool's rate across a swap, and has its results redacted", async () => {
    assert.equal(await shared.device.text("rare"), "rare");
    await install();
    assertError(await shared.device.call("rare"), 2001);
    assert.equal(textOf(await call("bob", "tell")), "bob [redacted]");
  });
});
