export * from "mcp-xs/boards/network/wifi";
