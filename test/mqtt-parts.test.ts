// A broker whose packets hold little more than their topic. The fuzzer's player stands for the socket.
import assert from "node:assert/strict";
import { generate, parser } from "mqtt-packet";
import { joining } from "./fixtures/features/mqtt-link";
import { FLOW, MQTT, OPEN, STALL } from "./fuzz/device/tape";
import { type Outcome, play } from "./fuzz/play";
import { send, wait } from "./fuzz/traffic";
import { call, echo, request, textOf } from "./support/peer";
import { times, toBytes } from "./support/wire";

const packet = (fields: any) => generate(fields, { protocolVersion: 5 });
const properties = { responseTopic: `mcp/${"x".repeat(120)}/resp`, correlationData: Buffer.alloc(250) };
const publish = (message: object) =>
  send(MQTT, [packet({ cmd: "publish", topic: "mcp/pump/req", payload: toBytes(message), properties })]);

const CONNECTING = [
  { what: OPEN, line: MQTT },
  ...send(MQTT, [
    packet({ cmd: "connack", reasonCode: 0, properties: { maximumPacketSize: 410 } }),
    packet({ cmd: "suback", messageId: 1, granted: [1, 1] }),
  ]),
];

function repliesIn(written: Buffer): any[] {
  const replies: any[] = [];
  const add = joining((reply) => replies.push(reply));
  parser({ protocolVersion: 5 })
    .on("packet", ({ topic, payload }: any) => topic === properties.responseTopic && add(`${payload}`))
    .parse(written);
  return replies;
}

describe("MQTT in the smallest packets", () => {
  it("sends each reply whole and in order, in 16 KB, while the socket is full", async () => {
    const messages = times(4, (at) => echo("é".repeat(at * 60), `${at}`.repeat(240)));
    const steps = [
      ...CONNECTING,
      ...messages.flatMap((message) => [
        { what: STALL, line: MQTT, amount: 100 },
        ...publish(message),
        ...times(5, () => ({ what: STALL, line: MQTT, amount: 700 })),
        { what: FLOW, line: MQTT },
      ]),
      wait(2000),
    ];
    function check({ written, held }: Outcome): void {
      const replies = repliesIn(written(MQTT)).map((reply) => [reply.id, textOf(reply)]);
      assert.deepEqual([replies, held], [messages.map(({ id, params }: any) => [id, params.arguments.text]), 0]);
    }
    await play({ name: "server", transports: ["mqtt"], serverBytes: 16 * 1024 }, [{ steps, check }]);
  });

  it("ends a batch whose client begins a new session, with the replies that it has", async () => {
    const initialize = (id: number, protocolVersion: string) => request("initialize", { protocolVersion }, id);
    const messages = [initialize(1, "2025-03-26"), [call("wait", {}, 2), echo("a", 3)], initialize(4, "2025-11-25")];
    const steps = [...CONNECTING, ...messages.flatMap(publish), wait(2000)];
    function check({ written }: Outcome): void {
      const ids = repliesIn(written(MQTT)).flatMap((reply) => [reply].flat().map(({ id }) => id));
      assert.deepEqual(ids.sort(), [1, 3, 4]);
    }
    await play({ name: "server", transports: ["mqtt"], serverBytes: 64 * 1024 }, [{ steps, check }]);
  });
});
