export * from "mcp-xs/transports/mqtt/index";
