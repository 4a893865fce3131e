import type { Fields } from "./message";
import { expectHeader, mismatch } from "./negotiation";
import type { Request } from "./request";
import type { Schema } from "./schema/index";
import { MODERN } from "./versions";

/** Throws unless each argument marked `x-mcp-header` agrees with its Mcp-Param header. */
export function checkParamHeaders(request: Request, headers: Schema["headers"], args: unknown): void {
  const mirror = request.channel.mirror;
  if (!mirror || request.protocolVersion !== MODERN) return;
  for (const { name, path } of headers) {
    const header = mirror.params?.get(name.toLowerCase());
    let value = args;
    for (const step of path) value = value instanceof Map ? value.get(step) : (value as Fields | undefined)?.[step];
    if (value === undefined || value === null) {
      if (header !== undefined) throw mismatch(`Mcp-Param-${name}`, header, undefined);
    } else if (typeof value !== "object" && !isSameNumber(header, value)) {
      expectHeader(`Mcp-Param-${name}`, header, `${value}`);
    }
  }
}

/** "42.0" and 42 agree. */
function isSameNumber(header: string | undefined, value: unknown): boolean {
  return header !== undefined && Number(header) === value && parseFloat(header) === value;
}
