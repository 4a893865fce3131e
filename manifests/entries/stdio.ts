export * from "mcp-xs/transports/stdio/index";
