export * from "mcp-xs/transports/client/mqtt/index";
