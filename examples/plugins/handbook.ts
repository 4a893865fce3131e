// Prompts and resources, and no tool.
import { definePlugin, prompt, resource, resourceTemplate } from "mcp-xs";

const CARE = new Map([
  ["basil", "Keep the soil moist, and above 12 °C."],
  ["tomato", "Water deeply twice a week, at the root."],
]);
const PLANTS = [...CARE.keys()];

const index = resource({ uri: "handbook://plants", name: "plants", read: () => PLANTS });

const page = resourceTemplate({
  uriTemplate: "handbook://plants/{plant}",
  name: "care",
  complete: { plant: PLANTS },
  read: ({ plant }) => CARE.get(plant),
});

const checkUp = prompt({
  name: "check_up",
  description: "Ask what a plant needs",
  arguments: [{ name: "plant", required: true }],
  complete: { plant: PLANTS },
  get: ({ plant }) => `Read the handbook's page on ${plant} and the soil's moisture, and say what it needs.`,
});

export default definePlugin({ name: "handbook", version: "1.0.0", resources: [index, page], prompts: [checkUp] });
