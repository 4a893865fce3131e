export * from "mcp-xs/boards/start";
