import { defineServer, tool } from "mcp-xs";
import { metrics } from "mcp-xs/metrics";

const echo = tool({
  name: "echo",
  description: "Return the text unchanged",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  annotations: { readOnlyHint: true },
  run: ({ text }) => text,
});

const add = tool({
  name: "add",
  description: "Add two integers",
  inputSchema: { type: "object", properties: { a: { type: "integer" }, b: { type: "integer" } }, required: ["a", "b"] },
  outputSchema: { type: "object", properties: { sum: { type: "integer" } }, required: ["sum"] },
  annotations: { readOnlyHint: true },
  run({ a, b }) {
    const sum = a + b;
    if (![a, b, sum].every(Number.isSafeInteger)) throw new RangeError("Integers are exact only up to 2^53 - 1");
    return { sum };
  },
});

const STEPS = 10;

const sleep = tool({
  name: "sleep",
  description: "Wait for a number of milliseconds, reporting progress",
  inputSchema: {
    type: "object",
    properties: { ms: { type: "integer", minimum: 0, maximum: 60_000 } },
    required: ["ms"],
  },
  annotations: { readOnlyHint: true },
  timeoutMs: 65_000,
  async run({ ms }, context) {
    const stepMs = Math.min(1000, Math.max(10, Math.ceil(ms / STEPS)));
    for (let slept = 0; slept < ms;) {
      const step = Math.min(stepMs, ms - slept);
      await context.sleep(step);
      context.progress((slept += step), ms);
    }
    return `slept ${ms} ms`;
  },
});

const time = tool({
  name: "time",
  description: "Read the device's clock, as an ISO 8601 time in UTC",
  annotations: { readOnlyHint: true },
  run: () => new Date().toISOString(),
});

export default defineServer({
  name: "mcp-xs-demo",
  version: "1.0.0",
  tools: [echo, add, sleep, time],
  extensions: [metrics],
});
