// mcp-xs/client: the device as a client of another MCP server. Each transport, and OAuth, is an import of its own.
export { BUSY, TIMED_OUT } from "../errors";
export type { OpenJson } from "../json/read";
export { createClient, type Client, type OpenSubscription, type Reference } from "./client";
export { BAD_REPLY, CANCELLED, ClientError, UNREACHABLE } from "./errors";
export { remoteTool, type RemoteTool } from "./remote-tool";
export type { RemoteSchema } from "./tool-schemas";
export type { ClientTransport, Outgoing, Receiver } from "./transport";
export type * from "./types";
