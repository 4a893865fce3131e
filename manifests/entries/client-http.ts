export * from "mcp-xs/transports/client/http/index";
