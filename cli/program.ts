import { Command } from "commander";
import { boardCommands, clientCommands, initCommand, pluginCommand } from "./commands";
import { gatewayCommand } from "./gateway/command";
import { readPackageJson } from "./package";
import { simCommand } from "./sim";

const { description, version } = readPackageJson<{ description: string; version: string }>("package.json");
export const program = new Command("mcp-xs").description(description).version(version).enablePositionalOptions();
const commands = [
  initCommand(),
  simCommand(),
  ...boardCommands(),
  ...clientCommands(),
  pluginCommand(),
  gatewayCommand(),
];
for (const command of commands) program.addCommand(command);
