export * from "mcp-xs/src/features/prompts/index";
