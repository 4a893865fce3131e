// The app that the table of methods is measured on: the demo's tools, and one entry of each other kind.
import { defineServer, prompt, resource, resourceTemplate, tool } from "mcp-xs";
import { changes } from "mcp-xs/changes";
import { logging } from "mcp-xs/logging";
import { startTask, tasks } from "mcp-xs/tasks";
import demo from "../../examples/demo";

const schedule = tool({
  name: "schedule",
  description: "Set when a zone is watered",
  inputSchema: {
    type: "object",
    properties: {
      zone: { type: "string", enum: ["beds", "lawn"] },
      slots: {
        type: "array",
        maxItems: 8,
        items: {
          type: "object",
          properties: { hour: { type: "integer", minimum: 0, maximum: 23 }, litres: { type: "number" } },
          required: ["hour", "litres"],
        },
      },
    },
    required: ["zone", "slots"],
  },
  run: ({ zone, slots }) => `${zone}: ${slots[1].litres}`,
});

const flush = tool({
  name: "flush",
  description: "Flush the pipes, as a task",
  async run(_, context) {
    startTask(context);
    return "flushed";
  },
});

export default defineServer({
  name: "bench",
  version: "1.0.0",
  tools: [...demo.definition.tools!, schedule, flush],
  resources: [
    resource({ uri: "sensor://air", name: "air", mimeType: "text/plain", read: () => "21.5 C" }),
    resourceTemplate({ uriTemplate: "log://{day}/summary", name: "log", read: ({ day }) => ({ day, litres: 12 }) }),
  ],
  prompts: [
    prompt({
      name: "advise",
      arguments: [{ name: "plant", required: true }],
      complete: { plant: ["basil", "bean", "mint"] },
      get: ({ plant }) => `How do I water ${plant}?`,
    }),
  ],
  extensions: [changes, logging, tasks],
});
