export * from "./core";
export { prompt, type PromptDefinition } from "./features/prompts/index";
export {
  resource,
  resourceTemplate,
  type ResourceDefinition,
  type ResourceTemplateDefinition,
} from "./features/resources/index";
