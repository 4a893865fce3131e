// Loads a bundle for Node once, to learn something about its app.
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { UserError } from "./errors";

/** The program's first message. It runs in a worker, so that nothing the app prints, starts or changes outlasts it. */
export async function runApart<Findings>(program: string, workerData?: unknown): Promise<Findings> {
  const folder = await mkdtemp(join(tmpdir(), "mcp-xs-"));
  try {
    const file = join(folder, "dry-load.mjs");
    await writeFile(file, program);
    const worker = new Worker(file, { execArgv: [], stdout: true, stderr: true, workerData });
    const [findings] = await Promise.race([once(worker, "message"), once(worker, "exit").then(() => [])]);
    await worker.terminate();
    if (!findings) throw new UserError("the app never finishes loading. Its top level must not wait for anything.");
    return findings;
  } finally {
    await rm(folder, { recursive: true });
  }
}
