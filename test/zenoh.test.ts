// Zenoh with routers and queriers that Eclipse's cannot be made to be. The fuzzer's player stands for the socket.
import assert from "node:assert/strict";
import { once } from "node:events";
import { ZenohRouter } from "../cli/client/zenoh-router";
import { Session } from "../transports/zenoh/session";
import * as z from "../transports/zenoh/wire";
import { reply, withNumber } from "../transports/zenoh/writer";
import { joining } from "./fixtures/features/mqtt-link";
import { FLOW, OPEN, STALL, ZENOH } from "./fuzz/device/tape";
import { type Outcome, play, type Step } from "./fuzz/play";
import { send, wait } from "./fuzz/traffic";
import { type Query, zenohRouter } from "./fuzz/wires";
import { listen } from "./support/broker";
import { assertError, call, echo, notification, request, textOf, withMeta } from "./support/peer";
import { bytes, times, toBytes } from "./support/wire";

interface Answer {
  messages: any[];
  attachments: string[];
  ends: number;
}

/** What each query got, by its id. */
function answersIn(written: Buffer): Answer[] {
  const session = new Session({ write() {}, onOpen() {}, admits: () => true }, z.MOST_BATCH_BYTES, 1);
  const afterBatch = (at: number) => at + 2 + written.readUInt16LE(at);
  session.routerLeaseMs = 1;
  session.take(new Uint8Array(written.subarray(afterBatch(afterBatch(0)))));
  const answers: (Answer & { add(text: string): void })[] = [];
  for (let message; (message = session.next());) {
    const { kind, id, attachment } = message;
    if (kind !== z.RESPONSE && kind !== z.RESPONSE_FINAL) continue;
    const messages: any[] = [];
    const answer = (answers[id] ??= { messages, attachments: [], ends: 0, add: joining((one) => messages.push(one)) });
    const text = (start: number, end: number) => `${Buffer.from(message.bytes.subarray(start, end))}`;
    if (kind === z.RESPONSE_FINAL) answer.ends++;
    else answer.add(text(message.payloadStart, message.payloadEnd));
    if (attachment) answer.attachments.push(text(...attachment));
  }
  return answers;
}

async function session(steps: Step[], { serverBytes = 16 * 1024, batchBytes = 640 } = {}) {
  let outcome!: Outcome;
  const greeting = [{ what: OPEN, line: ZENOH }, ...send(ZENOH, zenohRouter(batchBytes).greeting)];
  const check = (seen: Outcome) => void (outcome = seen);
  await play({ name: "server", transports: ["zenoh"], serverBytes }, [{ steps: [...greeting, ...steps], check }]);
  return { ...outcome, answers: answersIn(outcome.written(ZENOH)) };
}

const query = (id: number, message: object | string, options?: Query, batchBytes = 640) =>
  send(ZENOH, zenohRouter(batchBytes).query(id, toBytes(message), options));

