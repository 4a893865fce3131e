// The workload over MQTT 5, as the gateway sends it.
import { connectAsync } from "mqtt";
import { type Broker, startBroker, startMqttSim } from "../../test/support/broker";
import { type Running, type SimOptions, startSim } from "../../test/support/sim";
import type { Route } from "./instructions";
import { type Call, checkReply, echo } from "./workload";

async function through(broker: Broker, options: SimOptions): ReturnType<Route> {
  const sim = await startMqttSim(broker.url, options);
  const client = await connectAsync(broker.url, { protocolVersion: 5, reconnectPeriod: 0 });
  const responseTopic = "mcp/bench/resp";
  await client.subscribeAsync(responseTopic);
  async function call(made: Call): Promise<void> {
    const reply = new Promise<string>((resolve) => client.once("message", (_, payload) => resolve(payload.toString())));
    client.publish(sim.topic, made.body, { properties: { responseTopic } });
    checkReply(made, await Promise.race([reply, sim.exited.then(() => undefined)]));
  }
  const stop = (): Promise<void> => client.endAsync(true).then(sim.stop).then(broker.stop);
  return { host: { ...sim, stop }, call };
}

export const overMqtt: Route = async (options) => through(await startBroker(), options);

async function usedBy(host: Running, work?: () => Promise<void>): Promise<number> {
  try {
    await work?.();
    return (await host.heap()).used;
  } finally {
    await host.stop();
  }
}

/** What a server with HTTP holds more when it also has MQTT, connected and after serving. */
export async function mqttResidentBytes(env: Record<string, string>): Promise<number> {
  const { host, call } = await overMqtt({ env, args: ["--port", "0"] });
  const both = await usedBy(host, async () => {
    for (let id = 0; id < 100; id++) await call(echo(id));
  });
  return both - (await usedBy(await startSim({ env })));
}
