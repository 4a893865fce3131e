export * from "mcp-xs/transports/mqtt/emqx";
