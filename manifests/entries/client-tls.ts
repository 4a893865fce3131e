export * from "mcp-xs/transports/tls/index";
