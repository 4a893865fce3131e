export { default } from "mcp-xs/boards/signal";
