export * from "mcp-xs/transports/mqtt/tls";
