import { bundle } from "../../cli/bundle";
import { root } from "./sim";

/** The exports of some of the device's modules, as Node runs them. Paths are relative to the project's root. */
export async function importDeviceCode(...paths: string[]): Promise<any> {
  const entry = paths.map((path) => `export * from ${JSON.stringify(root + path)};`).join("\n");
  // A data URL has no folder to resolve modules from, which the bundle asks for.
  const program = (await bundle({ entry, engine: "node" })).replace("import.meta.url", JSON.stringify(root));
  return import(`data:text/javascript;base64,${Buffer.from(program).toString("base64")}`);
}

export const bufferOf = (data: Uint8Array) => Uint8Array.from(data).buffer;

/** The data whole, cut in two at each place, and a byte at a time. */
export function cutsOf(data: Uint8Array): ArrayBuffer[][] {
  const halves = Array.from(data.subarray(1), (_, at) => [data.subarray(0, at + 1), data.subarray(at + 1)]);
  return [[data], ...halves, Array.from(data, (byte) => Uint8Array.of(byte))].map((pieces) => pieces.map(bufferOf));
}
