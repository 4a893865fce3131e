// The features, as the official clients use them.
import assert from "node:assert/strict";
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { ASKABLE, DEVICE, eventually } from "./fixtures/features/client";
import { answerAll } from "./fixtures/features/suite/questions";
import { pairings, textOf } from "./support/peer";
import { startSim, stdioCommand, type Sim } from "./support/sim";

const INFO = { name: "test", version: "1.0.0" };
const v2 = { Http: HttpV2, Stdio: StdioV2, questions: ["elicitation/create", "sampling/createMessage", "roots/list"] };
const clients = [
  {
    name: "v1",
    Http: HttpV1,
    Stdio: StdioV1,
    questions: [ElicitRequestSchema, CreateMessageRequestSchema, ListRootsRequestSchema],
    make: () => new ClientV1(INFO, { capabilities: ASKABLE }),
  },
  { ...v2, name: "v2", make: () => new ClientV2(INFO, { capabilities: ASKABLE }) },
  {
    ...v2,
    name: "2026",
    make: () => new ClientV2(INFO, { capabilities: ASKABLE, versionNegotiation: { mode: "auto" } }),
  },
];

for (const { engine, transport } of pairings) {
  describe(`features for the official clients over ${transport} on ${engine}`, () => {
    let sim: Sim | undefined;
    before(async () => transport === "http" && (sim = await startSim({ app: DEVICE, engine })));
    after(() => sim?.stop());

    for (const { name, Http, Stdio, questions, make } of clients) {
      describe(`the ${name} client`, () => {
        const client: any = make();
        const heard: any[] = [];
        const call = async (params: object, options?: object) =>
          textOf({
            result: await (name === "v1"
              ? client.callTool(params, undefined, options)
              : client.callTool(params, options)),
          });

        before(async () => {
          for (const question of questions) client.setRequestHandler(question, answerAll);
          client.fallbackNotificationHandler = async (notification: any) => heard.push(notification);
          await client.connect(sim ? new Http(new URL(sim.url)) : new Stdio(stdioCommand({ app: DEVICE, engine })));
        });
        after(() => client.close());

        it("reads, gets and completes", async () => {
          assert.equal((await client.listResources()).resources[0].uri, "sensor://air");
          assert.equal((await client.listResourceTemplates()).resourceTemplates[0].uriTemplate, "a://{one}");
          assert.equal((await client.readResource({ uri: "a://%C3%A9" })).contents[0].text, '{"one":"é"}');
          const types = (await client.getPrompt({ name: "content" })).messages.map(({ content }: any) => content.type);
          assert.deepEqual(types, ["text", "image", "audio", "resource", "resource_link"]);
          const asked = { ref: { type: "ref/prompt", name: "check" }, argument: { name: "zone", value: "s" } };
          assert.deepEqual((await client.complete(asked)).completion.values, ["south"]);
        });

        it("answers questions", async () => {
          assert.equal(await call({ name: "survey" }), "Ada,Hi,file:///work,accept");
          assert.equal(await call({ name: "roll_call", arguments: { n: 3 } }), "Ada,Ada,Ada");
        });

        it("sees progress, and cancels", async () => {
          const abort = new AbortController();
          const onprogress = ({ progress }: any) => abort.abort(`at ${progress}`);
          await assert.rejects(call({ name: "wait" }, { signal: abort.signal, onprogress }), /at 0/);
          assert.equal(await eventually(() => call({ name: "events" }), "the cancellation"), "cancelled true");
        });

        it("hears of changes", async () => {
          const uri = "sensor://air";
          const subscription = name === "2026" && (await client.listen({ resourceSubscriptions: [uri] }));
          if (!subscription) await client.subscribeResource({ uri });
          // An older client opens its stream in its own time.
          const touch = () => client.callTool({ name: "touch", arguments: { text: uri } });
          const updated = () => heard.find(({ method }) => method === "notifications/resources/updated");
          assert.equal((await eventually(() => touch().then(updated), "the update")).params.uri, uri);
          if (!subscription) return;
          await client.callTool({ name: "stop" });
          assert.equal(await subscription.closed, "graceful");
        });
      });
    }
  });
}
