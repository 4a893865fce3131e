// What a build with the access layers holds and refuses, and who has no rights by default.
import assert from "node:assert/strict";
import { bundle } from "../cli/bundle";
import { importDeviceCode } from "./support/device-code";
import { root } from "./support/sim";

describe("the access layers in a build", () => {
  const modulesOf = async (app: string) => {
    const entry = `import app from "${root}${app}"; import { serveHttp } from "${root}host-sim/start.ts";
      export default (settings) => serveHttp(app, settings);`;
    const program = await bundle({ entry, engine: "xs" });
    return [...program.matchAll(/^\/\/ .*src\/features\/access\/(.*)\.ts/gm)].map(([, name]) => name);
  };

  it("are there only as far as the app lists them", async () => {
    assert.deepEqual(await modulesOf("test/fixtures/features/apps/device.ts"), []);
    const some = await modulesOf("examples/access.ts");
    for (const listed of ["roles", "governor", "guard", "audit"]) assert.ok(some.includes(listed), listed);
    for (const other of ["capabilities", "compact-tools", "not-modified", "resource-cache", "result-links"])
      assert.ok(!some.includes(other), other);
  });
});

describe("declaring access layers", () => {
  let api: any;
  before(async () => (api = await importDeviceCode("src/index.ts", "src/features/access/index.ts")));

  function app(...extensions: object[]) {
    const inputSchema = { type: "object", properties: { percent: { type: "integer" } } };
    const tools = ["set_fan", "stop"].map((name) => api.tool({ name, inputSchema, run: () => "" }));
    return api.defineServer({ name: "a", version: "1", tools, extensions });
  }
  const withRole = (role: object) => app(api.roles({ roles: { user: role }, agents: { ann: "user" } }));

  it("stops at a mistake in the roles", () => {
    const mistakes: [() => unknown, RegExp][] = [
      [() => api.roles({ agents: {}, role: {} }), /"role"/],
      [() => api.roles({ agents: { ann: "veiwer" } }), /has the role "veiwer"/],
      [() => api.roles({ agents: { Ann: "owner" } }), /small letters/],
      [() => api.roles({ agents: { ["a".repeat(25)]: "owner" } }), /up to 24/],
      [() => api.roles({ agents: { owner: "owner" } }), /device's own token/],
      [() => api.roles({ roles: { owner: {} }, agents: {} }), /built in/],
      [() => withRole({ tool: ["stop"] }), /"tool"/],
      [() => withRole({ tools: "stop" }), /list of names/],
      [() => withRole({ tools: ["*_fan"] }), /may only end/],
      [() => withRole({ readOnlyTools: "yes" }), /true or false/],
      [() => withRole({ tools: ["halt"] }), /"halt" is none of the app's tools/],
      [() => withRole({ tools: ["get_*"] }), /none of the app's tools/],
      [() => withRole({ prompts: ["stop"] }), /none of the app's prompts/],
      [() => withRole({ resources: ["a://b"] }), /none of the app's resources/],
      [() => withRole({ methods: ["audit/read"] }), /none of the app's methods/],
      [() => withRole({ tools: ["stop"], constraints: { set_fan: {} } }), /not one of the role's tools/],
      [() => withRole({ tools: ["*"], constraints: { stop: { properties: { pct: {} } } } }), /no argument "pct"/],
      [
        () => withRole({ tools: ["*"], constraints: { stop: { properties: { percent: { maximum: "1" } } } } }),
        /maximum/,
      ],
    ];
    for (const [mistake, message] of mistakes) assert.throws(mistake, message);
    withRole({ tools: ["set_*"], constraints: { set_fan: { properties: { percent: { maximum: 1 } } } } });
  });

  it("stops at a mistake in the options of any other layer", () => {
    const mistakes: [() => unknown, RegExp][] = [
      [() => app(api.governor({ agents: { ann: { calls: 1 } } })), /"ann" is none of the agents/],
      [() => app(api.governor({ tools: { halt: { calls: 1 } } })), /"halt" is none of the app's tools/],
      [() => api.governor({ tools: { stop: { call: 1 } } }), /"call"/],
      [() => api.governor({ tools: { stop: { perMs: 1 } } }), /perMs needs calls/],
      [() => api.governor({ agents: { "*": { calls: 0 } } }), /whole number/],
      [() => api.governor({ breaker: { failures: 1.5 } }), /whole number/],
      [() => api.guard({ secrets: "a long secret" }), /must be a list/],
      [() => api.guard({ secrets: ["short"] }), /8 characters/],
      [() => api.audit({ onEntry: "print" }), /must be a function/],
      [() => app(api.audit), /has to be called/],
    ];
    for (const [mistake, message] of mistakes) assert.throws(mistake, message);
    for (const layer of ["governor", "guard", "audit", "capabilities", "resourceCache", "resultLinks"])
      assert.throws(() => api[layer]({ misspelt: 1 }), /"misspelt"/, layer);
    for (const layer of ["governor", "guard", "audit", "capabilities"])
      assert.throws(() => app(api[layer](), api[layer]()), /only one/, layer);
    assert.throws(() => app(api.roles({ agents: {} }), api.roles({ agents: {} })), /only one/);
  });

  it("does not serve with tokens that cannot tell the agents apart", () => {
    const serve = (options: object) => () => api.serve(withRole({}), { transports: [], ...options });
    assert.throws(serve({ agentTokens: { ann: "a" } }), /needs the owner's token/);
    assert.throws(serve({ token: "a", agentTokens: { ann: "a" } }), /also another's/);
    assert.throws(serve({ token: "a", agentTokens: { ann: "" } }), /must be a string/);
    assert.throws(serve({ token: "a", agentTokens: { bob: "b" } }), /has no use/);
  });

  it("gives a caller without a token that may be anywhere only what `agents` grants it", () => {
    const toolsOf = (caller: string, agents: object, options: object) => {
      const policy = api.roles({ roles: { user: { tools: ["stop"] } }, agents });
      const { catalog } = api.serve(app(policy), { transports: [], ...options });
      return [...catalog.entries("tools", { caller })].map(({ key }) => key);
    };
    const trustedBroker = { transports: [{ trusted: true, open() {} }] };
    const callers = { anonymous: { allowAnyoneWithoutToken: true }, broker: trustedBroker };
    for (const [caller, options] of Object.entries(callers)) {
      assert.deepEqual(toolsOf(caller, {}, options), []);
      assert.deepEqual(toolsOf(caller, { [caller]: "user" }, options), ["stop"]);
    }
    assert.deepEqual(toolsOf("local", { local: "user" }, {}), ["stop"]);
  });
});
