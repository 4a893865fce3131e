// What each command takes. Its code and libraries are loaded only when it runs.
import { Command, Option } from "commander";
import { baudOption, boardOption, timeoutOption } from "./options";

const TARGET = "a URL or a serial port (default: the project's device)";

export function initCommand(): Command {
  return new Command("init")
    .description("start a project: an app, its settings and a .env with a new token")
    .argument("[folder]", "where to start it", ".")
    .option("-y, --yes", "take the defaults, and ask nothing")
    .option("--name <name>", "name of the device (default: the folder's)")
    .addOption(boardOption())
    .addOption(new Option("--transport <transport>", "how clients reach it").choices(["http", "serial"]))
    .action(async (folder, options) => (await import("./init")).init(folder, { ...options, board: options.board?.name }));
}

function clientCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .option("--json", "print the result as JSON")
    .option("--with-token", "send the token in .env, although the URL is not the project's device")
    .addOption(new Option("--token <token>", "send this bearer token").conflicts("withToken"))
    .addOption(baudOption());
}

export function clientCommands(): Command[] {
  const load = (): Promise<typeof import("./client/commands")> => import("./client/commands");
  return [
    clientCommand("tools", "list a device's tools")
      .argument("[target]", TARGET)
      .addOption(timeoutOption("how long to wait for the list", 30))
      .action(async (target, options) => (await load()).tools(target, options)),
    clientCommand("call", "call a tool")
      .usage("[options] [target] <tool> [arguments...]")
      .argument("<words...>", `${TARGET}, the tool, and its arguments as key=value or a JSON object`)
      .addOption(timeoutOption("how long to wait for the result or for progress", 70))
      .addHelpText("after", `\nExamples:\n  mcp-xs call greet name=Ada\n  mcp-xs call 127.0.0.1:8080 add '{"a":1,"b":2}'`)
      .action(async (words, options) => (await load()).call(words, options)),
    clientCommand("discover", "show a device's identity and capabilities, or find devices by mDNS")
      .argument("[target]", "a URL or a serial port (default: look for devices)")
      .addOption(timeoutOption("how long to look for devices", 3))
      .action(async (target, options) => (await load()).discover(target, options)),
    new Command("token").description("print the token in .env, to give it to a client").action(async () => {
      const [{ tokenOf }, { needProject }] = await Promise.all([import("./client/target"), import("./project/project")]);
      console.log(await tokenOf(await needProject()));
    }),
  ];
}
