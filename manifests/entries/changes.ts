export * from "mcp-xs/src/features/changes/index";
