// What `gateway` takes. Its code and libraries are loaded only when it runs.
import { Command, Option } from "commander";
import { baudOption, collect, parseHost, parsePort, timeoutOption } from "../options";

const EXAMPLES = `
Examples:
  mcp-xs gateway mqtt://broker.lan
  MCP_XS_TOKEN_FAN=… mcp-xs gateway --port 8090 fan=http://fan.local/mcp /dev/ttyUSB0`;

function secondsOption(flags: string, description: string, seconds: number): Option {
  return new Option(flags, description).default(seconds).argParser(timeoutOption(description, seconds).parseArg!);
}

export function gatewayCommand(): Command {
  return new Command("gateway")
    .description("serve many devices as one MCP server")
    .argument(
      "<targets...>",
      "each [NAME=]TARGET: an mqtt:// broker, a zenoh:// router, an http:// or coap:// device, a serial port, or mdns",
    )
    .addOption(new Option("--stdio", "serve on standard input and output (the default)").conflicts("port"))
    .option("--port <port>", "serve HTTP on this port; 0 takes a free one", parsePort)
    .option("--host <address>", "IP address to listen on; any but loopback needs MCP_XS_GATEWAY_TOKEN", parseHost)
    .option("--allow-host <name>", "a host name that clients reach the gateway by; may be repeated", collect)
    .option("--cert <file>", "serve HTTPS with this certificate chain, in PEM")
    .option("--key <file>", "the certificate's private key, in PEM")
    .option("--secrets <file>", "read tokens and passwords from this .env file too")
    .addOption(baudOption())
    .addOption(secondsOption("--wait <seconds>", "how long the first list may wait for devices", 3))
    .addOption(timeoutOption("how long a device may be silent before it counts as offline", 5))
    .addOption(secondsOption("--call-timeout <seconds>", "how long a call may go without a result or progress", 70))
    .addHelpText("after", EXAMPLES)
    .action(async (targets, options) => (await import("./gateway")).gateway(targets, options));
}
