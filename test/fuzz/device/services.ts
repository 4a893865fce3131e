// The targets that have sockets and a clock. Each returns what has a `close`.
import { defineServer, serve, tool } from "mcp-xs";
import { changes } from "mcp-xs/changes";
import { coap } from "mcp-xs/coap";
import { emqx } from "mcp-xs/emqx";
import { http } from "mcp-xs/http";
import { mqtt } from "mcp-xs/mqtt";
import { resourceTemplate } from "mcp-xs/resources";
import { serial } from "mcp-xs/serial";
import { sse } from "mcp-xs/sse";
import { stdio } from "mcp-xs/stdio";
import { zenoh } from "mcp-xs/zenoh";
import { Responder } from "../../../boards/network/mdns/responder";
import { tools } from "../../fixtures/apps/tools";
import { ERROR, MQTT, SERIAL, ZENOH } from "./tape";
import { emit, Stream } from "./world";

export { client } from "./client";

function* pieces(count: number, fails: boolean | undefined) {
  while (count-- > 0) yield "é".repeat(50);
  if (fails) throw new Error("the sensor failed");
}

const app = defineServer({
  name: "pump",
  version: "1.0.0",
  tools: [
    ...tools,
    // Unlike `lines`, it ends soon whatever becomes of its size.
    tool({
      name: "stream",
      inputSchema: {
        type: "object",
        properties: { size: { type: "integer", maximum: 200 }, fails: { type: "boolean" } },
        required: ["size"],
      },
      run: ({ size, fails }) => pieces(size, fails),
    }),
  ],
  resources: [resourceTemplate({ uriTemplate: "log://{day}/{+path}", name: "log", read: ({ path }: any) => path })],
  extensions: [changes],
});

const onOffline = (reason: string) => emit(ERROR, reason);

const TRANSPORTS = Object.freeze({
  http: () => http({ address: "127.0.0.1", routes: sse }),
  stdio,
  serial: () => serial({ uart: { io: Stream, port: SERIAL } }),
  mqtt: () => mqtt({ url: `mqtt://127.0.0.1:${MQTT}`, onOffline }),
  emqx: () => emqx({ url: `mqtt://127.0.0.1:${MQTT}`, onOffline }),
  coap: () => coap({ address: "127.0.0.1" }),
  zenoh: () => zenoh({ endpoint: `tcp/127.0.0.1:${ZENOH}`, onOffline }),
});

export function server({ transports, serverBytes, token }: any) {
  const made = transports.map((name: keyof typeof TRANSPORTS) => TRANSPORTS[name]());
  return serve(app, { transports: made, heapBytes: serverBytes, token });
}

export function mdns() {
  return new Responder({ label: "pump", address: "127.0.0.1", port: 80 }, { onClaimed() {}, onTaken: () => "pump" });
}
