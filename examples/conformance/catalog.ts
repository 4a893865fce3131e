import { prompt, resource, resourceTemplate } from "mcp-xs";
import { PNG } from "./media";

export const resources = Object.freeze([
  resource({
    uri: "test://static-text",
    name: "static-text",
    description: "A text",
    mimeType: "text/plain",
    ttlMs: 60_000,
    cacheScope: "public",
    read: () => "This is the content of the static text resource.",
  }),
  resource({
    uri: "test://static-binary",
    name: "static-binary",
    description: "An image",
    mimeType: "image/png",
    read: () => ({ contents: [{ uri: "test://static-binary", mimeType: "image/png", blob: PNG }] }),
  }),
  resource({
    uri: "test://watched-resource",
    name: "watched-resource",
    description: "A resource to subscribe to",
    mimeType: "text/plain",
    read: () => "Watched.",
  }),
  resourceTemplate({
    uriTemplate: "test://template/{id}/data",
    name: "template",
    description: "Data by id",
    mimeType: "application/json",
    complete: { id: ["123", "456"] },
    read: ({ id }) => ({ id, templateTest: true, data: `Data for ID: ${id}` }),
  }),
]);

export const prompts = Object.freeze([
  prompt({ name: "test_simple_prompt", description: "A text", get: () => "This is a simple prompt for testing." }),
  prompt({
    name: "test_prompt_with_arguments",
    description: "A text with two arguments",
    arguments: [
      { name: "arg1", description: "The first", required: true },
      { name: "arg2", description: "The second", required: true },
    ],
    complete: { arg1: ["paris", "park", "party", "test"] },
    get: ({ arg1, arg2 }) => `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`,
  }),
  prompt({
    name: "test_prompt_with_embedded_resource",
    description: "A resource and a text",
    arguments: [{ name: "resourceUri", description: "What to embed", required: true }],
    get: ({ resourceUri: uri }) => [
      {
        role: "user",
        content: {
          type: "resource",
          resource: { uri, mimeType: "text/plain", text: "Embedded resource content for testing." },
        },
      },
      { role: "user", content: { type: "text", text: "Please process the embedded resource above." } },
    ],
  }),
  prompt({
    name: "test_prompt_with_image",
    description: "An image and a text",
    get: () => [
      { role: "user", content: { type: "image", data: PNG, mimeType: "image/png" } },
      { role: "user", content: { type: "text", text: "Please analyze the image above." } },
    ],
  }),
]);
