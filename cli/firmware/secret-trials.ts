// Runs beside the app in a dry load, and makes the checks that `serve` would make on the board.
import type { App } from "../../src/app";
import type { ServeOptions } from "../../src/serve";
import { checkTokens } from "../../src/token";

/** A key of .env, and the secrets to check for it. */
export type Trial = [key: string, secrets: Omit<ServeOptions, "transports">];

/** There are no `agents` if the app does not load on Node. */
export interface Verdict {
  agents?: string[];
  mistake?: { key: string; message: string };
}

export async function runTrials(load: () => Promise<{ default: App }>, trials: Trial[]): Promise<Verdict> {
  const app = (await load().catch(() => undefined))?.default;
  if (!Array.isArray(app?.extensions)) return {};
  const agents = app.extensions.flatMap(({ agents = [] }) => agents);
  for (const [key, secrets] of trials) {
    try {
      checkTokens(app, { ...secrets, transports: [] });
    } catch (error) {
      return { agents, mistake: { key, message: (error as Error).message } };
    }
  }
  return { agents };
}
