export * from "mcp-xs/src/features/ask/index";
