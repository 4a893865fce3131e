// A slow tool, with progress and log messages.
import { definePlugin, tool } from "mcp-xs";
import { log } from "mcp-xs/logging";

const countdown = tool({
  name: "countdown",
  description: "Count down, reporting each step",
  inputSchema: {
    type: "object",
    properties: {
      from: { type: "integer", minimum: 1, maximum: 20 },
      stepMs: { type: "integer", minimum: 0, maximum: 1000, default: 1000 },
    },
    required: ["from"],
  },
  async run({ from, stepMs }, context) {
    for (let left = from; left > 0; left--) {
      log(context, "info", `${left} to go`);
      await context.sleep(stepMs);
      context.progress(from - left + 1, from);
    }
    return "Lift-off";
  },
});

export default definePlugin({ name: "countdown", version: "1.0.0", tools: [countdown] });
