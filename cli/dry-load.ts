// Loads a bundle for Node once, to learn something about its app.
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { UserError } from "./errors";

const LOAD_MS = 20_000;

/** The program's first message. It runs in a worker, so that nothing the app prints, starts or changes outlasts it. */
export async function runApart<Findings>(program: string, workerData?: unknown): Promise<Findings> {
  const folder = await mkdtemp(join(tmpdir(), "mcp-xs-"));
  try {
    const file = join(folder, "dry-load.mjs");
    await writeFile(file, program);
    const worker = new Worker(file, { execArgv: [], stdout: true, stderr: true, workerData });
    const silences = [once(worker, "exit").then(() => []), delay(LOAD_MS, [], { ref: false })];
    const [findings] = await Promise.race([once(worker, "message"), ...silences]).catch((error) => {
      throw new UserError(`it fails to load: ${error?.message ?? error}`);
    });
    await worker.terminate();
    if (!findings) throw new UserError("it never finishes loading. A module's top level must not wait for anything.");
    return findings;
  } finally {
    await rm(folder, { recursive: true });
  }
}
