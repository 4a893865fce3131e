// The workload over MQTT 5, with a Response Topic and Correlation Data.
import type { Socket } from "node:net";
import { connectAsync } from "mqtt";
import { Parts } from "../../cli/client/parts";
import { type Broker, startBroker, startMqttSim } from "../../test/support/broker";
import type { SimOptions } from "../../test/support/sim";
import type { Route } from "./instructions";
import { type Call, checkReply, type Result } from "./workload";

async function through(broker: Broker, options: SimOptions, qos: 0 | 1, clients = 1): ReturnType<Route> {
  const sim = await startMqttSim(broker.url, options);
  const client = await connectAsync(broker.url, { protocolVersion: 5, reconnectPeriod: 0 });
  (client.stream as Socket).setNoDelay();
  await client.subscribeAsync("mcp/+/resp");
  const parts = new Parts(Infinity);
  let awaited: { id: number; resolve(reply?: string): void } | undefined;
  client.on("message", (_, payload) => {
    const message = parts.add(payload, awaited?.id);
    if (message) awaited?.resolve(JSON.stringify(message));
  });
  void sim.exited.then(() => awaited?.resolve());
  async function call(made: Call): Promise<Result> {
    const reply = new Promise<string | undefined>((resolve) => (awaited = { id: made.id, resolve }));
    const responseTopic = `mcp/bench${made.id % clients}/resp`;
    const correlationData = Buffer.from(`${made.id}`);
    client.publish(sim.topic, made.body, { qos, properties: { responseTopic, correlationData } });
    return checkReply(made, await reply);
  }
  const stop = (): Promise<void> => client.endAsync(true).then(sim.stop).then(broker.stop);
  return { host: { ...sim, stop }, call };
}

export const overMqtt: Route = async (options) => through(await startBroker(), options, 0);
export const overMqttInTurn: Route = async (options) => through(await startBroker(), options, 0, 2);
export const overMqttOnce: Route = async (options) => through(await startBroker(), options, 1);
