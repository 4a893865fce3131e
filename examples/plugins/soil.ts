// A sensor on a granted pin. It tells subscribers when the reading has moved.
import { definePlugin, granted, resource, tool, type InputPin, type Timers } from "mcp-xs";

const probe = granted<InputPin>("probe");
const timers = granted<Timers>("timers");

const URI = "soil://moisture";
const DRY_PERCENT = 30;

const isDry = tool({
  name: "soil_is_dry",
  description: "Tell whether the bed needs water",
  annotations: { readOnlyHint: true },
  run: () => ({ dry: probe.read().value < DRY_PERCENT }),
});

export default definePlugin({
  name: "soil",
  version: "1.0.0",
  tools: [isDry],
  resources: [resource({ uri: URI, name: "moisture", read: () => probe.read() })],
  start(server) {
    let told = probe.read().value;
    timers.repeat(() => {
      const { value } = probe.read();
      if (Math.abs(value - told) < 2) return;
      told = value;
      server.resourceUpdated(URI);
    }, 500);
  },
});
