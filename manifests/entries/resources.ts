export * from "mcp-xs/src/features/resources/index";
