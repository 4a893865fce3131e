export * from "mcp-xs/src/client/index";
