export * from "mcp-xs/transports/sse/index";
