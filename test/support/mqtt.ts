// A test's MQTT client, and the things that it has to stop.
import assert from "node:assert/strict";
import { connectAsync, type IClientOptions } from "mqtt";
import { eventually } from "../fixtures/features/client";
import { onMessages } from "../fixtures/features/mqtt-link";
import { call, textOf } from "./peer";

export const ACTUATOR = "test/fixtures/apps/actuator.ts";

/** Returns a function that notes something to stop after each test of the current `describe`, newest first. */
export function stopping() {
  const started: { stop(): Promise<unknown> }[] = [];
  afterEach(async () => {
    while (started.length) await started.pop()!.stop();
  });
  return async <T extends { stop(): Promise<unknown> }>(starting: Promise<T>) => {
    const running = await starting;
    started.push(running);
    return running;
  };
}

let lastId = 1000;

/** It subscribes to `filter`, and has its replies sent to mcp/me/resp. */
export async function mqttClient(url: string, filter = "mcp/me/resp", options: IClientOptions = {}) {
  const client = await connectAsync(url, { protocolVersion: 5, reconnectPeriod: 0, ...options });
  (client.stream as any).setNoDelay();
  client.on("error", () => {});
  const inbox: any[] = [];
  const packets: any[] = [];
  let wake = () => {};
  client.on("message", (_topic, _payload, packet) => packets.push(packet));
  onMessages(client, (message, packet) => {
    inbox.push(Object.defineProperty(message, "packet", { value: packet }));
    wake();
  });
  await client.subscribeAsync(filter);

  function send(message: object | string | Buffer, { topic = "mcp/pump/req", properties = {}, ...rest }: any = {}) {
    const payload = typeof message === "string" || Buffer.isBuffer(message) ? message : JSON.stringify(message);
    client.publish(topic, payload, { ...rest, properties: { responseTopic: "mcp/me/resp", ...properties } });
  }

  /** Removes and returns the first message that matches, when it has come. */
  async function take(matches: (message: any) => unknown = () => true): Promise<any> {
    for (const began = Date.now(); !inbox.some(matches);) {
      assert.ok(Date.now() - began < 30_000, `no message for ${matches} among ${JSON.stringify(inbox).slice(0, 500)}`);
      await new Promise<void>((resolve) => setTimeout((wake = resolve), 100));
    }
    return inbox.splice(inbox.findIndex(matches), 1)[0];
  }

  function ask(message: any, options?: object): Promise<any> {
    send(message, options);
    return take(({ id }) => id === message.id);
  }

  return {
    client,
    inbox,
    packets,
    send,
    take,
    ask,
    text: async (name: string, args?: object) => textOf(await ask(call(name, args, ++lastId))),
    seen: (matches: (packet: any) => unknown) => eventually(async () => packets.find(matches), `${matches}`),
    stop: () => client.endAsync(true),
  };
}
