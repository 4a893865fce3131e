// What the gateway adds to a call while it holds a fleet. The devices are the runtime on Node, all in one process.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { bundle } from "../../cli/bundle";
import { MqttBroker } from "../../cli/client/mqtt-broker";
import { LIMITS } from "../../cli/gateway/limits";
import { packagePath } from "../../cli/package";
import { CAPABILITIES_KEY, MODERN, VERSION_KEY } from "../../src/versions";
import { startMosquitto } from "../../test/support/broker";
import { root, run, type Running, startSim } from "../../test/support/sim";
import { Client } from "./client";
import type { Route } from "./instructions";
import { Missing } from "./needs";
import type { Call as Request } from "./workload";

const BIN = packagePath("bin", "mcp-xs.js");
const DEVICES = 200;
const WARM_UP = 1000;
const CALLS = 2000;
const META = { [VERSION_KEY]: MODERN, [CAPABILITIES_KEY]: {} };

interface Reply {
  result?: { content?: { text: string }[] };
}

type Call = (device: number, request: object) => Promise<Reply>;

function node(...args: string[]): Running {
  return run({ command: process.execPath, args, env: process.env as Record<string, string>, cwd: root });
}

async function fleetProgram(url: string): Promise<string> {
  const entry = `import { serve } from "mcp-xs";
    import { mqtt } from "mcp-xs/mqtt";
    import app from ${JSON.stringify(packagePath("examples", "demo.ts"))};
    let online = 0;
    const onOnline = () => ++online === ${DEVICES} && console.error("all online");
    for (let at = 0; at < ${DEVICES}; at++) {
      const transport = mqtt({ url: ${JSON.stringify(url)}, trustBrokerAccessRules: true, onOnline });
      serve(app, { name: "d" + at, transports: [transport] });
    }`;
  const program = await bundle({ entry, engine: "node" });
  mkdirSync(packagePath(".cache", "bench"), { recursive: true });
  const file = packagePath(".cache", "bench", "fleet.mjs");
  writeFileSync(file, program);
  return file;
}

async function directCalls(broker: MqttBroker): Promise<Call> {
  await broker.surveyed;
  const transports = Array.from({ length: DEVICES }, (_, at) => broker.transportTo(`d${at}`));
  await Promise.all(transports.map((transport) => transport.start()));
  return (device, request) =>
    new Promise((resolve, reject) => {
      transports[device].onmessage = (reply) => resolve(reply as Reply);
      transports[device].send(request as never).catch(reject);
    });
}

function callsOnStdio({ child }: Running): Call {
  const lines = createInterface({ input: child.stdout });
  return async (_, request) => {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    return JSON.parse((await once(lines, "line", { signal: AbortSignal.timeout(60_000) }))[0]);
  };
}

function callsOnPort(url: string): Call {
  const accepted = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  return async (device, request) => {
    const mirror = { "MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": `d${device}_echo` };
    const sent = httpRequest(url, { method: "POST", headers: { ...accepted, ...mirror } }).end(JSON.stringify(request));
    return json((await once(sent, "response"))[0]) as Promise<Reply>;
  };
}

async function timeEcho(call: Call, id: number, name: string): Promise<number> {
  const text = `call ${id}`;
  const params = { name, arguments: { text }, _meta: META };
  const start = performance.now();
  const reply = await call(id % DEVICES, { jsonrpc: "2.0", id, method: "tools/call", params });
  if (reply.result?.content?.[0].text !== text) throw new Error(`${name} answered ${JSON.stringify(reply)}`);
  return performance.now() - start;
}

const median = (times: number[]): number => times.slice(WARM_UP).sort((one, other) => one - other)[CALLS / 2];

/** Medians in milliseconds, of calls straight to the broker and of calls through a gateway, made in turn. */
export async function gatewayMedians(place: "stdio" | "port"): Promise<{ direct: number; through: number }> {
  const mosquitto = await startMosquitto().catch((error) => {
    throw error.code === "ENOENT" ? new Missing("needs mosquitto") : error;
  });
  const started: { stop(): Promise<void> }[] = [mosquitto];
  try {
    const fleet = node(await fleetProgram(mosquitto.url));
    started.push(fleet);
    await fleet.waitFor(/all online/);
    const gateway = node(BIN, "gateway", "--wait", "30", place === "port" ? "--port=0" : "--stdio", mosquitto.url);
    const ignore = (): void => {};
    const events = { onOnline: ignore, onOffline: ignore, onTrouble: console.error };
    const broker = new MqttBroker(new URL(mosquitto.url), { maxMessageBytes: LIMITS.messageBytes, ...events });
    started.push(gateway, { stop: () => broker.close() });
    // It prints this as it answers the first list.
    const [, online] = await gateway.waitFor(/Devices online: (\d+)\n/);
    if (Number(online) !== DEVICES) throw new Error(`the first list holds ${online} of ${DEVICES} devices`);
    const callDirectly = await directCalls(broker);
    const callThrough =
      place === "port" ? callsOnPort((await gateway.waitFor(/MCP at (\S+)/))[1]) : callsOnStdio(gateway);

    const direct: number[] = [];
    const through: number[] = [];
    for (let id = 0; id < WARM_UP + CALLS; id++) {
      direct.push(await timeEcho(callDirectly, id, "echo"));
      through.push(await timeEcho(callThrough, id, `d${id % DEVICES}_echo`));
    }
    return { direct: median(direct), through: median(through) };
  } finally {
    for (const running of started.reverse()) await running.stop();
  }
}

/** A request with the names and URIs that a gateway gives to those of the device "d". */
function renamed(request: Request): Request {
  const message = JSON.parse(request.body);
  const named = message.params.ref ?? message.params;
  named.name &&= `d_${named.name}`;
  named.uri &&= `device://d/${named.uri}`;
  return { ...request, name: request.name && (named.name ?? named.uri), body: JSON.stringify(message) };
}

/** Over HTTP to a gateway, and from there to one device. The host that is measured is the gateway. */
export const throughGateway: Route = async (options) => {
  const device = await startSim(options);
  const gateway = node(BIN, "gateway", "--port=0", `d=${device.url}`);
  const client = new Client(Number((await gateway.waitFor(/MCP at \S+:(\d+)/))[1]));
  await gateway.waitFor(/Devices online: 1\n/);
  const stop = (): Promise<void> => gateway.stop().then(device.stop);
  return { host: { ...gateway, stop }, call: (request) => client.call(renamed(request)) };
};
