// The gateway's secrets. They come from the environment or a file, under the name that the user gave a target.
import { UserError } from "../errors";
import { isToken } from "../project/agents";
import { type EnvKeys, parseEnvFile } from "../project/env-file";
import { nearest, readText } from "../project/text";

/** @example variableFor("TOKEN", "roof-fan"); // "MCP_XS_TOKEN_ROOF_FAN" */
export function variableFor(kind: "TOKEN" | "TOKENS" | "USERNAME" | "PASSWORD", name: string): string {
  return `MCP_XS_${kind}_${name.toUpperCase().replaceAll("-", "_")}`;
}

export const GATEWAY_TOKEN = "MCP_XS_GATEWAY_TOKEN";
const OF_A_TARGET = /^MCP_XS_(TOKEN|TOKENS|USERNAME|PASSWORD)_\w+$/;

const KEYS: EnvKeys = {
  own(typed) {
    const key = typed.toUpperCase().replaceAll("-", "_");
    return key === GATEWAY_TOKEN || OF_A_TARGET.test(key) ? key : undefined;
  },
  holdsToken: (key) => key === GATEWAY_TOKEN || key.startsWith("MCP_XS_TOKEN_"),
  // A slip in this one would leave the gateway open.
  meantBy: (typed) => (/gate/i.test(typed) ? nearest(typed, [GATEWAY_TOKEN]) : undefined),
};

function readSecretsFile(path: string): Map<string, string> {
  const source = readText(path);
  if (source === undefined) throw new UserError(`cannot read the file of --secrets: there is none at ${path}.`);
  return parseEnvFile(source, path, KEYS);
}

export class Secrets {
  private readonly file: Map<string, string> | undefined;

  constructor(path: string | undefined) {
    this.file = path === undefined ? undefined : readSecretsFile(path);
  }

  get(variable: string): string | undefined {
    return process.env[variable] || this.file?.get(variable) || undefined;
  }

  token(variable: string): string | undefined {
    const token = this.get(variable);
    if (token === undefined || isToken(token)) return token;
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
