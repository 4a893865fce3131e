// A session of the official client with a device, and what to say when there is none.
import {
  type Client,
  ProtocolError,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { UserError } from "../errors";
import { readPackageJson } from "../package";
import { printable } from "../shell";
import { ToolChanged } from "./capabilities";
import { DeviceClient } from "./device-client";
import { resolved } from "./local-names";
import { deviceErrorIn } from "./refusal";
import { isBroker, type Target } from "./target";

const CONNECT_MS = 10_000;
const UNAUTHORIZED = 1401;

function refusalOf(url: URL, token: string | undefined): UserError {
  if (token) return new UserError(`${url.host} refuses the token. If .env has changed, flash the device again.`);
  return new UserError(`${url.host} asks for a token. Add --with-token to send the one in .env, or give --token.`);
}

async function transportFor(target: Target): Promise<Transport> {
  if ("path" in target) {
    const [{ SerialTransport }, ports] = await Promise.all([import("./serial-transport"), import("../serial/ports")]);
    return new SerialTransport(target.path, target.baud ?? ports.DEFAULT_BAUD);
  }
  const { url, token } = target;
  if (isBroker(url)) return (await import("./broker-target")).brokerTransportFor(target);
  if (url.protocol === "coap:")
    return new (await import("./coap-transport")).CoapClientTransport(await resolved(url), { token });
  return new StreamableHTTPClientTransport(await resolved(url), {
    requestInit: { headers: token ? { Authorization: `Bearer ${token}` } : {} },
    // A redirect could take the token elsewhere.
    async fetch(input, init) {
      const response = await fetch(input, { ...init, redirect: "error" });
      if (response.status === 401) throw refusalOf(url, token);
      return response;
    },
  });
}

function causesOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  return [error, ...causesOf(error.cause ?? (error as { data?: { cause?: unknown } }).data?.cause)];
}

function explain(error: unknown, target: Target, wasConnected: boolean): Error {
  const causes = causesOf(error);
  const known = causes.find((cause) => cause instanceof UserError);
  if (known) return known;
  if (error instanceof ToolChanged) return new UserError(error.message);
  const reason = printable(causes.at(-1)?.message ?? String(error)).slice(0, 500);
  if ("url" in target && causes.some((cause) => (cause as ProtocolError).code === UNAUTHORIZED)) {
    return refusalOf(target.url, target.token);
  }
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MissingRequiredClientCapability) {
    return new UserError(
      "the tool asks a question or runs as a task. Call it from a full client, such as Claude Code.",
    );
  }
  if (error instanceof ProtocolError) return new UserError(`the device answers with error ${error.code}: ${reason}`);
  const place = "path" in target ? target.path : target.url.href;
  if (wasConnected) return new UserError(`the request to ${place} failed: ${reason}`);
  const remedy =
    "path" in target
      ? "Check that the firmware has the serial transport, and --baud."
      : "Check the URL, and that the device or the simulator is running.";
  return new UserError(`cannot reach an MCP server at ${place} (${reason}). ${remedy}`);
}

/** Connects in the latest revision that the device has, or with `legacy` by `initialize`, and runs `use`. */
export async function withClient<T>(
  target: Target,
  use: (client: Client) => Promise<T>,
  mode: "auto" | "legacy" = "auto",
): Promise<T> {
  const { name, version } = readPackageJson<{ name: string; version: string }>("package.json");
  const client = new DeviceClient({ name, version }, { versionNegotiation: { mode } });
  const transport = await transportFor(target);
  let isConnected = false;
  try {
    await client.connect(transport, { timeout: CONNECT_MS });
    isConnected = true;
    return await use(client);
  } catch (error) {
    throw explain(deviceErrorIn(error) ?? error, target, isConnected);
  } finally {
    await (isConnected ? client : transport).close();
  }
}
