// The MQTT codec, against that of MQTT.js.
import assert from "node:assert/strict";
import { generate, parser } from "mqtt-packet";
import { importDeviceCode } from "./support/device-code";

describe("the MQTT codec", () => {
  let codec: any;
  before(
    async () =>
      (codec = await importDeviceCode(
        ...["address", "decode", "encode", "reader"].map((name) => `transports/mqtt/${name}.ts`),
      )),
  );

  function parse(bytes: Uint8Array, protocolVersion: number): any {
    let found;
    parser({ protocolVersion })
      .on("packet", (packet) => (found = packet))
      .parse(Buffer.from(bytes));
    return found;
  }

  /** Each packet in the pieces, or "broken" where they stop being MQTT. */
  function read(pieces: Uint8Array[], most: number): any[] {
    const reader = new codec.PacketReader();
    const found = [];
    for (const piece of pieces.map((bytes) => new Uint8Array(bytes))) {
      for (let at = 0; at < piece.length;) {
        at = reader.read(piece, at, piece.length, { admits: (size: number) => size <= most });
        assert.ok(reader.heldBytes <= Math.max(most, codec.HEAD_BYTES));
        if (at < 0) return [...found, "broken"];
        if (!reader.bytes) continue;
        const { first, bytes, start, end, tail } = reader;
        found.push({ first, body: Buffer.from(bytes.subarray(start, end)), tail: tail && Buffer.from(tail) });
        reader.next();
      }
    }
    return found;
  }

  it("writes a CONNECT in both versions, and a PUBLISH of every length", () => {
    const greeting = { clientId: "é", keepAliveSeconds: 300, willTopic: "a/b", will: "x".repeat(200), password: "p" };
    for (const version of [4, 5]) {
      const { clientId, keepalive, clean, will, password } = parse(
        codec.connectPacket(version === 5, greeting),
        version,
      );
      assert.deepEqual([clientId, keepalive, clean, `${password}`], ["é", 300, true, "p"]);
      assert.deepEqual([will.topic, `${will.payload}`, will.retain], ["a/b", greeting.will, true]);
      for (const size of [0, 123, 124, 125, 16_379, 16_380, 16_381, 2_097_150]) {
        const bytes = codec.publishPacket(codec.joinFields(["t"]), version === 5 ? null : undefined, size, size);
        const { topic, payload } = parse(bytes, version);
        assert.deepEqual([topic, payload.length], ["t", size]);
      }
    }
  });

  it("reads packets however they are split, and keeps only the ends of one that is too large", () => {
    const payloads = [0, 200, 900, 1].map((size) => Buffer.from(Array.from({ length: size }, (_, at) => at)));
    const bytes = Buffer.concat(payloads.map((payload) => generate({ cmd: "publish", topic: "t", payload } as any)));
    const bodies = payloads.map((payload) => Buffer.concat([Buffer.from("\0\x01t"), payload]));
    for (let at = 0; at < bytes.length; at++) {
      const found = read([bytes.subarray(0, at), bytes.subarray(at)], 1000);
      assert.deepEqual(
        found.map(({ body }) => body),
        bodies,
      );
    }
    for (const step of [1, 7, 95, 500]) {
      const pieces = Array.from({ length: Math.ceil(bytes.length / step) }, (_, at) =>
        bytes.subarray(at * step, (at + 1) * step),
      );
      const [, , skipped, next] = read(pieces, 700);
      assert.deepEqual(
        [skipped.body, skipped.tail, next.body],
        [bodies[2].subarray(0, 640), bodies[2].subarray(-96), bodies[3]],
      );
    }
    assert.deepEqual(read([Buffer.of(0x30, 0xff, 0xff, 0xff, 0xff, 1)], 1000), ["broken"]);
  });

  it("finds its properties among all the others", () => {
    const flags = {
      retainAvailable: true,
      wildcardSubscriptionAvailable: true,
      subscriptionIdentifiersAvailable: true,
    };
    const texts = { assignedClientIdentifier: "a", reasonString: "b", responseInformation: "c", serverReference: "d" };
    const numbers = { sessionExpiryInterval: 1, receiveMaximum: 2, maximumQoS: 1, topicAliasMaximum: 3 };
    const more = { sharedSubscriptionAvailable: true, authenticationMethod: "e", authenticationData: Buffer.of(1) };
    const wanted = { userProperties: { other: "x", mine: "y" }, serverKeepAlive: 9, maximumPacketSize: 70_000 };
    const properties = { ...flags, ...texts, ...numbers, ...more, ...wanted };
    const answer = new Uint8Array(
      generate({ cmd: "connack", reasonCode: 0, properties } as any, { protocolVersion: 5 }),
    );
    const body = new codec.Body(answer, 4, answer.length);
    body.properties("mine");
    assert.deepEqual(
      [body.userValue, body.keepAliveSeconds, body.maxPacketBytes, body.at],
      ["y", 9, 70_000, answer.length],
    );

    const carried = {
      payloadFormatIndicator: true,
      messageExpiryInterval: 1,
      topicAlias: 1,
      subscriptionIdentifier: 300,
    };
    const packet = {
      cmd: "publish",
      topic: "t",
      payload: "p",
      properties: { ...carried, contentType: "c", responseTopic: "r" },
    };
    const sent = new Uint8Array(generate(packet as any, { protocolVersion: 5 }));
    const message = new codec.Body(sent, 5, sent.length);
    message.properties(undefined);
    assert.deepEqual([message.responseTopic, message.at], ["r", sent.length - 1]);
  });

  it("reads a broker's URL", () => {
    assert.deepEqual(codec.parseBrokerUrl("mqtts://[::1]/a/b/"), {
      secure: true,
      host: "::1",
      port: 8883,
      path: "a/b",
    });
    assert.deepEqual(codec.parseBrokerUrl("mqtt://b.local:18"), { secure: false, host: "b.local", port: 18, path: "" });
    for (const url of [
      "b",
      "http://b",
      "mqtt://",
      "mqtt://b:0",
      "mqtt://b:x",
      "mqtt://u@b",
      "mqtt://b/+",
      "mqtt://b/$SYS",
      "mqtt://b/req",
    ]) {
      assert.throws(() => codec.parseBrokerUrl(url), /URL|prefix/, url);
    }
  });
});
