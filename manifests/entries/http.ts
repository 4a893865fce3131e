export * from "mcp-xs/transports/http/index";
