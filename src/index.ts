export * from "./core";
export { definePlugin, granted } from "./features/plugin";
export type {
  DeviceLog,
  HttpGet,
  InputPin,
  OutputPin,
  PluginDefinition,
  PluginServer,
  Timers,
} from "./features/plugin";
export { prompt, type PromptDefinition } from "./features/prompts/index";
export {
  resource,
  resourceTemplate,
  type ResourceDefinition,
  type ResourceTemplateDefinition,
} from "./features/resources/index";
