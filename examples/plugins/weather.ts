// A tool that asks a web service, through a granted request.
import { definePlugin, granted, tool, type HttpGet } from "mcp-xs";

const forecast = granted<HttpGet>("forecast");

const weather = tool({
  name: "weather",
  description: "Read the temperature outdoors",
  inputSchema: {
    type: "object",
    properties: {
      latitude: { type: "number", minimum: -90, maximum: 90 },
      longitude: { type: "number", minimum: -180, maximum: 180 },
    },
    required: ["latitude", "longitude"],
  },
  annotations: { readOnlyHint: true, openWorldHint: true },
  async run({ latitude, longitude }) {
    const path = `/v1/forecast?latitude=${latitude}&longitude=${longitude}&current=temperature_2m`;
    const answer = (await forecast.json(path, ["current", "temperature_2m"])) as { current?: Record<string, unknown> };
    const celsius = answer.current?.temperature_2m;
    if (typeof celsius !== "number") throw new Error("The weather service gave no temperature");
    return { celsius };
  },
});

export default definePlugin({ name: "weather", version: "1.0.0", tools: [weather] });
