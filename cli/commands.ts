// What each command takes. Its code and libraries are loaded only when it runs.
import { Command, InvalidArgumentError, Option } from "commander";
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
    .action(async (folder, options) =>
      (await import("./init")).init(folder, { ...options, board: options.board?.name }),
    );
}

function portOption(): Option {
  return new Option("--port <path>", "the board's serial port (default: UPLOAD_PORT, or the only board's)");
}

export function boardCommands(): Command[] {
  const load = (): Promise<typeof import("./firmware/commands")> => import("./firmware/commands");
  const withBoard = (name: string, description: string): Command =>
    new Command(name).description(description).addOption(boardOption());
  const APP = "a module whose default export is defineServer({ … }) (default: the project's)";
  return [
    withBoard("build", "build the firmware, with the Moddable SDK and ESP-IDF")
      .argument("[app.ts]", APP)
      .option("--link-only", "stop when the JavaScript is linked; needs no ESP-IDF, settings or secrets")
      .action(async (app, options) => (await load()).build(app, options)),
    withBoard("flash", "build, put the firmware on the board, and follow its log")
      .argument("[app.ts]", APP)
      .addOption(portOption())
      .addOption(baudOption())
      .option("--no-logs", "stop when the board is flashed")
      .action(async (app, options) => (await load()).flash(app, options)),
    new Command("logs")
      .description("follow a board's log")
      .addOption(portOption())
      .addOption(baudOption())
      .option("--reset", "restart the board first, so that it says its address again")
      .action(async (options) => (await load()).logs(options)),
    withBoard("doctor", "say what is missing for sim, build and flash, and how to get it")
      .addOption(portOption())
      .action(async (options) => (await import("./doctor")).doctor(options)),
    withAccess(withBoard("selftest", "replace the board's firmware with the demo, and check that all of it works"))
      .argument("[target]", "a URL or a serial port that serves the demo already; then nothing is flashed")
      .addOption(portOption())
      .action(async (target, options) => (await import("./self-test")).selfTest(target, options)),
  ];
}

function withAccess(command: Command): Command {
  return command
    .option("--with-token", "send the token in .env, although the URL is not the project's device")
    .addOption(new Option("--token <token>", "send this bearer token").conflicts("withToken"))
    .addOption(baudOption());
}

function clientCommand(name: string, description: string): Command {
  return withAccess(new Command(name).description(description).option("--json", "print the result as JSON"));
}

function parseKey(text: string): string {
  if (text === "" || text.length > 255) throw new InvalidArgumentError("Give 1 to 255 characters.");
  return text;
}

function parseSequence(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give the number of an entry, such as 7.");
  return Number(text);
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
      .option("--idempotency-key <key>", "a device with governor() runs the call once for this key", parseKey)
      .addHelpText(
        "after",
        `\nExamples:\n  mcp-xs call greet name=Ada\n  mcp-xs call 127.0.0.1:8080 add '{"a":1,"b":2}'`,
      )
      .action(async (words, options) => (await load()).call(words, options)),
    clientCommand("discover", "show a device's identity and capabilities, or find devices by mDNS")
      .argument("[target]", "a URL or a serial port (default: look for devices)")
      .addOption(timeoutOption("how long to look for devices", 3))
      .action(async (target, options) => (await load()).discover(target, options)),
    clientCommand("metrics", "show a device's calls, errors, latency, connections and heap")
      .argument("[target]", TARGET)
      .addOption(timeoutOption("how long to wait for them", 30))
      .action(async (target, options) => (await import("./client/reports")).metrics(target, options)),
    clientCommand("audit", "show who called what on a device, and with what outcome")
      .argument("[target]", TARGET)
      .option("--after <number>", "show only the entries after this one", parseSequence)
      .addOption(timeoutOption("how long to wait for the trail", 30))
      .action(async (target, options) => (await import("./client/reports")).audit(target, options)),
    new Command("token").description("print the token in .env, to give it to a client").action(async () => {
      const [{ tokenOf }, { needProject }] = await Promise.all([
        import("./client/target"),
        import("./project/project"),
      ]);
      console.log(await tokenOf(await needProject()));
    }),
  ];
}

export function pluginCommand(): Command {
  const load = (): Promise<typeof import("./plugins/commands")> => import("./plugins/commands");
  const keyOption = (): Option => new Option("--key <file>", "the private key to sign with (default: publisher.pem)");
  const onDevice = (name: string, description: string, last?: string): Command =>
    clientCommand(name, description)
      .usage(`[options] [target]${last ? ` <${last}>` : ""}`)
      .addOption(timeoutOption("how long to wait for each answer", 30));
  const commands = [
    new Command("keygen").description("make a publisher's key").action(async () => (await load()).keygen()),
    onDevice("push", "compile and sign a plugin, and put it on a running device", "file")
      .argument("<target>", TARGET)
      .argument("[file]", "the plugin's source, or a package from `plugin build`")
      .addOption(keyOption())
      .action(async (first, second, options) => (await load()).push(second && first, second ?? first, options)),
    onDevice("list", "list a device's plugins")
      .argument("[target]", TARGET)
      .action(async (target, options) => (await load()).list(target, options)),
    onDevice("remove", "take a plugin off a device", "name")
      .argument("<target>", TARGET)
      .argument("[name]", "the plugin")
      .action(async (first, second, options) => (await load()).remove(second && first, second ?? first, options)),
    new Command("build")
      .description("compile and sign a plugin, for someone else to push")
      .argument("<file>", "the plugin's source")
      .addOption(keyOption())
      .option("-o, --output <file>", "where to write it (default: NAME-VERSION.plugin)")
      .option("--simulator", "for the simulator, and not for a board")
      .action(async (file, options) => (await load()).build(file, options)),
  ];
  const plugin = new Command("plugin").description("sign plugins, and manage those of a device");
  return commands.reduce((parent, command) => parent.addCommand(command), plugin);
}
