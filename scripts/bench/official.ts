import { root, run, type Running } from "../../test/support/sim";
import { Client } from "./client";
import { echo } from "./workload";

export async function startOfficial(): Promise<Running & { port: number }> {
  const args = ["--expose-gc", "--import=tsx", `${root}scripts/bench/official-server.ts`];
  const env = { ...(process.env as Record<string, string>), NODE_ENV: "production" };
  const running = run({ command: process.execPath, args, env, cwd: root });
  return { ...running, port: Number((await running.waitFor(/port=(\d+)\n/))[1]) };
}

/** What is live in V8's heap after serving the workload. */
export async function officialResidentBytes(): Promise<number> {
  const server = await startOfficial();
  try {
    const client = new Client(server.port);
    for (let id = 0; id < 1020; id++) await client.call(echo(id));
    await client.close();
    server.child.kill("SIGUSR2");
    return Number((await server.waitFor(/heapUsed=(\d+)\n/))[1]);
  } finally {
    await server.stop();
  }
}
