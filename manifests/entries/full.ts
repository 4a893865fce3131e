export * from "mcp-xs/src/index";
