// The lamp that examples/button.ts switches. Try it with: mcp-xs sim examples/lamp.ts --port 8090 --panel
import { defineServer } from "mcp-xs";
import { digitalOut } from "mcp-xs/hardware";

export const lamp = digitalOut({ name: "lamp", pin: 4 });

export default defineServer({ name: "lamp", version: "1.0.0", tools: [lamp] });
