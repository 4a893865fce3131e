// The modules that plugins need, on the XS host.
import type { Flash } from "embedded:storage/flash";
import type * as Native from "mcp-xs/plugin-native";
import { heap } from "./platform";

declare const Compartment: new () => { globalThis: object };

declare const mcpXsHost: {
  PluginCode: new (byteLength: number) => Omit<Native.PluginCode, "run"> & { runIn(compartment: object): void };
  Flash: Flash & { open(options: object, prototype: Flash): Flash };
  plugins: Pick<typeof Native, "noteActive" | "activeAtCrash"> & { noticeRejections(): void };
};

export const { activeAtCrash } = mcpXsHost.plugins;

export function noteActive(id: number, watchdogMs: number): void {
  mcpXsHost.plugins.noticeRejections();
  mcpXsHost.plugins.noteActive(id, watchdogMs);
}

export const flash = Object.freeze({ open: (options: object) => mcpXsHost.Flash.open(options, mcpXsHost.Flash) });

export class PluginCode extends mcpXsHost.PluginCode {
  run(prepare: (global: object) => void): void {
    const compartment = new Compartment();
    prepare(compartment.globalThis);
    this.runIn(compartment);
  }
}

export function codeFormat(): string {
  return "script";
}

export function liveBytes(): number {
  return heap().used;
}
