// The rows of the table: what each measures, and its goal.
import { startSim } from "../../test/support/sim";
import { SETUPS, withAccess, type Setup } from "./access";
import { coapResidentBytes, overCoap, overCoapInTurn } from "./coap";
import { callCommand, coldStart, rebuildOnSave, warmStart } from "./command-line";
import { gatewayMedians } from "./gateway";
import { countInstructions, keptAlive, newConnection, type Route } from "./instructions";
import { addedBytes, bytesPerTool, residentBytes, residentBytesWith, smallestHeap, totalOf } from "./memory";
import { overMqtt, overMqttInTurn, overMqttOnce } from "./mqtt";
import { clientResidentBytes } from "./calling";
import { officialResidentBytes } from "./official";
import { preloadedDemo } from "./preloaded";
import { compareRates } from "./throughput";
import { overZenoh, overZenohInTurn } from "./zenoh";
import * as workloads from "./workload";

/** The columns, by their names for `--on`. */
export const BUILDS = {
  simulator: "XS, simulator",
  preloaded: "XS, preloaded",
  node: "Node",
  official: "Official SDK",
} as const;
export type Build = keyof typeof BUILDS;

type Cell = (options: { profile?: boolean }) => Promise<string>;

export interface Row {
  /** For `--only`. */
  name: string;
  title: string;
  goal?: string;
  /** Set if it measures time, so that nothing else may run meanwhile. */
  timed?: true;
  /** How to fill the cell of each build that the row applies to. */
  cells: Partial<Record<Build, Cell>>;
}

export const figure = (value: number): string => Math.round(value).toLocaleString("en");

/** Time is measured on 64 bits, in the heap of 2,048 slots and 32 KB of chunks. */
async function environmentOf(build: Build): Promise<Record<string, string>> {
  return build === "preloaded" ? { ...(await preloadedDemo(64)), MCP_XS_SLOTS: "2048" } : { MCP_XS_PRELOADED: "" };
}

function instructions(name: string, title: string, workload: workloads.Workload, route: Route, goal?: string): Row {
  const cell =
    (build: Build): Cell =>
    async (options) => {
      const profile = options.profile ? `${name}-${build}` : undefined;
      return figure(await countInstructions({ route, workload, env: await environmentOf(build), profile }));
    };
  return { name, title, goal, cells: { simulator: cell("simulator"), preloaded: cell("preloaded") } };
}

const resident =
  (keepOpen: boolean): Cell =>
  async () =>
    `${figure(await residentBytes(keepOpen))} B`;

const heap =
  (connections: number): Cell =>
  async () => {
    const smallest = await smallestHeap(connections);
    return `${figure(totalOf(smallest))} B (${smallest.slots} slots, ${figure(smallest.chunkBytes)} B of chunks)`;
  };

const rate =
  (build: Build): Cell =>
  async () => {
    const engine = build === "node" ? "node" : "xs";
    const env = await environmentOf(build);
    const { ours, official } = await compareRates(() => startSim({ engine, env }));
    return `${figure(ours)}, ${(ours / official).toFixed(1)}× the official SDK's ${figure(official)}`;
  };

function gateway(name: string, place: "stdio" | "port"): Row {
  async function node(): Promise<string> {
    const { direct, through } = await gatewayMedians(place);
    return `${(through - direct).toFixed(2)} ms, to ${direct.toFixed(2)} ms`;
  }
  const title = `Added to the median call by a gateway with 200 devices, on ${place === "port" ? "a port" : place}`;
  return { name, title, goal: "2 ms", timed: true, cells: { node } };
}

type Times = Partial<Record<Build, () => Promise<number>>>;

function waiting(name: string, title: string, times: Times, goal?: string): Row {
  const cells = Object.entries(times).map(([build, time]) => [build, async () => `${figure(await time())} ms`]);
  return { name, title, goal, timed: true, cells: Object.fromEntries(cells) };
}

function onBoth(time: (engine: string) => Promise<number>): Times {
  return { simulator: () => time("xs"), node: () => time("node") };
}

function access(setup: Setup): Row[] {
  const { title } = SETUPS[setup];
  const goalOf = (more: string): string | undefined => (setup === "governed" ? `The token's and ${more}` : undefined);
  const preloaded = async (): Promise<string> => `${figure(await residentBytesWith(setup))} B`;
  return [
    instructions(setup, `Instructions: with ${title}`, workloads.echo, withAccess(setup), goalOf("25%")),
    { name: `${setup}-resident`, title: `Resident RAM with ${title}`, goal: goalOf("3,072 B"), cells: { preloaded } },
  ];
}

