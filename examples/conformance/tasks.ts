import { RpcError, tool } from "mcp-xs";
import { elicit } from "mcp-xs/ask";
import { startTask } from "mcp-xs/tasks";
import { confirm, userName } from "./forms";

export const taskTools = Object.freeze([
  tool({
    name: "greet",
    description: "Greets at once",
    inputSchema: { type: "object", properties: { name: { type: "string", default: "World" } } },
    run: ({ name }) => `Hello, ${name}!`,
  }),
  tool({
    name: "slow_compute",
    description: "Takes a number of seconds",
    inputSchema: {
      type: "object",
      properties: { seconds: { type: "number", minimum: 0, maximum: 600 }, label: { type: "string", default: "work" } },
      required: ["seconds"],
    },
    async run({ seconds, label }, context) {
      startTask(context);
      await context.sleep(seconds * 1000);
      return `Finished ${label}.`;
    },
  }),
  tool({
    name: "failing_job",
    description: "Ends in a tool error",
    async run(_, context) {
      startTask(context, { required: true });
      await context.sleep(1000);
      throw new Error("The job failed");
    },
  }),
  tool({
    name: "protocol_error_job",
    description: "Ends in a protocol error",
    run(_, context) {
      startTask(context);
      throw new RpcError(-32603, "The job broke down");
    },
  }),
  tool({
    name: "confirm_delete",
    description: "Asks from within its task",
    inputSchema: { type: "object", properties: { filename: { type: "string" } }, required: ["filename"] },
    async run({ filename }, context) {
      startTask(context);
      const { content } = await elicit(context, confirm, `Delete ${filename}?`);
      return content?.confirm ? `Deleted ${filename}.` : `Kept ${filename}.`;
    },
  }),
  tool({
    name: "multi_input",
    description: "Asks two things at once from within its task",
    async run(_, context) {
      startTask(context);
      const [user, sure] = await Promise.all([elicit(context, userName), elicit(context, confirm)]);
      return `${user.content?.name} said ${sure.action}.`;
    },
  }),
  tool({
    name: "test_tool_with_task",
    description: "Asks first, and then becomes a task",
    async run(_, context) {
      const { content } = await elicit(context, userName);
      startTask(context, { required: true });
      await context.sleep(100);
      return `Hello, ${content?.name}!`;
    },
  }),
]);
