export * from "mcp-xs/boards/hardware/index";
