// How each transport frames a message, in all the ways that its peers may.
import { generate as coapPacket } from "coap-packet";
import { generate as mqttPacket } from "mqtt-packet";
import { numberOption } from "../../cli/client/coap-endpoint";
import type { Limits } from "../../src/limits";
import { Session } from "../../transports/zenoh/session";
import * as z from "../../transports/zenoh/wire";
import {
  declaration,
  interestInTokens,
  publication,
  reply,
  withBytes,
  withNumber,
} from "../../transports/zenoh/writer";
import { pathOf } from "../support/coap";
import { type Random, wordsOf } from "../support/mutate";
import { bytes, chunks, head, post, times } from "../support/wire";
import { DATAGRAMS, MQTT, SERIAL, STDIO, ZENOH } from "./device/tape";

export const TOKEN = "s3cret";

/** One peer. It mostly keeps to its habits, since the fast paths are for peers that do. */
export interface Speaker {
  greeting: Buffer[];
  frame(message: Buffer): Buffer[];
  /** Something that the protocol allows, and that is no request. */
  aside(): Buffer[];
}

export interface Wire {
  lines: number[];
  /** Without `random` it is the plainest of peers. */
  speaker(limits: Limits, random?: Random): Speaker;
  words?: Buffer[];
}

/** A choice that is made anew now and then. It is the first without `random`. */
function habit<T>(random: Random | undefined, choices: readonly T[]): () => T {
  let chosen = random?.pick(choices) ?? choices[0];
  return () => (random?.chance(0.1) ? (chosen = random.pick(choices)) : chosen);
}

export const HTTP_WORDS = wordsOf(
  ...["\r\n", "\r\n\r\n", "\n", "\r", "\r\n ", ":", ";", '"', "\\", ",", "0", "+", "-", "0x", "f", "\f", "\xa0"],
  ...["Content-Length: 3\r\n", "Transfer-Encoding: chunked\r\n", "0\r\n\r\n", "chunked", "identity", "HTTP/1.0"],
);

