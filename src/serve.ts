import type { App } from "./app";
import type { Entry } from "./catalog";
import type { Limits } from "./limits";
import { Server } from "./server";
import { checkTokens } from "./token";
import type { Transport } from "./transport";

export interface ServeOptions {
  readonly transports: readonly Transport[];
  /** The bearer token that clients must present. A transport that others can reach does not open without one. */
  readonly token?: string;
  /** The tokens of the agents that the app's `roles` name. They need a `token`, which is the owner's. */
  readonly agentTokens?: Readonly<Record<string, string>>;
  /** What `guard` redacts, besides the tokens and the passwords of the transports. */
  readonly secrets?: readonly (string | undefined)[];
  /** Serves anyone who can reach the device, with no token. */
  readonly allowAnyoneWithoutToken?: boolean;
  /** Takes the place of the app's name, so that many devices can run one app. */
  readonly name?: string;
  /** How much of the heap the server may use. Every limit follows from it. The default is 64 KB. */
  readonly heapBytes?: number;
  /** Single limits to set otherwise. */
  readonly limits?: Partial<Limits>;
  /** Gets a line for each request. Tokens, arguments and results are never in it. */
  readonly log?: (line: string) => void;
}

export interface RunningServer {
  readonly name: string;
  readonly limits: Limits;
  /** Serves a tool, resource or prompt, in place of any of the same name. Needs `mcp-xs/changes`. */
  add(entry: Entry): void;
  /** Stops serving a tool, resource or prompt, and says whether it was served. Needs `mcp-xs/changes`. */
  remove(entry: Entry): boolean;
  /** Tells the clients that subscribed to a resource to read it again. Needs `mcp-xs/changes`. */
  resourceUpdated(uri: string): void;
  /** Ends every stream and call, and closes the transports. */
  close(): void;
}

/**
 * Starts serving an app.
 *
 * @example serve(app, { transports: [http({ port: 80 })], token: config.token });
 */
export function serve(app: App, options: ServeOptions): RunningServer {
  checkTokens(app, options);
  const server = new Server(app, options);
  try {
    for (const extension of app.extensions) extension.prepare?.(server, options);
    for (const transport of options.transports) transport.open(server);
    for (const extension of app.extensions) extension.start?.(server);
  } catch (thrown) {
    server.close();
    throw thrown;
  }
  return server;
}
