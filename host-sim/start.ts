// How the simulator serves an app. The same on both engines.
import { serve } from "mcp-xs";
import { http } from "mcp-xs/http";
import { stdio } from "mcp-xs/stdio";
import type { Settings } from "./settings";

type App = Parameters<typeof serve>[0];
type Routes = NonNullable<Parameters<typeof http>[0]>["routes"];
type Transport = ReturnType<typeof http> | ReturnType<typeof stdio>;

function start(app: App, transports: Transport[], settings: Settings): void {
  const { token, agentTokens, name, heapBytes, verbose } = settings;
  if (!Array.isArray(app?.extensions)) throw new Error("the app's default export must be made by defineServer({ … })");
  serve(app, { transports, token, agentTokens, name, heapBytes, log: verbose ? console.error : undefined });
}

function announce(address: string, port: number, needsToken: boolean): void {
  const reachable = address === "0.0.0.0" ? "127.0.0.1" : address === "::" ? "::1" : address;
  const url = `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}/mcp`;
  console.error(`Serving MCP at ${url}${reachable === address ? "" : " and on every other address of this machine"}`);
  console.error(
    `Try: curl '${url}' -H 'Content-Type: application/json'${needsToken ? " -H 'Authorization: Bearer <token>'" : ""}`,
    `-d '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'`,
  );
}

/** Serves `app` over HTTP and the transports `beside` it, and prints where. */
export function serveHttp(app: App, settings: Settings, routes?: Routes, beside: Transport[] = []): void {
  const { address, port } = settings;
  const needsToken = settings.token !== undefined;
  const onListening = (bound: number): void => announce(address, bound, needsToken);
  start(app, [...beside, http({ address, port, routes, onListening })], settings);
}

/** Serves `app` on standard input and output, until the input ends. */
export function serveStdio(app: App, settings: Settings): void {
  start(app, [stdio()], settings);
}

/** Serves `app` on transports that need no port here, such as MQTT. */
export function serveOnly(app: App, settings: Settings, _routes: undefined, transports: Transport[]): void {
  start(app, transports, settings);
}
