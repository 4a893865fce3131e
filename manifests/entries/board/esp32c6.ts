export { default } from "mcp-xs/boards/catalog/esp32c6";
