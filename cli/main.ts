import { Command } from "commander";
import { boardCommands, clientCommands, initCommand } from "./commands";
import { UserError } from "./errors";
import { readPackageJson } from "./package";
import { simCommand } from "./sim";

const { description, version } = readPackageJson<{ description: string; version: string }>("package.json");
const program = new Command("mcp-xs").description(description).version(version).enablePositionalOptions();
for (const command of [initCommand(), simCommand(), ...boardCommands(), ...clientCommands()])
  program.addCommand(command);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`mcp-xs: ${error.message}`);
  process.exit(1);
}
