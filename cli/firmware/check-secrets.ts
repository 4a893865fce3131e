// Finds on the desktop the secrets with which an app would not start on the board.
import type { Board } from "../../boards/catalog/index";
import { runApart } from "../dry-load";
import { UserError } from "../errors";
import { packagePath } from "../package";
import { agentKey } from "../project/agents";
import { BROKER_KEYS, SECRET_KEYS, type Secrets } from "../project/secrets";
import { bundleForNode } from "./project";
import type { Trial, Verdict } from "./secret-trials";

/** Each adds one secret to those that have passed, so that a mistake can be named by its key. */
function trialsOf({ token, agentTokens = {}, password, mqttPassword }: Secrets): Trial[] {
  const agents = Object.entries(agentTokens);
  return [
    [SECRET_KEYS.token, { token }],
    ...agents.map(([agent], at): Trial => {
      return [agentKey(agent), { token, agentTokens: Object.fromEntries(agents.slice(0, at + 1)) }];
    }),
    [SECRET_KEYS.password, { secrets: [password] }],
    [BROKER_KEYS.mqttPassword, { secrets: [mqttPassword] }],
  ];
}

/** Throws if the app would refuse these secrets, and otherwise returns warnings. No secret goes into a file. */
export async function checkSecrets(app: string, board: Board, secrets: Secrets): Promise<string[]> {
  if (Object.keys(secrets).length === 0) return [];
  const entry = `
    import { parentPort, workerData } from "node:worker_threads";
    import { runTrials } from ${JSON.stringify(packagePath("cli", "firmware", "secret-trials.ts"))};
    parentPort.postMessage(await runTrials(() => import("app"), workerData));`;
  const { agents, mistake } = await runApart<Verdict>(await bundleForNode(entry, app, board), trialsOf(secrets));
  if (!agents) return ["the app does not load on Node, so only the board will check .env against it. See its log."];
  if (mistake)
    throw new UserError(`the board would not start with ${mistake.key} as it is in .env. ${mistake.message}`);
  const { token, agentTokens = {} } = secrets;
  return agents
    .filter((agent) => token && !Object.hasOwn(agentTokens, agent))
    .map(
      (agent) =>
        `the agent "${agent}" has no token, so it cannot log in. ` +
        `Put ${agentKey(agent)}=TOKEN in .env, with a token such as "openssl rand -hex 16" prints.`,
    );
}
