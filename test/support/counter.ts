// The counter app over CoAP, for tests that ask how often a call has run.
import { RawPeer, startCoapSim, type CoapSim } from "./coap";
import { call, textOf, withMeta } from "./peer";
import type { Sim, SimOptions } from "./sim";

export const COUNTER = "test/fixtures/apps/counter.ts";
export const PATIENT_COUNTER = "test/fixtures/apps/patient-counter.ts";
export const TOKEN = "s3cret-for-coap";

/** A call of the counter's tool, with the token. */
export const count = (args: object, id = 1, meta = {}) =>
  withMeta(call("count", args, id), { "mcp-xs/token": TOKEN, ...meta });

/** What the counter's tool returns for `size`. */
export const letters = (size: number) =>
  Array.from({ length: Math.ceil(size / 100) }, (_, at) => `${at * 100}`.padEnd(100, "é"))
    .join("")
    .slice(0, size);

/** Calls a tool over HTTP, beside CoAP. */
export async function overHttp({ url }: Sim, name: string, args?: object): Promise<any> {
  const headers = { Authorization: `Bearer ${TOKEN}`, Accept: "application/json" };
  return (await fetch(url, { method: "POST", headers, body: JSON.stringify(call(name, args)) })).json();
}

export async function tallyOf(sim: Sim): Promise<{ cancelled: number; runs: number[] }> {
  const [cancelled, runs] = textOf(await overHttp(sim, "tally")).split(" ");
  return { cancelled: Number(cancelled), runs: [...runs].map(Number) };
}

/** Serves an app with the token for the tests of the current `describe`. Its peers are closed after each. */
export function servingCoap(options: SimOptions) {
  const peers: RawPeer[] = [];
  const bench = {
    sim: undefined as unknown as CoapSim,
    peer: async () => peers[peers.push(await RawPeer.open(bench.sim.coapPort)) - 1],
  };
  before(
    async () =>
      void (bench.sim = await startCoapSim({ ...options, args: ["--token", TOKEN, ...(options.args ?? [])] })),
  );
  beforeEach(() => overHttp(bench.sim, "reset"));
  afterEach(() => peers.splice(0).forEach((peer) => peer.close()));
  after(() => bench.sim.stop());
  return bench;
}
