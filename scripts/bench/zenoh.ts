// The workload as queries from Eclipse's own router.
import type { SimOptions } from "../../test/support/sim";
import { startRouter, startZenohSim } from "../../test/support/zenoh";
import type { Route } from "./instructions";
import { type Call, checkReply } from "./workload";

async function through(options: SimOptions, parametersOf: (call: Call) => string): ReturnType<Route> {
  const router = await startRouter();
  const sim = await startZenohSim(router, options);
  async function call(made: Call): Promise<void> {
    const replies = await router.get(sim.key, made.body, { parameters: parametersOf(made) });
    checkReply(made, replies[0]?.text);
  }
  return { host: { ...sim, stop: () => sim.stop().then(router.stop) }, call };
}

export const overZenoh: Route = (options) => through(options, () => "");
export const overZenohInTurn: Route = (options) => through(options, ({ id }) => `client=bench${id % 2}`);
