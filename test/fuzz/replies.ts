// Cases for the client: what a server answers, in each transport's framing.
import assert from "node:assert/strict";
import { generate } from "mqtt-packet";
import type { Limits } from "../../src/limits";
import { JSON_WORDS, mutate, type Random } from "../support/mutate";
import { bytes, chunks, head, post, times, toBytes } from "../support/wire";
import { CLOSE, DATAGRAMS, MQTT, OPEN, RESULT, STALL } from "./device/tape";
import type { Case, Setting, Step } from "./play";
import { cut, send, wait } from "./traffic";
import { HTTP_WORDS } from "./wires";

const OK = "HTTP/1.1 200 OK";
const reply = (id: number, result: object) => ({ jsonrpc: "2.0", id, result });
const note = (method: string, params: object) => ({ jsonrpc: "2.0", method: `notifications/${method}`, params });
const QUESTION = { method: "elicitation/create", params: { message: "?", requestedSchema: { type: "object" } } };

const DISCOVERED = [reply(1, { supportedVersions: ["2026-07-28"], capabilities: {} })];
const OLDER = [
  [{ jsonrpc: "2.0", id: 1, error: { code: -32601, message: "?" } }],
  [reply(2, { protocolVersion: "2025-11-25", capabilities: {} })],
  [{ id: "a", method: "ping" }],
  [{ id: "b", ...QUESTION }],
  [reply(3, { content: [] })],
];

/** The messages that answer each request, from the one after the handshake on. */
function answersTo(method: string, random: Random, mostBytes: number): object[][] {
  const text = () => random.pick(["x", "é", '"]},']).repeat(random.size(mostBytes >> 3));
  const result = { content: [{ type: "text", text: text() }], structuredContent: { [`k${random.below(1e6)}`]: [1.5] } };
  const task = (status: string) => ({ taskId: "t", status, pollIntervalMs: 50 });
  const inputSchema = { type: "object", properties: { a: { type: "string", "x-mcp-header": "A" } } };
  const tools = (count: number) => times(count, (at) => ({ name: `t${at}`, inputSchema, description: "é".repeat(at) }));
  const _meta = { "io.modelcontextprotocol/subscriptionId": 2 };
  if (method === "read") return [[reply(2, { contents: [{ uri: "a://b", text: text() }], ttlMs: 900 })]];
  if (method === "list")
    return [
      [reply(2, { tools: tools(random.size(mostBytes >> 8)), nextCursor: "a" })],
      [reply(3, { tools: tools(1) })],
    ];
  if (method === "listen") {
    const accepted = note("subscriptions/acknowledged", { notifications: { toolsListChanged: true }, _meta });
    return [[accepted, note("tools/list_changed", { _meta }), reply(2, {})]];
  }
  return random.pick([
    [[note("progress", { progressToken: 2, progress: 1 }), note("message", { data: [1] }), reply(2, result)]],
    [[reply(2, { resultType: "input_required", inputRequests: { a: QUESTION } })], [reply(3, result)]],
    [[reply(2, { resultType: "task", ...task("working") })], [reply(3, { ...task("completed"), result })]],
  ]);
}

const publish = (payload: Buffer) => generate({ cmd: "publish", topic: "mcp/me/resp", payload } as any);

const FRAMINGS: Record<string, (messages: Buffer[], random: Random) => Buffer[]> = {
  http(messages, random) {
    const end = random.pick(["\n", "\r\n", "\r"]);
    const isJson = messages.length === 1 && random.chance(0.5);
    const event = (data: Buffer) => bytes(`: ping${end}${end}event: message${end}data: `, data, end, end);
    const body = isJson ? messages[0] : bytes(...messages.map(event));
    const headers = { Host: undefined, "Content-Type": isJson ? "application/json" : "text/event-stream" };
    if (random.chance(0.5)) return [post(body, headers, OK)];
    return [bytes(head({ ...headers, "Transfer-Encoding": "chunked" }, OK), chunks(body, 20 + random.size(900)))];
  },
  stream: (messages, random) => messages.map((message) => bytes(message, random.pick(["\n", "\r\n", "\nbooting\n"]))),
  mqtt: (messages, random) =>
    messages.flatMap((message) => {
      if (random.chance(0.5)) return publish(message);
      const parts = cut(random, message);
      return parts.map((part, at) => publish(bytes(at < parts.length - 1 ? "+" : "=", part)));
    }),
};

const GREETING = [Buffer.from([0x20, 2, 0, 0]), Buffer.from([0x90, 4, 0, 1, 0, 0])];

/** One call of a new client. A server that does no damage has to be understood. */
export function damagedReplies(random: Random, { maxBodyBytes }: Limits, { transports }: Setting): Case {
  const [name] = transports!;
  const method = random.pick(["call", "call", "list", "read", "listen"]);
  const [inner, outer] = random.pick([
    [0, 0],
    [0.4, 0],
    [0, 0.3],
  ]);
  const isSound = inner + outer === 0;
  const steps: Step[] = [...send(DATAGRAMS, [bytes(method)]), wait(1), { what: OPEN, line: MQTT }];
  const sent = (packets: Buffer[]) => {
    const spoilt = packets.map((packet) => (random.chance(outer) ? mutate(random, packet, HTTP_WORDS) : packet));
    const all = Buffer.concat(spoilt);
    // Until a response has ended, the next request takes a second connection, and only one is played.
    const pieces = cut(random, all.subarray(0, -24));
    steps.push(...send(MQTT, [...pieces.slice(0, -1), bytes(pieces.at(-1)!, all.subarray(-24))]), wait(100));
  };
  if (name === "mqtt") for (const packet of GREETING) sent([packet]);
  // Over HTTP an older server needs a second connection, for its notifications.
  const isOlder = name !== "http" && method === "call" && random.chance(0.5);
  const answers = isOlder ? OLDER : [DISCOVERED, ...answersTo(method, random, maxBodyBytes * (isSound ? 0.5 : 4))];
  for (const answer of answers) {
    const damage = answer === answers[0] ? inner / 4 : inner;
    const extra = isSound ? [] : times(random.chance(0.2) ? random.size(9) : 0, (id) => ({ id, ...QUESTION }));
    const messages = [...extra, ...answer].map(toBytes);
    if (!isSound && random.chance(0.05)) steps.push({ what: STALL, line: MQTT, amount: random.size(300) });
    sent(
      FRAMINGS[name](
        messages.map((one) => (random.chance(damage) ? mutate(random, one, JSON_WORDS) : one)),
        random,
      ),
    );
  }
  if (random.chance(0.5)) steps.push({ what: CLOSE, line: MQTT });
  steps.push(wait(31_000), ...send(DATAGRAMS, [bytes("close")]), wait(12_000), { what: CLOSE, line: MQTT });
  return {
    steps,
    check({ written, errors, held }) {
      assert.equal(errors.length + Number(written(RESULT).length > 0), 1, "the call has one outcome");
      assert.equal(held, 0, "a closed client holds memory");
      if (isSound) assert.deepEqual(errors, []);
    },
  };
}
