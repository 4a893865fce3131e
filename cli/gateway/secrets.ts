// The gateway's secrets. They come from the environment or a file, under the name that the user gave a target.
import { readFileSync } from "node:fs";
import { parse } from "dotenv";
import { UserError } from "../errors";

export function readOptionFile(option: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UserError(`cannot read the file of ${option} (${(error as Error).message}).`);
  }
}

/** @example variableFor("TOKEN", "roof-fan"); // "MCP_XS_TOKEN_ROOF_FAN" */
export function variableFor(kind: "TOKEN" | "TOKENS" | "USERNAME" | "PASSWORD", name: string): string {
  return `MCP_XS_${kind}_${name.toUpperCase().replaceAll("-", "_")}`;
}

export class Secrets {
  private readonly file: Record<string, string>;

  constructor(path: string | undefined) {
    this.file = path === undefined ? {} : parse(readOptionFile("--secrets", path));
  }

  get(variable: string): string | undefined {
    return process.env[variable] || this.file[variable] || undefined;
  }

  token(variable: string): string | undefined {
    const token = this.get(variable);
    if (token === undefined || /^[!-~]+$/.test(token)) return token;
    throw new UserError(`${variable} must be printable ASCII without spaces.`);
  }

  /** For a target that finds devices. Anyone can announce one, so it gets a token only by its name, or by `*`. */
  tokensByDevice(targetName: string | undefined): (device: string) => string | undefined {
    if (targetName === undefined) return () => undefined;
    const variable = variableFor("TOKENS", targetName);
    const pairs = (this.get(variable)?.match(/\S+/g) ?? []).map((pair): [string, string] => {
      const [, device, token] = /^([^=]+)=([!-~]+)$/.exec(pair) ?? [];
      if (token) return [device, token];
      throw new UserError(`${variable} must hold DEVICE=TOKEN pairs with spaces between. The device * stands for all.`);
    });
    const tokens = new Map(pairs);
    return (device) => tokens.get(device) ?? tokens.get("*");
  }
}