describe("Zenoh on XS", () => {
  it("keeps its session wherever the head of an overlong query is cut", async () => {
    const queries = times(40, (id) => query(id, echo("x".repeat(3000)), { parameters: "x".repeat(600 + id) }));
    const { errors, answers } = await session(queries.flat());
    assert.deepEqual(errors, []);
    assert.deepEqual(
      answers.map(({ messages, ends }) => [
        messages.length,
        /parameters must be/.test(messages[0].error.message),
        ends,
      ]),
      times(40, () => [1, true, 1]),
    );
  });

  it("names a session in the reply to initialize, and in no refusal", async () => {
    const parameters = "client=me;session=abc";
    const initialize = request("initialize", { protocolVersion: "2025-11-25", capabilities: {} });
    const { answers } = await session(
      [initialize, "{", ""].flatMap((message, id) => query(id, message, { parameters })),
    );
    assert.deepEqual(
      answers.map(({ attachments }) => attachments.length),
      [1, 0, 0],
    );
  });

  it("finds the client among many parameters", async () => {
    const cancel = notification("notifications/cancelled", { requestId: 1 });
    const parameters = `${"a=1;".repeat(20)}client=me`;
    const steps = [...query(0, call("wait"), { parameters }), ...query(1, cancel, { parameters: "client=me" })];
    assert.equal((await session(steps)).answers[0]?.ends, 1);
  });

  it("gives a querier that keeps one reply its result or the reason, at any size and while the socket is full", async () => {
    const steps = times(30, (id) => [
      { what: STALL, line: ZENOH, amount: id * 7 },
      ...query(id, call("stream", { size: id >> 1 }, `id ${id}`), { consolidation: [0, 2, 3][id % 3] }),
      { what: FLOW, line: ZENOH },
    ]);
    const progress = query(30, withMeta(call("steps"), { progressToken: 1 }), { consolidation: 2 });
    const { answers, held } = await session([...steps.flat(), ...progress, wait(100)]);
    assert.deepEqual([answers.length, held, answers.pop()!.messages.map(textOf)], [31, 0, ["done"]]);
    answers.forEach(({ messages, ends }, id) => {
      assert.deepEqual([messages.length, messages[0].id, ends], [1, `id ${id}`, 1]);
      if (id < 10) assert.equal(textOf(messages[0]), "é".repeat(50 * (id >> 1)));
      if (id >= 12) assertError(messages[0], -32603, /consolidation "none"/);
    });
  });

  it("ends the query of a batch whose result fails midway", async () => {
    const { answers, held } = await session(query(0, [call("stream", { size: 20, fails: true })]), {
      serverBytes: 65536,
    });
    assertError(answers[0].messages[0], -32603, /the sensor failed/);
    assert.deepEqual([answers[0].ends, held], [1, 0]);
  });

  const fragment = (sequence: number, ...piece: number[]) =>
    zenohRouter(640).batch(z.FRAGMENT | z.FLAG_5 | z.FLAG_6, sequence & 0x7f, ...piece);

  it("holds the smallest fragments to its memory, and drops those of a message that was given up", async () => {
    const flood = bytes(...times(1500, (sequence) => fragment(sequence, 1)));
    const { answers, held } = await session([...send(ZENOH, [flood]), ...query(0, echo("next"))]);
    assert.deepEqual([textOf(answers[0].messages[0]), held], ["next", 0]);
  });

  it("makes no property name of a length that is past all bounds", async () => {
    for (const head of [
      [z.REQUEST | z.FLAG_5, 1, 1],
      [z.REQUEST | z.EXTENDED, 1, 1, z.BYTES | z.EXTENDED],
    ]) {
      const { errors } = await session(send(ZENOH, zenohRouter(640).send(withNumber(head, 2 ** 40 + 7))));
      assert.deepEqual(errors, ["it sent something that is not Zenoh"]);
    }
  });

  it("offers the largest batch that there is, in a heap that could take more", async () => {
    const { written } = await session([], { serverBytes: 4 << 20 });
    assert.equal(written(ZENOH).readUInt16LE(22), z.MOST_BATCH_BYTES);
  });
});

describe("the gateway's Zenoh session", () => {
  it("takes the start of an overlong part for no part", async () => {
    const router = zenohRouter(640);
    const part = (marker: string, text: string) =>
      router.send(reply(1, Buffer.from("k"), text.length, marker.charCodeAt(0)), Buffer.from(text));
    const replies = [...part("+", `{"jsonrpc":"2.0","id":1,"result":{"a":"${"x".repeat(9000)}`), ...part("=", '"}}')];
    let ask!: () => void;
    const server = await listen(async (socket) => {
      await once(socket, "data");
      socket.write(bytes(...router.greeting, ...router.send([z.DECLARE, z.NO_MORE_DECLARATIONS])));
      ask = () => socket.write(bytes(...replies));
    });
    const gateway = new ZenohRouter(new URL(`zenoh://127.0.0.1:${server.port}`), { maxMessageBytes: 2000 } as any);
    try {
      await gateway.surveyed;
      const transport = gateway.transportTo("pump");
      const answer = new Promise((resolve) => (transport.onmessage = resolve));
      await transport.send(request("ping") as any).then(ask);
      assertError(await answer, -32603, /larger than 2000 bytes/);
    } finally {
      await gateway.close().then(server.stop);
    }
  });
});
