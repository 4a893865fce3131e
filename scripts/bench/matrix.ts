// Every method over every transport. One server takes all the cases of a column, since starting one is what takes long.
import { mkdirSync, writeFileSync } from "node:fs";
import { packagePath } from "../../cli/package";
import type { SimOptions } from "../../test/support/sim";
import { type Case, MANY_TOOLS } from "./cases";
import { overCoap } from "./coap";
import { throughGateway } from "./gateway";
import {
  instructionMeter,
  keptAlive,
  type Meter,
  newConnection,
  overStdio,
  type Route,
  type Runs,
} from "./instructions";
import { appWithTools } from "./memory";
import { overMqtt } from "./mqtt";
import { needSdk } from "./needs";
import { cpuMeter } from "./process";
import { overZenoh } from "./zenoh";

export interface Column {
  /** For `--over`. */
  name: string;
  title: string;
  route: Route;
  applies?(one: Case): boolean;
}

const withoutHeaders = ({ httpOnly }: Case): boolean => !httpOnly;

export const TRANSPORTS: Column[] = [
  { name: "http", title: "HTTP", route: keptAlive },
  { name: "stdio", title: "stdio", route: overStdio, applies: withoutHeaders },
  { name: "mqtt", title: "MQTT", route: overMqtt, applies: withoutHeaders },
  { name: "coap", title: "CoAP", route: overCoap, applies: withoutHeaders },
  { name: "zenoh", title: "Zenoh", route: overZenoh, applies: withoutHeaders },
];

const RECONNECTING: Column = { name: "reconnecting", title: "HTTP, a connection each", route: newConnection };

const PRELOADED: Column = {
  name: "preloaded",
  title: "HTTP, preloaded",
  route(options) {
    needSdk();
    return keptAlive({ ...options, env: { ...options.env, MCP_XS_PRELOADED: "64", MCP_XS_SLOTS: "2048" } });
  },
  applies: ({ many }) => !many,
};

const GATEWAY: Column = { name: "gateway", title: "Gateway", route: throughGateway, applies: ({ direct }) => !direct };

export interface Matrix {
  columns: Column[];
  start(route: Route, options: SimOptions): Promise<Meter>;
  runs: { small: Runs; large: Runs };
  /** How often all the cases are measured. The last time counts, when a compiler has seen them all. */
  rounds: number;
}

export const ON_XS: Matrix = {
  columns: [...TRANSPORTS, RECONNECTING, PRELOADED],
  start: (route, options) => instructionMeter(route, { ...options, env: { MCP_XS_PRELOADED: "" } }),
  runs: { small: [4, 0, 20], large: [1, 0, 2] },
  rounds: 1,
};

export const ON_NODE: Matrix = {
  columns: [...TRANSPORTS, RECONNECTING, GATEWAY],
  start: (route, options) => cpuMeter(route, { ...options, engine: "node" }),
  runs: { small: [5, 0, 50], large: [1, 0, 5] },
  rounds: 2,
};

export const APP = packagePath("scripts", "bench", "app.ts");

function appWithManyTools(column: string): string {
  mkdirSync(packagePath(".cache", "bench"), { recursive: true });
  const file = packagePath(".cache", "bench", `many-${column}.ts`);
  writeFileSync(file, appWithTools(MANY_TOOLS - 1));
  return file;
}

/** The figure of each case that applies to a column, in thousands of instructions or of nanoseconds. */
export async function measureColumn(
  { start, runs, rounds }: Matrix,
  { name, route, applies = () => true }: Column,
  cases: Case[],
  profile?: boolean,
): Promise<Map<Case, number>> {
  const figures = new Map<Case, number>();
  for (const many of [undefined, true]) {
    const own = cases.filter((one) => one.many === many && applies(one));
    if (own.length === 0) continue;
    const meter = await start(route, { app: many ? appWithManyTools(name) : APP });
    try {
      for (const one of Array<Case[]>(rounds).fill(own).flat()) {
        const kept = profile ? `${one.name}-${name}` : undefined;
        figures.set(one, (await meter.measure(one.step, one.large ? runs.large : runs.small, kept)) / 1000);
      }
    } finally {
      await meter.stop();
    }
  }
  return figures;
}
