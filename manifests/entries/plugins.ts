export * from "mcp-xs/boards/plugins/index";
