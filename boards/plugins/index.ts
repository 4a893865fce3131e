// mcp-xs/plugins: tools, resources and prompts that come and go while the device runs.
export { deviceLog, timers, type Grant } from "./grants";
export { httpGet, type HttpGetOptions } from "./http-grant";
export { pin } from "./pin-grant";
export { plugins, type PluginOptions } from "./plugins";
