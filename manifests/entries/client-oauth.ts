export * from "mcp-xs/transports/client/oauth/index";
