// The workload as queries from Eclipse's own router.
import { Parts } from "../../cli/client/parts";
import type { SimOptions } from "../../test/support/sim";
import { startRouter, startZenohSim } from "../../test/support/zenoh";
import type { Route } from "./instructions";
import { type Call, checkReply, type Result } from "./workload";

async function through(options: SimOptions, parametersOf: (call: Call) => string): ReturnType<Route> {
  const router = await startRouter();
  const sim = await startZenohSim(router, options);
  async function call(made: Call): Promise<Result> {
    const replies = await router.get(sim.key, made.body, { parameters: parametersOf(made) });
    const parts = new Parts(Infinity);
    return checkReply(made, JSON.stringify(replies.map(({ text }) => parts.add(Buffer.from(text), made.id)).pop()));
  }
  return { host: { ...sim, stop: () => sim.stop().then(router.stop) }, call };
}

export const overZenoh: Route = (options) => through(options, () => "");
export const overZenohInTurn: Route = (options) => through(options, ({ id }) => `client=bench${id % 2}`);
