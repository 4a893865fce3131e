// CoAP in a project's settings, and its token rule on a board.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { boardNamed } from "../boards/catalog/index";
import { bundle } from "../cli/bundle";
import { mainModule, secretsFor } from "../cli/firmware/main-module";
import { findProject } from "../cli/project/project";
import { cli, scratch } from "./support/cli";
import { startCoapSim } from "./support/coap";
import { root } from "./support/sim";

describe("CoAP in a project", () => {
  const space = scratch("mcp-xs-coap-");
  const settings = (more: string) => space.write("mcp-xs.yaml", `version: 1\nname: shed\nboard: esp32\n${more}`);

  it("goes into the firmware with Wi-Fi, and needs the token", async () => {
    space.write(".env", "WIFI_SSID=home\n");
    const project = (await findProject(settings("transports: coap\n")))!;
    assert.match(mainModule(project.settings, boardNamed("esp32")), /\[coap\(\{"port":5683\}\)\][^]*network: wifi\(/);
    await assert.rejects(secretsFor(project), /no MCP_XS_TOKEN/);
  });

  it("is called with the project's token, which goes to no other device", async () => {
    const [own, other] = await Promise.all(
      [0, 1].map(async () => space.keep(await startCoapSim({ args: ["--token", "ours"] }))),
    );
    settings(`address: 127.0.0.1\ntransports:\n  coap:\n    port: ${own.coapPort}\n`);
    space.write(".env", "MCP_XS_TOKEN=ours\n");
    assert.match((await cli(space.folder, ["call", "echo", "text=hello"])).stdout, /hello/);
    assert.match((await cli(space.folder, ["tools", other.coapUrl])).all, /asks for a token/);
  });

  it("does not open without a token on a socket that, like a board's, ignores its address", async () => {
    const board = space.write("udp.ts", "export class UDP { close() {} }");
    const entry = `import { serve } from "mcp-xs"; import { coap } from "mcp-xs/coap";
      import app from ${JSON.stringify(`${root}examples/demo.ts`)};
      export default (address, token) => serve(app, { transports: [coap({ address })], token }).close();`;
    const substitutes = new Map([[`${root}host-sim/node/udp.ts`, board]]);
    writeFileSync(space.path("main.mjs"), await bundle({ entry, engine: "node", substitutes }));
    const { default: open } = await import(pathToFileURL(space.path("main.mjs")).href);
    for (const address of [undefined, "0.0.0.0", "127.0.0.1"]) assert.throws(() => open(address), /CoAP needs a token/);
    open("127.0.0.1", "secret");
  });
});
