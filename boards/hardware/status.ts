import Time from "time";
import board from "mcp-xs/board";
import { heap } from "mcp-xs/native";
import type { Entry } from "../../src/catalog";
import type { Context } from "../../src/context";
import { deepFreeze } from "../../src/freeze";
import type { RunningServer } from "../../src/serve";
import type { Server, Service } from "../../src/server";
import { tool } from "../../src/tool";
import { elapsed } from "../../src/transport";
import signal from "../signal";
import { outputsOf, sayState } from "./output";

const DAY_MS = 86_400_000;

/** Adds up the ticks once a day, since their count wraps after 49. */
class Uptime implements Service {
  declare private totalMs: number;
  declare private countedAt: number;

  constructor(server: Server) {
    this.totalMs = 0;
    this.countedAt = Time.ticks;
    server.pollIn(DAY_MS);
  }

  get seconds(): number {
    return Math.floor((this.totalMs + elapsed(this.countedAt, Time.ticks)) / 1000);
  }

  poll(now: number): number {
    this.totalMs += elapsed(this.countedAt, now);
    this.countedAt = now;
    return DAY_MS;
  }
}

function start(server: RunningServer): void {
  (server as Server).service(Uptime);
}

function run(_: unknown, { server }: Context): object {
  const outputs = new Map(outputsOf(server).map((output) => [output.definition.name, sayState(output)]));
  return {
    board: board.name,
    uptimeSeconds: (server as Server).service(Uptime).seconds,
    freeHeapBytes: heap().free,
    signalDbm: signal(),
    outputs: outputs.size > 0 ? outputs : undefined,
  };
}

/**
 * The tool `device_status`: uptime, free memory, the Wi-Fi signal and the state of each output.
 *
 * @example defineServer({ name, version, tools: [deviceStatus()] })
 */
export function deviceStatus(): Entry {
  const status = tool({
    name: "device_status",
    description: "Tells the device's uptime, free memory and Wi-Fi signal, and the state of each output.",
    annotations: { readOnlyHint: true, openWorldHint: false },
    run,
  });
  return deepFreeze({ ...status, extension: { start } });
}
