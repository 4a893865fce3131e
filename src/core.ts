// What an app with only tools needs. index.ts adds resources and prompts.
export { defineServer, type App, type ServerDefinition } from "./app";
export type { Entry } from "./catalog";
export type { Annotations, Binary, Content, ResourceContents, Text } from "./content";
export type { Context } from "./context";
export { RpcError } from "./errors";
export type { Extension, Method } from "./extension";
export type { Limits } from "./limits";
export { method, type MethodDefinition } from "./method";
export type { FromSchema, JsonSchema } from "./schema/index";
export { serve, type RunningServer, type ServeOptions } from "./serve";
export { tool, type Tool, type ToolAnnotations, type ToolDefinition } from "./tool";
export type { ToolResult } from "./tool-result";
export type { Transport } from "./transport";
