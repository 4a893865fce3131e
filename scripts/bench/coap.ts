// The workload over CoAP, as the gateway sends it.
import { CoapClientTransport } from "../../cli/client/coap-transport";
import { startCoapSim } from "../../test/support/coap";
import { type SimOptions, startSim } from "../../test/support/sim";
import type { Route } from "./instructions";
import { type Call, checkReply, echo, type Result } from "./workload";

async function fromClients(count: number, options: SimOptions): ReturnType<Route> {
  const sim = await startCoapSim(options);
  const transports = Array.from({ length: count }, () => new CoapClientTransport(sim.coapUrl));
  for (const transport of transports) await transport.start();
  async function call(made: Call): Promise<Result> {
    const transport = transports[made.id % count];
    const reply = new Promise((resolve) => (transport.onmessage = resolve));
    await transport.send(JSON.parse(made.body));
    return checkReply(made, JSON.stringify(await reply));
  }
  const stop = (): Promise<void> => Promise.all(transports.map((transport) => transport.close())).then(sim.stop);
  return { host: { ...sim, stop }, call };
}

export const overCoap: Route = (options) => fromClients(1, options);

/** No request follows one from the same client, so each is decoded. */
export const overCoapInTurn: Route = (options) => fromClients(2, options);

/** What a server with HTTP holds more when it also has CoAP, just after serving and with its last replies still kept. */
export async function coapResidentBytes(env: Record<string, string>): Promise<number> {
  const [{ host, call }, plain] = await Promise.all([overCoap({ env }), startSim({ env })]);
  try {
    for (let id = 0; id < 100; id++) await call(echo(id));
    return (await host.heap()).used - (await plain.heap()).used;
  } finally {
    await Promise.all([host.stop(), plain.stop()]);
  }
}
