import { form } from "mcp-xs/ask";

export const userName = form({
  name: "user_name",
  message: "What is your name?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
});

export const color = form({
  name: "color",
  message: "What is your favorite color?",
  requestedSchema: { type: "object", properties: { color: { type: "string" } }, required: ["color"] },
});

export const confirm = form({
  name: "confirm",
  message: "Please confirm",
  requestedSchema: { type: "object", properties: { ok: { type: "boolean" }, confirm: { type: "boolean" } } },
});

export const userContext = form({
  name: "user_context",
  message: "What context should the prompt use?",
  requestedSchema: { type: "object", properties: { context: { type: "string" } }, required: ["context"] },
});

export const account = form({
  name: "account",
  requestedSchema: {
    type: "object",
    properties: {
      username: { type: "string", description: "User's response" },
      email: { type: "string", description: "User's email address" },
    },
    required: ["username", "email"],
  },
});

export const withDefaults = form({
  name: "defaults",
  message: "Check these values",
  requestedSchema: {
    type: "object",
    properties: {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    },
  },
});

export const withChoices = form({
  name: "choices",
  message: "Pick from each list",
  requestedSchema: {
    type: "object",
    properties: {
      untitledSingle: { type: "string", enum: ["option1", "option2", "option3"] },
      titledSingle: {
        type: "string",
        oneOf: [
          { const: "value1", title: "First Option" },
          { const: "value2", title: "Second Option" },
        ],
      },
      legacyEnum: {
        type: "string",
        enum: ["opt1", "opt2", "opt3"],
        enumNames: ["Option One", "Option Two", "Option Three"],
      },
      untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2", "option3"] } },
      titledMulti: {
        type: "array",
        items: {
          anyOf: [
            { const: "value1", title: "First Choice" },
            { const: "value2", title: "Second Choice" },
          ],
        },
      },
    },
  },
});
