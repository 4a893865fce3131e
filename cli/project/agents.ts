// Agents' tokens, as .env, the environment and --agent give them. No message from here holds a token.
import { UserError } from "../errors";

export type AgentTokens = Record<string, string>;

export const AGENT_PREFIX = "MCP_XS_AGENT_";
export const AGENT_NAME_RULE = "1 to 24 letters, digits and _";

/** @example agentKey("dashboard"); // "MCP_XS_AGENT_DASHBOARD" */
export function agentKey(agent: string): string {
  return AGENT_PREFIX + agent.toUpperCase();
}

/** Whether a variable holds the owner's token or an agent's. */
export function holdsToken(key: string): boolean {
  return key === "MCP_XS_TOKEN" || key.startsWith(AGENT_PREFIX);
}

export function isAgentName(name: string): boolean {
  return /^\w{1,24}$/.test(name);
}

export function isToken(text: string): boolean {
  return /^[!-~]+$/.test(text);
}

/** The agents' tokens among some variables. One without a value gives no token. */
export function agentTokensIn(variables: Iterable<[string, string | undefined]>): AgentTokens {
  const pairs = [...variables].flatMap(([key, token]) => {
    if (!key.startsWith(AGENT_PREFIX) || !token) return [];
    const name = key.slice(AGENT_PREFIX.length);
    if (!isAgentName(name)) throw new UserError(`${key} must end in an agent's name: ${AGENT_NAME_RULE}.`);
    if (!isToken(token)) throw new UserError(`${key} must be printable ASCII without spaces.`);
    return [[name.toLowerCase(), token]];
  });
  return Object.fromEntries(pairs);
}

/** The values of `--agent`. Until one is known to be well formed, any part of it may be a token. */
export function parseAgents(words: string[]): AgentTokens {
  const tokens = new Map<string, string>();
  for (const word of words) {
    const [, written = "", token = ""] = /^([^=]*)=(.*)$/s.exec(word) ?? [];
    if (!isAgentName(written) || !isToken(token)) {
      throw new UserError(
        `--agent takes NAME=TOKEN: a name of ${AGENT_NAME_RULE}, and a token of printable ASCII without spaces.`,
      );
    }
    const name = written.toLowerCase();
    if (tokens.has(name)) throw new UserError("--agent names one agent twice. Each has one token.");
    tokens.set(name, token);
  }
  return Object.fromEntries(tokens);
}
