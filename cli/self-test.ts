// The `selftest` command.
import { setTimeout as sleep } from "node:timers/promises";
import { type Check, runChecks } from "./checks";
import { networkChecks, serverChecks } from "./client/self-test";
import { chooseTarget, type TargetOptions } from "./client/target";
import { UserError } from "./errors";
import { type BoardOptions, install } from "./firmware/commands";
import { packagePath } from "./package";
import { needProject } from "./project/project";
import type { Secrets } from "./project/secrets";
import { followLog } from "./serial/log";

const JOIN_MS = 90_000;

async function check(checks: Check[]): Promise<void> {
  const failures = await runChecks(checks);
  if (failures > 0) throw new UserError(`${failures} of ${checks.length} checks failed.`);
  console.log(`All ${checks.length} checks passed.`);
}

/** Checks the board at the address that it prints, with its log in view. */
async function checkOverWifi(port: string, secrets: Secrets, baud: number | undefined): Promise<void> {
  const stop = new AbortController();
  const { signal } = stop;
  let starts = 0;
  let announce: (urls: [string, string?]) => void;
  const announced = new Promise<[string, string?]>((resolve) => (announce = resolve));
  const onServing = (url: string, namedUrl?: string): void => (starts++, announce([url, namedUrl]));
  const following = followLog(port, { secrets, baud, reset: true, signal, onServing });
  try {
    const urls = await Promise.race([announced, following, sleep(JOIN_MS, undefined, { signal })]);
    if (!urls) throw new UserError("the board has not said where it serves. Its lines above may say why.");
    const target = { url: new URL(urls[0]), token: secrets.token };
    const stayedUp = (): string => {
      if (starts === 1) return "no restart, and no loss of the network";
      throw new UserError("the board restarted or lost the network during the checks. Check its power supply.");
    };
    const named = urls[1] ? networkChecks(target, new URL(urls[1])) : [];
    await check([...serverChecks(target), ...named, ["The board's log", stayedUp]]);
  } finally {
    stop.abort();
    await following;
  }
}

/** `mcp-xs selftest`: flashes the demo and checks the board, or checks a device that serves the demo already. */
export async function selfTest(word: string | undefined, options: BoardOptions & TargetOptions): Promise<void> {
  if (word !== undefined) return check(serverChecks(await chooseTarget(word, options)));
  const found = await needProject();
  // The checks count on the usual limits, and the demo has no agents.
  const project = {
    ...found,
    settings: { ...found.settings, limits: undefined, manifests: [] },
    secrets: async () => ({ ...(await found.secrets()), agentTokens: undefined }),
  };
  console.error("The demo takes the place of the board's firmware. Afterwards, put yours back with: npx mcp-xs flash");
  const [port, secrets] = await install(project, packagePath("examples", "demo.ts"), options);
  const { http, serial } = project.settings.transports;
  const baud = options.baud ?? serial?.baud;
  if (http) await checkOverWifi(port, secrets, baud);
  if (serial) await check(serverChecks({ path: port, baud }));
}
