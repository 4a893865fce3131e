// What the server really sends, on XS, against the JSON Schema that each revision of MCP publishes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { ASKABLE, DEVICE, serving, TASKS, type Client } from "../fixtures/features/client";
import { stdio } from "../fixtures/features/links";
import { LOG_LEVEL } from "../fixtures/features/suite/calls";
import { answerAll } from "../fixtures/features/suite/questions";
import { begin, settled } from "../fixtures/features/suite/tasks";
import { LEGACY, MODERN, textOf } from "../support/peer";

/** Methods of a revision that this server does not send or serve. The tasks of 2025-11-25 were experimental. */
const NOT_SERVED = ["tasks/get", "tasks/result", "tasks/cancel", "tasks/list"];
const NOT_SENT = [...NOT_SERVED, "ping", "notifications/tasks/status", "notifications/elicitation/complete"];

function schemaOf(version: string) {
  const { MCP_XS_DATA } = process.env;
  assert.ok(
    MCP_XS_DATA,
    "Set MCP_XS_DATA to a folder whose mcp-schema/ holds each revision's schema.json, as VERSION.json.",
  );
  const document = JSON.parse(readFileSync(join(MCP_XS_DATA, "mcp-schema", `${version}.json`), "utf8"));
  const section = document.$defs ? "$defs" : "definitions";
  const types = document[section];
  const ajv = addFormats(new (document.$defs ? Ajv2020 : Ajv)({ strict: false })).addSchema(document, "mcp");
  const membersOf = (union: string): string[] =>
    (types[union]?.anyOf ?? []).map(({ $ref }: any) => $ref.split("/").pop());
  return {
    /** The types of some unions, by their method. */
    byMethod: (...unions: string[]) =>
      new Map<string, string>(unions.flatMap(membersOf).map((name) => [types[name].properties.method.const, name])),
    resultOf: (request: string) =>
      [request.replace(/Request$/, "Result"), "EmptyResult", "Result"].find((name) => types[name])!,
    check(type: string, value: unknown) {
      const valid = ajv.validate(`mcp#/${section}/${type}`, value);
      assert.ok(valid, `not a ${type}: ${ajv.errorsText()}\n${JSON.stringify(value).slice(0, 2000)}`);
    },
  };
}

async function useEverything(client: Client): Promise<void> {
  const { modern, version } = client;
  for (const list of ["tools", "resources", "resources/templates", "prompts"]) await client.result(`${list}/list`);
  for (const uri of ["sensor://air", "note://text", "note://bytes", "note://both", "a://1"])
    await client.result("resources/read", { uri });
  for (const name of ["check", "content"]) await client.result("prompts/get", { name, arguments: { zone: "a" } });
  await client.result("completion/complete", {
    ref: { type: "ref/prompt", name: "check" },
    argument: { name: "zone", value: "" },
  });
  const _meta = { progressToken: "p", [LOG_LEVEL]: "debug" };
  for (const name of ["content", "log", "count", "late", "none", "job_required"])
    await client.call(name, {}, { _meta });
  await client.call("echo", { text: 1 });
  for (const method of ["none", "resources/read"]) await client.request(method, { uri: "note://none" });

  const next = await client.watch("sensor://air");
  for (const name of ["add", "remove"]) for (const n of [0, 1, 2]) await client.call(name, { n }).then(next);
  await client.call("touch", { text: "sensor://air" }).then(next);

  const asking = [
    "consult",
    ...(version >= "2025-06-18" ? ["greet"] : []),
    ...(version >= "2025-11-25" ? ["survey"] : []),
  ];
  for (const name of asking) textOf(await client.converse("tools/call", { name }, answerAll));
  if (modern) {
    await client.converse("resources/read", { uri: "ask://name" }, answerAll);
    await client.converse("prompts/get", { name: "asking" }, answerAll);
    const taskId = await begin(client, "job_asking");
    await settled(client, taskId);
    await client.listen({ taskIds: [taskId] }).then(({ next }) => next());
    await client.result("tasks/update", { taskId, inputResponses: {} });
    await client.result("tasks/cancel", { taskId });
  } else {
    await client.result("ping");
    await client.result("logging/setLevel", { level: "info" });
    await client.result("resources/unsubscribe", { uri: "sensor://air" });
    client.start("tools/call", { name: "consult" });
    await client.take(({ method }) => method === "sampling/createMessage");
  }
  await client.call("stop");
  await client.link.sim.exited;
}

describe("the published schemas", () => {
  const bench = serving(stdio, { app: DEVICE });

  for (const version of [...LEGACY, MODERN]) {
    it(`take every reply, request and notification of ${version}`, async () => {
      const { byMethod, resultOf, check } = schemaOf(version);
      const requests = byMethod("ClientRequest");
      const own = byMethod("ServerNotification", "ServerRequest");
      const client = await bench.open(version, { ...ASKABLE, ...TASKS });
      await useEverything(client);

      const [answered, sent] = [new Set<string>(), new Set<string>()];
      for (const message of client.received) {
        const { id, method, result } = message;
        check("JSONRPCMessage", message);
        if (method) {
          // The tasks extension is not part of the schema, so its messages are held to the general types.
          check(method === "notifications/tasks" ? "JSONRPCNotification" : own.get(method)!, message);
          sent.add(method);
        } else if (result?.resultType === "input_required") check("InputRequiredResult", result);
        else if (result) {
          const asked = client.methods.get(id)!;
          check(
            result.resultType === "task" || asked.startsWith("tasks/") ? "Result" : resultOf(requests.get(asked)!),
            result,
          );
          answered.add(asked);
        }
      }
      assert.deepEqual(
        [...requests.keys()].filter((method) => !answered.has(method) && !NOT_SERVED.includes(method)),
        [],
      );
      assert.deepEqual(
        [...own.keys()].filter((method) => !sent.has(method) && !NOT_SENT.includes(method)),
        [],
      );
      assert.throws(
        () => check("CallToolResult", { resultType: "complete", content: [{ type: "text" }] }),
        /not a CallToolResult/,
      );
    });
  }
});
