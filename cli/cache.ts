import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UserError } from "./errors";

function cacheRoot(): string {
  const { MCP_XS_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(MCP_XS_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "mcp-xs"));
}

/** The place in the cache for what is made from `inputs`. */
export function cachePath(name: string, inputs: string[]): string {
  return join(cacheRoot(), `${name}-${createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 16)}`);
}

/**
 * The folder that `make` fills from `inputs`, made only if it is not there yet. It appears whole or not at all, so runs
 * that race, or are interrupted, do each other no harm.
 */
export async function cached(name: string, inputs: string[], make: (folder: string) => Promise<void>): Promise<string> {
  const folder = cachePath(name, inputs);
  if (existsSync(folder)) return folder;
  const draft = await mkdir(cacheRoot(), { recursive: true })
    .then(() => mkdtemp(`${folder}.draft-`))
    .catch((error: Error) => {
      throw new UserError(`cannot write to the cache (${error.message}). Set MCP_XS_CACHE to another folder.`);
    });
  try {
    await make(draft);
    await rename(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