export const rows: Row[] = [
  instructions("call", "Instructions a call", workloads.echo, keptAlive, "150,000"),
  instructions("first", "Instructions for a connection's first call", workloads.echo, newConnection, "250,000"),
  {
    name: "resident",
    title: "Resident RAM after serving",
    goal: "4,096 B",
    cells: { preloaded: resident(false), official: async () => `${figure(await officialResidentBytes())} B` },
  },
  { name: "resident-open", title: "Resident RAM with 4 connections open", cells: { preloaded: resident(true) } },
  {
    name: "tool",
    title: "RAM for one more tool",
    goal: "0 B",
    cells: { preloaded: async () => `${await bytesPerTool()} B` },
  },
  { name: "heap", title: "Smallest heap that serves the workload", goal: "10,240 B", cells: { preloaded: heap(1) } },
  { name: "heap-open", title: "Smallest heap for 4 connections", cells: { preloaded: heap(4) } },
  {
    name: "rate",
    title: "Calls a second, 4 connections",
    goal: "10× on XS, 20× on Node",
    timed: true,
    cells: { simulator: rate("simulator"), preloaded: rate("preloaded"), node: rate("node") },
  },
  instructions("stranger", "Instructions: a first call with headers never seen", workloads.strangers, newConnection),
  {
    name: "mqtt",
    title: "Instructions: over MQTT 5",
    goal: "As over HTTP",
    cells: { simulator: instructions("mqtt", "", workloads.echo, overMqtt).cells.simulator },
  },
  {
    name: "mqtt-turns",
    title: "Instructions: over MQTT 5, from two clients in turn",
    cells: { simulator: instructions("mqtt-turns", "", workloads.echo, overMqttInTurn).cells.simulator },
  },
  {
    name: "mqtt-qos1",
    title: "Instructions: over MQTT 5 at QoS 1",
    cells: { simulator: instructions("mqtt-qos1", "", workloads.echo, overMqttOnce).cells.simulator },
  },
  {
    name: "mqtt-resident",
    title: "Resident RAM that MQTT adds, connected",
    goal: "2,048 B",
    cells: { simulator: async () => `${figure(await addedBytes(overMqtt, await environmentOf("simulator")))} B` },
  },
  {
    name: "coap",
    title: "Instructions: over CoAP",
    goal: "As over HTTP",
    cells: { simulator: instructions("coap", "", workloads.echo, overCoap).cells.simulator },
  },
  {
    name: "coap-turns",
    title: "Instructions: over CoAP, from two clients in turn",
    cells: { simulator: instructions("coap-turns", "", workloads.echo, overCoapInTurn).cells.simulator },
  },
  {
    name: "coap-resident",
    title: "Resident RAM that CoAP adds, after serving",
    goal: "2,048 B",
    cells: { simulator: async () => `${figure(await coapResidentBytes(await environmentOf("simulator")))} B` },
  },
  {
    name: "zenoh",
    title: "Instructions: over Zenoh",
    goal: "As over HTTP",
    cells: { simulator: instructions("zenoh", "", workloads.echo, overZenoh).cells.simulator },
  },
  {
    name: "zenoh-turns",
    title: "Instructions: over Zenoh, from two clients with ids in turn",
    cells: { simulator: instructions("zenoh-turns", "", workloads.echo, overZenohInTurn).cells.simulator },
  },
  {
    name: "zenoh-resident",
    title: "Resident RAM that Zenoh adds, connected",
    goal: "2,048 B",
    cells: { simulator: async () => `${figure(await addedBytes(overZenoh, await environmentOf("simulator")))} B` },
  },
  {
    name: "client-resident",
    title: "Resident RAM that a client adds, connected over HTTP",
    goal: "2,048 B",
    cells: { simulator: async () => `${figure(await clientResidentBytes())} B` },
  },
  ...(Object.keys(SETUPS) as Setup[]).flatMap(access),
  gateway("gateway", "stdio"),
  gateway("gateway-port", "port"),
  waiting("cold", "`mcp-xs sim` to its first reply, with an empty cache", { simulator: coldStart }),
  waiting("warm", "`mcp-xs sim` to its first reply", onBoth(warmStart), "1,000 ms"),
  waiting("rebuild", "`mcp-xs sim --watch`, from a save to a reply", onBoth(rebuildOnSave)),
  waiting("command", "`mcp-xs call`, from start to exit", { node: callCommand }),
];
