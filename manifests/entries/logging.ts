export * from "mcp-xs/src/features/logging/index";
