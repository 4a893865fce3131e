import { Command } from "commander";
import { UserError } from "./errors";
import { readPackageJson } from "./package";
import { simCommand } from "./sim";

const { description, version } = readPackageJson<{ description: string; version: string }>("package.json");

try {
  await new Command("mcp-xs").description(description).version(version).addCommand(simCommand()).parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`mcp-xs: ${error.message}`);
  process.exit(1);
}
