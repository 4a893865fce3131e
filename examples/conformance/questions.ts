// Each handler is written once. A 2026 client gets `input_required`, and an older one a request from the server.
import { prompt, tool, type Context, type Tool } from "mcp-xs";
import { elicit, listRoots, sample, type Form, type Sample } from "mcp-xs/ask";
import { account, color, confirm, userContext, userName, withChoices, withDefaults } from "./forms";

function askModel(context: Context, text: string): Promise<Sample> {
  return sample(context, { messages: [{ role: "user", content: { type: "text", text } }], maxTokens: 100 });
}

function formTool(name: string, asked: Form<unknown>, label: string): Tool {
  const form = asked;
  const prefix = label;
  return tool({
    name,
    description: "Asks the user to fill in a form",
    async run(_, context) {
      const { action, content } = await elicit(context, form);
      return `${prefix}: action=${action}, content=${JSON.stringify(content ?? {})}`;
    },
  });
}

function samplingTool(name: string): Tool {
  return tool({
    name,
    description: "Asks the client's model",
    inputSchema: {
      type: "object",
      properties: { prompt: { type: "string", default: "What is the capital of France?" } },
    },
    run: async ({ prompt }, context) => `LLM response: ${(await askModel(context, prompt)).text}`,
  });
}

export const questionTools = Object.freeze([
  samplingTool("test_sampling"),
  samplingTool("test_missing_capability"),
  samplingTool("test_input_required_result_sampling"),
  formTool("test_elicitation_sep1034_defaults", withDefaults, "Elicitation completed"),
  formTool("test_elicitation_sep1330_enums", withChoices, "Elicitation completed"),
  formTool("test_streaming_elicitation", confirm, "Elicitation completed"),
  formTool("test_input_required_result_request_state", confirm, "state-ok"),
  formTool("test_input_required_result_tampered_state", confirm, "state-ok"),
  tool({
    name: "test_elicitation",
    description: "Asks for an account",
    inputSchema: { type: "object", properties: { message: { type: "string" } }, required: ["message"] },
    run: async ({ message }, context) => `User response: ${JSON.stringify(await elicit(context, account, message))}`,
  }),
  tool({
    name: "test_input_required_result_elicitation",
    description: "Greets the user by name",
    run: async (_, context) => `Hello, ${(await elicit(context, userName)).content?.name ?? "stranger"}!`,
  }),
  tool({
    name: "test_input_required_result_list_roots",
    description: "Names the client's roots",
    run: async (_, context) => `Roots: ${(await listRoots(context)).map(({ uri }) => uri).join(", ")}`,
  }),
  tool({
    name: "test_input_required_result_multiple_inputs",
    description: "Asks three things at once",
    async run(_, context) {
      const asked = [elicit(context, userName), askModel(context, "Generate a greeting"), listRoots(context)] as const;
      const [user, greeting, roots] = await Promise.all(asked);
      return `${greeting.text} ${user.content?.name} has ${roots.length} roots.`;
    },
  }),
  tool({
    name: "test_input_required_result_multi_round",
    description: "Asks two things in turn",
    async run(_, context) {
      const user = await elicit(context, userName);
      const liked = await elicit(context, color);
      return `${user.content?.name} likes ${liked.content?.color}.`;
    },
  }),
  tool({
    name: "test_input_required_result_capabilities",
    description: "Asks the user if it can, and else the model",
    async run(_, context) {
      if (context.clientDeclares("elicitation")) return `Hello, ${(await elicit(context, userName)).content?.name}!`;
      return (await askModel(context, "Generate a greeting")).text;
    },
  }),
]);

export const questionPrompt = prompt({
  name: "test_input_required_result_prompt",
  description: "Asks for its context",
  get: async (_, context) => `Use this context: ${(await elicit(context, userContext)).content?.context}`,
});
