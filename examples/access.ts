// A pump house that an owner and a read-only agent share.
import { defineServer, resource, tool } from "mcp-xs";
import { audit, governor, guard, metrics, roles } from "mcp-xs/access";
import { digitalOut } from "mcp-xs/hardware";

const pump = digitalOut({ name: "pump", pin: 4, description: "The irrigation pump" });

const time = tool({
  name: "time",
  description: "Read the device's clock, as an ISO 8601 time in UTC",
  annotations: { readOnlyHint: true },
  run: () => new Date().toISOString(),
});

const plan = resource({ uri: "plan://watering", name: "plan", read: () => "Ten minutes at dawn" });

export default defineServer({
  name: "pump-house",
  version: "1.0.0",
  tools: [pump, time],
  resources: [plan],
  extensions: [
    roles({
      roles: { viewer: { readOnlyTools: true, resources: ["*"], methods: ["metrics/read"] } },
      agents: { dashboard: "viewer" },
    }),
    governor({ agents: { dashboard: { calls: 60 } }, tools: { set_pump: { calls: 2, perMs: 10_000 } } }),
    guard(),
    audit(),
    metrics,
  ],
});
