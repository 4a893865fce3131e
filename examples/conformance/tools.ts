import { prompt, tool, type Content, type Entry, type Tool } from "mcp-xs";
import { log } from "mcp-xs/logging";
import { PNG, WAV } from "./media";

function contentTool(name: string, content: readonly Content[]): Tool {
  const result = Object.freeze({ content }, true);
  return tool({ name, description: "Returns fixed content", run: () => result });
}

function loggingTool(name: string): Tool {
  return tool({
    name,
    description: "Logs three messages",
    async run(_, context) {
      log(context, "info", "Tool execution started");
      await context.sleep(50);
      log(context, "info", "Tool processing data");
      await context.sleep(50);
      log(context, "info", "Tool execution completed");
      return "Logged three messages.";
    },
  });
}

/** Each call adds the entry, or removes it if it is there. */
function toggleTool(name: string, toggled: Entry): Tool {
  const entry = toggled;
  return tool({
    name,
    description: "Changes a list",
    run(_, { server }) {
      if (!server.remove(entry)) server.add(entry);
      return "Changed.";
    },
  });
}

const laterTool = tool({ name: "test_later_tool", description: "Comes and goes", run: () => "Here." });
const laterPrompt = prompt({ name: "test_later_prompt", description: "Comes and goes", get: () => "Here." });

export const laterEntries = Object.freeze([laterTool, laterPrompt]);

export const tools = Object.freeze([
  tool({
    name: "test_simple_text",
    description: "Returns a text",
    run: () => "This is a simple text response for testing.",
  }),
  contentTool("test_image_content", [{ type: "image", data: PNG, mimeType: "image/png" }]),
  contentTool("test_audio_content", [{ type: "audio", data: WAV, mimeType: "audio/wav" }]),
  contentTool("test_embedded_resource", [
    {
      type: "resource",
      resource: {
        uri: "test://embedded-resource",
        mimeType: "text/plain",
        text: "This is an embedded resource content.",
      },
    },
  ]),
  contentTool("test_multiple_content_types", [
    { type: "text", text: "Multiple content types test:" },
    { type: "image", data: PNG, mimeType: "image/png" },
    {
      type: "resource",
      resource: {
        uri: "test://mixed-content-resource",
        mimeType: "application/json",
        text: '{"test":"data","value":123}',
      },
    },
  ]),
  tool({
    name: "test_error_handling",
    description: "Always fails",
    run() {
      throw new Error("This tool intentionally returns an error for testing");
    },
  }),
  tool({
    name: "test_tool_with_progress",
    description: "Reports progress three times",
    async run(_, context) {
      context.progress(0, 100);
      await context.sleep(50);
      context.progress(50, 100);
      await context.sleep(50);
      context.progress(100, 100);
      return "Done.";
    },
  }),
  loggingTool("test_tool_with_logging"),
  loggingTool("test_logging_tool"),
  toggleTool("test_trigger_tool_change", laterTool),
  toggleTool("test_trigger_prompt_change", laterPrompt),
  tool({ name: "test_reconnection", description: "Answers at once, so nothing has to resume", run: () => "Done." }),
  tool({
    name: "test_custom_headers",
    description: "Has an argument that is repeated in a header",
    inputSchema: {
      type: "object",
      properties: { region: { type: "string", "x-mcp-header": "Region" } },
      required: ["region"],
    },
    run: ({ region }) => `Region: ${region}`,
  }),
  tool({
    name: "json_schema_2020_12_tool",
    description: "Tool with JSON Schema 2020-12 features",
    inputSchema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      $defs: {
        address: {
          $anchor: "addressDef",
          type: "object",
          properties: { street: { type: "string" }, city: { type: "string" } },
        },
      },
      properties: {
        name: { type: "string" },
        address: { $ref: "#/$defs/address" },
        contactMethod: { type: "string", enum: ["phone", "email"] },
        phone: { type: "string" },
        email: { type: "string" },
      },
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
    run: (contact) => contact,
  }),
]);
