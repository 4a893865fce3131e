export * from "mcp-xs/transports/serial/index";
