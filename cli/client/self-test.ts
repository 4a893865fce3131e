// What `selftest` asks of a device that serves the demo. Each check leans on a part that only a board can prove.
import type { Client } from "@modelcontextprotocol/client";
import type { Check } from "../checks";
import { UserError } from "../errors";
import { withClient } from "./connect";
import { browse, resolveLocal } from "./mdns";
import type { Target } from "./target";

const CALLS = 100;
const BURST = 10;
const CONNECTIONS = 20;
const PING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });

function expect(holds: unknown, otherwise: string): void {
  if (!holds) throw new UserError(otherwise);
}

async function textOf(client: Client, name: string, args: Record<string, unknown> = {}): Promise<string> {
  const { content, isError } = await client.callTool({ name, arguments: args }, { timeout: 15_000 });
  const text = content[0]?.type === "text" ? content[0].text : "";
  expect(!isError, `${name} failed: ${JSON.stringify(text)}`);
  return text;
}

async function echo(client: Client, text: string): Promise<void> {
  expect((await textOf(client, "echo", { text })) === text, "echo returned another text than it was sent.");
}

async function greet(client: Client): Promise<string> {
  const { tools } = await client.listTools();
  const hasDemo = tools.some(({ name }) => name === "echo") && tools.some(({ name }) => name === "sleep");
  expect(hasDemo, "the device does not serve the demo. Run selftest with no target, to flash it.");
  await echo(client, "héllo 🌱");
  return `revision ${client.getNegotiatedProtocolVersion()}`;
}

async function repeat(client: Client): Promise<string> {
  const start = performance.now();
  for (let count = 0; count < CALLS; count++) await echo(client, `call ${count}`);
  return `${CALLS} calls, ${((performance.now() - start) / CALLS).toFixed(1)} ms each`;
}

async function sleep(client: Client): Promise<string> {
  let reports = 0;
  const start = performance.now();
  await client.callTool({ name: "sleep", arguments: { ms: 500 } }, { onprogress: () => reports++, timeout: 15_000 });
  const elapsed = Math.round(performance.now() - start);
  expect(reports > 1 && elapsed >= 450, `a sleep of 500 ms took ${elapsed} ms, with ${reports} reports of progress.`);
  return `${reports} reports in ${elapsed} ms`;
}

async function statusOf(url: URL, headers: Record<string, string>, body = PING): Promise<number> {
  const request = { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } };
  try {
    const response = await fetch(url, { ...request, redirect: "error", signal: AbortSignal.timeout(15_000) });
    await response.arrayBuffer();
    return response.status;
  } catch (error) {
    throw new UserError(
      `no reply (${(((error as Error).cause ?? error) as Error).message}). See if the board restarted.`,
    );
  }
}

function httpChecks(
  url: URL,
  token: string | undefined,
  use: (run: (client: Client) => Promise<string>) => Check[1],
): Check[] {
  const access: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};
  const refuses = (status: number, headers: Record<string, string>, body?: string) => async () => {
    const got = await statusOf(url, headers, body);
    expect(got === status, `the status is ${got}, and should be ${status}.`);
    return `refused with ${status}`;
  };
  async function burst(client: Client): Promise<string> {
    await Promise.all(Array.from({ length: BURST }, (_, count) => echo(client, `burst ${count}`)));
    return `${BURST} served`;
  }
  async function reconnect(): Promise<string> {
    for (let count = 0; count < CONNECTIONS; count++) {
      const status = await statusOf(url, { ...access, Connection: "close" });
      expect(status === 200, `connection ${count + 1} got the status ${status}.`);
    }
    return `${CONNECTIONS} opened and closed`;
  }
  return [
    ["Calls at once", use(burst)],
    ["Connections", reconnect],
    ...(token ? [["A call without the token", refuses(401, {})] satisfies Check] : []),
    ["A page of another origin", refuses(403, { ...access, Origin: "http://other.invalid" })],
    ["A body past the limit", refuses(413, access, PING.padEnd(70_000))],
  ];
}

/** The checks of the server itself. */
export function serverChecks(target: Target): Check[] {
  const use = (run: (client: Client) => Promise<string>) => () => withClient(target, run);
  return [
    ["The latest protocol", use(greet)],
    ["An older client", () => withClient(target, greet, "legacy")],
    ["A message of several packets", use((client) => echo(client, "0123456789".repeat(300)).then(() => "3,000 bytes"))],
    ["Timers and progress", use(sleep)],
    ["Calls in a row", use(repeat)],
    ...("url" in target && target.url.protocol.startsWith("http") ? httpChecks(target.url, target.token, use) : []),
    ["Still serving", use(greet)],
  ];
}

/** The checks of a board in a network, which says that it serves at `url` and, by its name, at `namedUrl`. */
export function networkChecks(target: Target & { url: URL }, namedUrl: URL): Check[] {
  const remedy = 'If the network blocks mDNS, put "address" in the settings.';
  async function name(): Promise<string> {
    const address = await resolveLocal(namedUrl.hostname);
    expect(address === target.url.hostname, `${namedUrl.hostname} leads to ${address ?? "nothing"}. ${remedy}`);
    return `${namedUrl.hostname} is ${address}`;
  }
  async function service(): Promise<string> {
    const found = await browse(3000);
    expect(
      found.some(({ address }) => address === target.url.hostname),
      `the device is not announced. ${remedy}`,
    );
    return "announced as _mcp._tcp";
  }
  async function clock(client: Client): Promise<string> {
    const time = new Date(await textOf(client, "time"));
    expect(
      Math.abs(time.getTime() - Date.now()) < 60_000,
      "the clock is not set. The board needs to reach an NTP server.",
    );
    return time.toISOString();
  }
  return [
    ["mDNS name", name],
    ["mDNS service", service],
    ["Clock", () => withClient(target, clock)],
  ];
}
