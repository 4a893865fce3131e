// The demo, reached by the official clients and by curl.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { MODERN, textOf, transports } from "./support/peer";
import { engines, startSim, startStdio, stdioCommand, type Sim } from "./support/sim";
import { times } from "./support/wire";

const INFO = { name: "test", version: "1.0.0" };
const TOOLS = ["echo", "add", "sleep", "time"];

const v1 = {
  Http: HttpV1,
  Stdio: StdioV1,
  make: () => new ClientV1(INFO),
  call: (client: any, params: object, options?: object) => client.callTool(params, undefined, options),
};
const v2 = {
  Http: HttpV2,
  Stdio: StdioV2,
  make: () => new ClientV2(INFO),
  call: (client: any, params: object, options?: object) => client.callTool(params, options),
};
const clients = [
  { ...v1, name: "v1", version: "2025-11-25" },
  { ...v2, name: "v2", version: "2025-11-25" },
  {
    ...v2,
    name: "negotiating v2",
    version: MODERN,
    make: () => new ClientV2(INFO, { versionNegotiation: { mode: "auto" } }),
  },
];

const BARE: [string, (reply: any) => void][] = [
  [
    '{"jsonrpc":"2.0","id":"3","method":"tools/call","params":{"name":"echo","arguments":{"text":"hi"}}}',
    (reply) =>
      assert.deepEqual(reply, { jsonrpc: "2.0", id: "3", result: { content: [{ type: "text", text: "hi" }] } }),
  ],
  [
    '{"jsonrpc":"2.0","id":2,"method":"tools/list"}',
    ({ result }) =>
      assert.deepEqual(
        result.tools.map(({ name }: any) => name),
        TOOLS,
      ),
  ],
  ...[',"params":{}', ""].map((params): (typeof BARE)[0] => [
    `{"jsonrpc":"2.0","id":1,"method":"initialize"${params}}`,
    ({ result }) => assert.deepEqual([result.protocolVersion, result.serverInfo.name], ["2025-11-25", "mcp-xs-demo"]),
  ]),
];

for (const engine of engines) {
  describe(`the demo on ${engine}`, () => {
    let sim: Sim;
    before(async () => (sim = await startSim({ engine })));
    after(() => sim.stop());

    async function curl(body: string, ...args: string[]) {
      const common = ["-sS", "--noproxy", "*", "-X", "POST", `http://127.0.0.1:${sim.port}`, "-d", body];
      return JSON.parse((await promisify(execFile)("curl", [...common, ...args])).stdout);
    }

    it("answers bare requests from curl", async () => {
      for (const [body, check] of BARE) check(await curl(body, "-H", "Content-Type: application/json"));
    });

    it("answers curl however it frames the request", async () => {
      const [[body, check]] = BARE;
      for (const args of [[], ["--http1.0"], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]]) {
        check(await curl(body, ...args));
      }
    });

    it("answers bare requests over stdio", async () => {
      const piped = startStdio({ engine });
      for (const [body] of BARE) piped.send(`${body}\n`);
      piped.end();
      for (const [, check] of BARE) check(JSON.parse((await piped.nextLine())!));
      assert.deepEqual([await piped.nextLine(), await piped.exited], [undefined, 0]);
    });

    for (const transport of transports) {
      for (const kind of clients) {
        describe(`the ${kind.name} client over ${transport}`, () => {
          const errors: Error[] = [];
          let client: any;
          const call = (name: string, args: object, options?: object) =>
            kind.call(client, { name, arguments: args }, options);
          const text = async (name: string, args: object, options?: object) =>
            textOf({ result: await call(name, args, options) });

          before(async () => {
            client = kind.make();
            client.onerror = (error: Error) => errors.push(error);
            const command = { ...stdioCommand({ engine }), stderr: "ignore" as const };
            await client.connect(transport === "http" ? new kind.Http(new URL(sim.url)) : new kind.Stdio(command));
          });
          after(() => client.close());

          it("connects, lists and calls", async () => {
            assert.equal(client.getServerVersion().name, "mcp-xs-demo");
            if (kind.name !== "v1") assert.equal(client.getNegotiatedProtocolVersion(), kind.version);
            assert.deepEqual(
              (await client.listTools()).tools.map(({ name }: any) => name),
              TOOLS,
            );
            assert.equal(await text("echo", { text: 'é😀\n"' }), 'é😀\n"');
            assert.deepEqual((await call("add", { a: 40, b: 2 })).structuredContent, { sum: 42 });
            const earliest = Date.now();
            const time = Date.parse(await text("time", {}));
            assert.ok(time >= earliest && time <= Date.now());
            assert.equal((await call("add", { a: 1 })).isError, true);
            await assert.rejects(call("missing", {}), { code: -32602 });
            assert.deepEqual(errors, []);
          });

          for (const count of [10, 50]) {
            it(`is served a burst of ${count} quick calls, and one of slow calls`, async () => {
              const texts = times(count, (at) => `${at}`.repeat(at * 20));
              assert.deepEqual(await Promise.all(texts.map((sent) => text("echo", { text: sent }))), texts);
              const slept = await Promise.all(times(count, (at) => text("sleep", { ms: at })));
              assert.deepEqual(
                slept,
                times(count, (at) => `slept ${at} ms`),
              );
              assert.deepEqual(errors, []);
            });
          }

          it("follows a call's progress, cancels it and goes on", async () => {
            const controller = new AbortController();
            const reports: object[] = [];
            const onprogress = (report: object) => reports.push(report) === 2 && controller.abort(new Error("enough"));
            await assert.rejects(call("sleep", { ms: 1000 }, { onprogress, signal: controller.signal }), /enough/);
            assert.deepEqual(
              reports.slice(0, 2),
              [100, 200].map((progress) => ({ progress, total: 1000 })),
            );
            assert.equal(await text("echo", { text: "after" }), "after");
          });
        });
      }
    }
  });
}
