import { Command } from "commander";
import { boardCommands, clientCommands, initCommand, pluginCommand } from "./commands";
import { UserError } from "./errors";
import { gatewayCommand } from "./gateway/command";
import { readPackageJson } from "./package";
import { simCommand } from "./sim";

const { description, version } = readPackageJson<{ description: string; version: string }>("package.json");
const program = new Command("mcp-xs").description(description).version(version).enablePositionalOptions();
const commands = [
  initCommand(),
  simCommand(),
  ...boardCommands(),
  ...clientCommands(),
  pluginCommand(),
  gatewayCommand(),
];
for (const command of commands) program.addCommand(command);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`mcp-xs: ${error.message}`);
  process.exit(1);
}
