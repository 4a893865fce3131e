export { default } from "mcp-xs/boards/catalog/other";
