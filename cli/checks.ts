// A list of checks and its report, for `doctor` and `selftest`.
import { UserError } from "./errors";

/** A finding that stops nothing. */
export class Warning extends UserError {}

/** `run` returns what it found, or throws a UserError that names the remedy. */
export type Check = [name: string, run: () => string | Promise<string>];

/** Runs every check, and prints a line for each. Returns how many failed. */
export async function runChecks(checks: Check[]): Promise<number> {
  let failures = 0;
  for (const [name, run] of checks) {
    try {
      console.log(`ok    ${name}: ${await run()}`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (!(error instanceof Warning)) failures++;
      console.log(
        `${error instanceof Warning ? "warn" : "FAIL"}  ${name}: ${error.message.replaceAll("\n", "\n      ")}`,
      );
    }
  }
  return failures;
}
