// The workload over CoAP, as the gateway sends it.
import { CoapClientTransport } from "../../cli/client/coap-transport";
import { startCoapSim } from "../../test/support/coap";
import { startSim } from "../../test/support/sim";
import type { Route } from "./instructions";
import { type Call, checkReply, echo } from "./workload";

export const overCoap: Route = async (options) => {
  const sim = await startCoapSim(options);
  const transport = new CoapClientTransport(sim.coapUrl);
  await transport.start();
  async function call(made: Call): Promise<void> {
    const reply = new Promise((resolve) => (transport.onmessage = resolve));
    await transport.send(JSON.parse(made.body));
    checkReply(made, JSON.stringify(await reply));
  }
  return { host: { ...sim, stop: () => transport.close().then(sim.stop) }, call };
};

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
