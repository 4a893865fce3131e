// The app that the official conformance suite is run against. The suite fixes its names and texts.
import { defineServer, type ServerDefinition } from "mcp-xs";
import { changes } from "mcp-xs/changes";
import { logging } from "mcp-xs/logging";
import { tasks } from "mcp-xs/tasks";
import { prompts, resources } from "./conformance/catalog";
import { questionPrompt, questionTools } from "./conformance/questions";
import { taskTools } from "./conformance/tasks";
import { laterEntries, tools } from "./conformance/tools";

export const definition: ServerDefinition = Object.freeze(
  {
    name: "mcp-xs-conformance",
    version: "1.0.0",
    tools: [...tools, ...questionTools, ...taskTools],
    resources,
    prompts: [...prompts, questionPrompt],
    later: laterEntries,
    extensions: [changes, logging, tasks],
  },
  true,
);

export default defineServer(definition);
