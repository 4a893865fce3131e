// What a build holds and refuses, and the one primitive that the features bring.
import assert from "node:assert/strict";
import { bundle } from "../cli/bundle";
import { importDeviceCode } from "./support/device-code";
import { engines, root, startStdio } from "./support/sim";

describe("a tools-only app", () => {
  const MARKS = [
    "resources/read",
    "prompts/get",
    "completion/complete",
    "subscriptions/listen",
    "tasks/get",
    "logging/setLevel",
  ];
  const OTHER_MARKS = ["elicitation/create", "HmacSha256", "requestState", "/sse"];

  async function programOf(app: string, routes: string) {
    const entry = `import app from "${root}${app}"; import { serveHttp } from "${root}host-sim/start.ts";
      import { sse } from "mcp-xs/sse"; export default (settings) => serveHttp(app, settings, ${routes});`;
    return bundle({ entry, engine: "xs" });
  }

  it("has none of the code of the other features", async () => {
    const [small, full] = await Promise.all([
      programOf("examples/demo.ts", "undefined"),
      programOf("examples/conformance.ts", "sse"),
    ]);
    for (const mark of [...MARKS, ...OTHER_MARKS])
      assert.deepEqual([small.includes(mark), full.includes(mark)], [false, true], mark);
    const featureModule = /^\/\/ .*src\/features\/(?!metrics).*/m;
    assert.doesNotMatch(small, featureModule);
    assert.match(full, featureModule);
  });
});

describe("mistakes in declaring a feature", () => {
  let api: any;
  before(async () => (api = await importDeviceCode("src/index.ts", "src/features/ask/index.ts")));
  const read = () => "";

  it("refuses URI templates that cannot be read back", () => {
    const mistakes = {
      "a://{x": /braces/,
      "a://x}": /braces/,
      "a://{}": /is not one of/,
      "a://{#x}": /is not one of/,
      "a://{x*}": /is not one of/,
      "a://{x,y}": /is not one of/,
      "a://{x}{y}": /must come before/,
      "a://{+x}/{+y}": /two ways/,
      "a://{?x}/y": /must come last/,
      "a://{x}/{x}": /twice/,
      "{x}": /scheme/,
    };
    for (const [uriTemplate, message] of Object.entries(mistakes)) {
      assert.throws(() => api.resourceTemplate({ uriTemplate, name: "t", read }), message, uriTemplate);
    }
  });

  it("names the resource, prompt or form", () => {
    assert.throws(() => api.resource({ uri: "a://b", name: "r", read, ttlMs: -1 }), /resource "r": ttlMs/);
    assert.throws(
      () => api.prompt({ name: "p", get: read, complete: { zone: [] } }),
      /prompt "p": complete has "zone"/,
    );
    assert.throws(
      () => api.prompt({ name: "p", get: read, arguments: [{ name: "a" }, { name: "a" }] }),
      /prompt "p": two/,
    );
    const requestedSchema = { type: "object", properties: { a: { type: "object" } } };
    assert.throws(() => api.form({ name: "f", requestedSchema }), /form "f": requestedSchema must be/);
  });
});

describe("HMAC-SHA-256", () => {
  // RFC 4231, section 4. It gives the fifth cut to 128 bits.
  const EXPECTED = [
    "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7",
    "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe",
    "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b",
    "a3b6167473100ee06e0c796c2955552b",
    "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
    "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2",
  ];

  for (const engine of engines) {
    it(`gives the results of RFC 4231 on ${engine}`, async () => {
      // As an app, it runs on the SDK's native digest when the engine is the preloaded one.
      const sim = startStdio({ app: "test/fixtures/features/hmac.ts", engine });
      const [, ...printed] = await sim.waitFor(/^whole=(.*)\npieces=(.*)\n/m).finally(sim.stop);
      for (const json of printed) {
        const macs: string[] = JSON.parse(json);
        assert.deepEqual(macs.with(4, macs[4].slice(0, 32)), EXPECTED);
      }
    });
  }
});