const http: Wire = {
  lines: times(STDIO, (line) => line),
  words: HTTP_WORDS,
  speaker(_, random) {
    const signed = { Authorization: `Bearer ${TOKEN}` };
    const mirror = { "MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "echo" };
    const way = habit(random, [
      (body: Buffer) => post(body, signed),
      (body: Buffer) => post(body, { ...signed, Accept: "application/json, text/event-stream" }),
      (body: Buffer) => post(body, { ...mirror, ...signed }),
      (body: Buffer) => post(body, { ...signed, "Mcp-Param-Zone": "=?base64?w6k=?=", Origin: "http://localhost" }),
      (body: Buffer) => post(body, { ...signed, Expect: "100-continue", "Mcp-Session-Id": "abc" }),
      (body: Buffer) => post(body, signed, `POST /messages?sessionId=${"0".repeat(32)} HTTP/1.1`),
      (body: Buffer) => post(body, signed, "POST /mcp HTTP/1.0"),
      (body: Buffer) => bytes(head({ ...signed, "Transfer-Encoding": "chunked" }), chunks(body, 1 + random!.size(900))),
    ]);
    const others = ["GET /sse", "GET /mcp", "DELETE /mcp", "OPTIONS /mcp", "HEAD /", "GET /.well-known/x"];
    return {
      greeting: [],
      frame: (message) => [way()(message)],
      aside: () => [head({ ...signed, Accept: "text/event-stream" }, `${random!.pick(others)} HTTP/1.1`)],
    };
  },
};

const lines = (line: number): Wire => ({
  lines: [line],
  words: wordsOf("\n", "\r\n", "# ", '{"', '[{"'),
  speaker(_, random) {
    const ending = habit(random, ["\n", "\r\n"]);
    return {
      // It ends what the last peer left unfinished.
      greeting: [bytes("\n")],
      frame: (message) => [bytes(message, ending())],
      aside: () => wordsOf(random!.pick(["\n", "\xef\xbb\xbf \r\n", '# {"log":1}\n', "ets Jul 29 2019\r\n\xff\0"])),
    };
  },
});

const mqtt = (topics: string[], userProperties?: object): Wire => ({
  lines: [MQTT],
  speaker(_, random) {
    const packet = (fields: object) => mqttPacket(fields as any, { protocolVersion: 5 });
    const topic = habit(random, topics);
    const qos = habit(random, [0, 0, 1]);
    const responseTopic = habit(random, ["mcp/me/resp", "mcp/you/resp", `mcp/${"x".repeat(120)}/resp`]);
    const more = habit(random, [{}, { correlationData: Buffer.alloc(200) }, { contentType: "a", topicAlias: 1 }]);
    const properties = habit(random, [{}, { maximumPacketSize: 400, serverKeepAlive: 900, reasonString: "hi" }])();
    return {
      greeting: [
        packet({ cmd: "connack", reasonCode: 0, properties }),
        packet({ cmd: "suback", messageId: 1, granted: [1, 1] }),
      ],
      frame(payload) {
        const properties = { responseTopic: responseTopic(), ...more(), ...(userProperties && { userProperties }) };
        return [packet({ cmd: "publish", topic: topic(), qos: qos(), messageId: 7, payload, properties })];
      },
      aside: () => [packet(random!.pick([{ cmd: "pingresp" }, { cmd: "unsuback", messageId: 2, granted: [0] }]))],
    };
  },
});

let lastMessageId = 0;

const coap: Wire = {
  lines: times(20, (at) => DATAGRAMS + at),
  speaker(_, random) {
    const exponent = habit(random, [6, 6, 4, 2]);
    const confirmable = habit(random, [true, true, false]);
    const extra = habit<Record<string, number>>(random, [{}, {}, { Observe: 0 }, { Block2: 2 }, { Accept: 50 }]);
    let token = Buffer.alloc(0);
    let block = 0;
    function packet(numbers: Record<string, number>, payload?: Buffer, code = "POST", path = "mcp"): Buffer {
      const options = [...pathOf(path), ...Object.entries(numbers).map(([name, value]) => numberOption(name, value))];
      const messageId = ++lastMessageId & 0xffff;
      return coapPacket({ code, confirmable: confirmable(), messageId, token, options, payload }, 1472);
    }
    return {
      greeting: [],
      frame(message) {
        [token, block] = [random?.bytes(4) ?? token, 0];
        const szx = exponent();
        const size = 16 << szx;
        const options = { "Content-Format": 50, ...extra() };
        if (message.length <= size) return [packet(options, message)];
        return times(Math.ceil(message.length / size), (at) => {
          const Block1 = (at << 4) | ((at + 1) * size < message.length ? 8 : 0) | szx;
          return packet({ ...options, Block1 }, message.subarray(at * size, (at + 1) * size));
        });
      },
      aside: () =>
        random!.pick([
          () => times(random!.size(12), () => packet({ Block2: (++block << 4) | exponent() })),
          () => [packet({ Observe: random!.below(2) })],
          () => [packet({}, undefined, "GET", ".well-known/core")],
          () => [Buffer.of(random!.pick([0x40, 0x60, 0x70]), 0, 0, random!.size(256))],
        ])(),
    };
  },
};

export interface Query {
  parameters?: string;
  consolidation?: number;
  attachmentBytes?: number;
}

/** A router's end of a session. */
export function zenohRouter(batchBytes: number) {
  const batches: Buffer[] = [];
  const write = (batch: Uint8Array) => void batches.push(Buffer.from(batch));
  const session = new Session({ write, onOpen() {}, admits: () => true }, batchBytes, 1);
  const batch = (...body: number[]) => Buffer.of(body.length, 0, ...body);
  const send = (head: number[], ...pieces: Uint8Array[]) => {
    session.send(head, pieces, Buffer.concat(pieces).length);
    return batches.splice(0);
  };
  const answer = z.FLAG_5 | z.FLAG_6;
  return {
    batch,
    send,
    greeting: [
      batch(z.INIT | answer, z.VERSION, 0, 1, 8, batchBytes & 0xff, batchBytes >> 8, 2, 0xab, 0xcd),
      batch(z.OPEN | answer, 120, 0),
    ],
    query(id: number, payload: Buffer, { parameters, consolidation = z.EVERY_REPLY, attachmentBytes }: Query = {}) {
      const head = withNumber([z.REQUEST | z.EXTENDED], id);
      head.push(1, z.QOS | z.EXTENDED, z.LOSSLESS, z.TIMEOUT);
      withNumber(head, 5000).push(z.QUERY | z.FLAG_5 | (parameters ? z.FLAG_6 : 0) | z.EXTENDED, consolidation);
      if (parameters) withBytes(head, Buffer.from(parameters));
      head.push(z.CARGO | (attachmentBytes ? z.EXTENDED : 0));
      withNumber(head, payload.length + 1).push(z.JSON_ENCODING << 1);
      const attachment = attachmentBytes ? withBytes([z.BYTES | 5], Buffer.alloc(attachmentBytes)) : [];
      return send(head, payload, Uint8Array.from(attachment));
    },
  };
}

const zenoh: Wire = {
  lines: [ZENOH],
  speaker({ readBytes }, random) {
    const router = zenohRouter(habit(random, [readBytes, readBytes, readBytes, 200, 64])());
    const selectors = [
      undefined,
      undefined,
      "client=me",
      "client=you&session=abc",
      "x".repeat(600 + (lastMessageId++ % 40)),
    ];
    const parameters = habit(random, selectors);
    const consolidation = habit(random, [1, 1, 1, 0, 2, 3]);
    const attachmentBytes = habit(random, [0, 0, 0, 5, 700]);
    let id = random?.size(2 ** 32) ?? 0;
    const key = Buffer.from("mcp/other");
    const others = [
      declaration(z.KEY, 3, 0, key),
      declaration(z.TOKEN, 3, 1, key),
      interestInTokens(1, key),
      publication(key, 0),
      reply(1, key, 0, undefined, key),
    ];
    return {
      greeting: router.greeting,
      frame: (message) =>
        router.query(id++, message, {
          parameters: parameters(),
          consolidation: consolidation(),
          attachmentBytes: attachmentBytes(),
        }),
      aside: () => (random!.chance(0.3) ? [router.batch(z.KEEP_ALIVE)] : router.send([...random!.pick(others)])),
    };
  },
};

export const WIRES: Record<string, Wire> = {
  http,
  stdio: lines(STDIO),
  serial: lines(SERIAL),
  mqtt: mqtt(["mcp/pump/req", "mcp/pump/req", "mcp/pump/req/me"]),
  emqx: mqtt(["$mcp-server/pump/pump", "$mcp-rpc/me/pump/pump"], { "MCP-MQTT-CLIENT-ID": "me" }),
  coap,
  zenoh,
};
