export * from "mcp-xs/src/features/tasks/index";
