export * from "mcp-xs/src/core";
