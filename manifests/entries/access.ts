export * from "mcp-xs/src/features/access/index";
