import { packagePath } from "../../cli/package";
import { buildProgram, type WordBits } from "../sdk/program";
import { needSdk } from "./needs";

/** With `bundled`, the demo is linked as any other app is, which takes seconds. */
export const demo = { bundled: false };

const programs = new Map<WordBits, Promise<string>>();

/** The environment that runs the preloaded demo. A run builds it once, whatever is edited meanwhile. */
export async function preloadedDemo(bits: WordBits): Promise<Record<string, string>> {
  needSdk();
  if (!programs.has(bits))
    programs.set(bits, buildProgram(demo.bundled ? packagePath("examples/demo.ts") : undefined, bits));
  return { MCP_XS_PRELOADED: `${bits}`, MCP_XS_DEMO: await programs.get(bits)! };
}
