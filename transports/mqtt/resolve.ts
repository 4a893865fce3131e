// The board's resolver. A bundle for the desktop puts its host's resolve.ts in this module's place.
export { default as resolve } from "embedded:x-mcp-xs/resolve";
