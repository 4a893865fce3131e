// Takes the place of "mcp-xs" and "mcp-xs/logging" in a plugin's bundle. Its definitions stay as they were written, and
// the device makes the entries.
import type { GuestContext } from "../../boards/plugins/context";
import type { BundleGlobal } from "../../boards/plugins/guest";

declare const mcpXs: BundleGlobal;

const asWritten = <Definition>(definition: Definition): Definition => definition;

export { asWritten as definePlugin, asWritten as prompt, asWritten as resource };
export { asWritten as resourceTemplate, asWritten as tool };

export const RpcError = /* @__PURE__ */ (() => mcpXs.RpcError)();

export function granted(name: string): unknown {
  return mcpXs.granted(name);
}

export function log(context: GuestContext, ...message: Parameters<GuestContext["log"]>): void {
  return context.log(...message);
}
