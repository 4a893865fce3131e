import { UserError } from "../../cli/errors";

/** Runs a script's body, and turns a UserError into a message and an exit code. */
export async function runScript(body: () => Promise<unknown>): Promise<void> {
  try {
    await body();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    console.error(`mcp-xs: ${error.message}`);
    process.exitCode = 1;
  }
}
