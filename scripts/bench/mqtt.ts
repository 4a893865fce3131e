// The workload over MQTT 5, with a Response Topic and Correlation Data.
import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { connectAsync } from "mqtt";
import { type Broker, startBroker, startMqttSim } from "../../test/support/broker";
import { type Running, type SimOptions, startSim } from "../../test/support/sim";
import type { Route } from "./instructions";
import { type Call, checkReply, echo } from "./workload";

async function through(broker: Broker, options: SimOptions, qos: 0 | 1, clients = 1): ReturnType<Route> {
  const sim = await startMqttSim(broker.url, options);
  const client = await connectAsync(broker.url, { protocolVersion: 5, reconnectPeriod: 0 });
  (client.stream as Socket).setNoDelay();
  await client.subscribeAsync("mcp/+/resp");
  async function call(made: Call): Promise<void> {
    const reply = new Promise<string>((resolve) => client.once("message", (_, payload) => resolve(payload.toString())));
    const responseTopic = `mcp/bench${made.id % clients}/resp`;
    const correlationData = Buffer.from(`${made.id}`);
    client.publish(sim.topic, made.body, { qos, properties: { responseTopic, correlationData } });
    checkReply(made, await Promise.race([reply, sim.exited.then(() => undefined)]));
  }
  const stop = (): Promise<void> => client.endAsync(true).then(sim.stop).then(broker.stop);
  return { host: { ...sim, stop }, call };
}

export const overMqtt: Route = async (options) => through(await startBroker(), options, 0);
export const overMqttInTurn: Route = async (options) => through(await startBroker(), options, 0, 2);
export const overMqttOnce: Route = async (options) => through(await startBroker(), options, 1);

async function usedBy(host: Running, work?: () => Promise<void>): Promise<number> {
  try {
    await work?.();
    return (await host.heap()).used;
  } finally {
    await host.stop();
  }
}

/** What a server with HTTP holds more when it also has MQTT, connected and at rest after serving. */
export async function mqttResidentBytes(env: Record<string, string>): Promise<number> {
  const { host, call } = await overMqtt({ env, args: ["--port", "0"] });
  const both = await usedBy(host, async () => {
    for (let id = 0; id < 100; id++) await call(echo(id));
    // The last client is remembered for a second.
    await delay(1500);
  });
  return both - (await usedBy(await startSim({ env })));
}
