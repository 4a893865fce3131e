/// <reference path="../node_modules/@moddable/typings/mc/config.d.ts" />

/** The manifest gives this name to the app's module. */
declare module "app" {
  const app: Parameters<typeof import("mcp-xs").serve>[0];
  export default app;
}
