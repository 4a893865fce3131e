// The tokens with which `sim` serves.
import type { Settings } from "../host-sim/settings";
import { isLoopback } from "../transports/loopback";
import { parseEndpoint } from "../transports/zenoh/address";
import { UserError } from "./errors";
import { agentTokensIn, isToken, parseAgents } from "./project/agents";
import type { Project } from "./project/project";
import { brokerOf } from "./sim-mqtt";

/** The flags that give tokens, and those that decide whether other machines can reach the app. */
export interface TokenFlags {
  token?: string;
  agent?: string[];
  host: string;
  stdio?: boolean;
  zenoh?: string;
}

/** On loopback only the options count. They are checked here rather than by commander, which would repeat them. */
export async function chooseTokens(
  { token, agent = [], host, stdio, zenoh }: TokenFlags,
  project?: Project,
  mqtt?: Settings["mqtt"],
): Promise<Pick<Settings, "token" | "agentTokens">> {
  const broker = mqtt && !mqtt.trustBrokerAccessRules ? brokerOf(mqtt.url).host : "localhost";
  const router = zenoh === undefined ? "localhost" : parseEndpoint(zenoh).host;
  host = [broker, router].find((other) => !isLoopback(other)) ?? host;
  const isExposed = !stdio && !isLoopback(host);
  const kept = isExposed ? await project?.secrets() : undefined;
  if (isExposed) token ??= process.env.MCP_XS_TOKEN || kept?.token || undefined;
  if (token !== undefined && !isToken(token)) {
    throw new UserError("the token (--token or MCP_XS_TOKEN) must be printable ASCII without spaces, and not empty.");
  }
  if (token === undefined && isExposed) {
    throw new UserError(`other machines can reach ${host}, so it needs a token. Give --token, or set MCP_XS_TOKEN.`);
  }
  const inherited = isExposed && agentTokensIn(Object.entries(process.env));
  const agentTokens = { ...kept?.agentTokens, ...inherited, ...parseAgents(agent) };
  if (Object.keys(agentTokens).length === 0) return { token };
  if (token === undefined) throw new UserError("--agent needs the owner's token beside it. Give --token too.");
  return { token, agentTokens };
}
