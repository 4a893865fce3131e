export * from "mcp-xs/transports/client/stream";
