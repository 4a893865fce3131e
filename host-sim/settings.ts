import type { MqttOptions } from "mcp-xs/mqtt";
import type { ZenohOptions } from "mcp-xs/zenoh";

/** What the command line tells a simulated program. Its default export is called with this. */
export interface Settings {
  address: string;
  port: number;
  coapPort?: number;
  heapBytes: number;
  verbose: boolean;
  name?: string;
  token?: string;
  agentTokens?: Record<string, string>;
  mqtt?: MqttOptions;
  zenoh?: ZenohOptions;
}
