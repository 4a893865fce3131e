import type { App } from "./app";
import { encodeText } from "./engine";
import type { ServeOptions } from "./serve";

/** The caller that `serve`'s `token` stands for. */
export const OWNER = "owner";

/** Throws unless the tokens can be sent in a header, each names one caller that the app knows, and its layers agree. */
export function checkTokens(app: App, options: ServeOptions): void {
  const { token, agentTokens = {} } = options;
  if (token !== undefined) checkCharacters(token, "The token");
  const known = app.extensions.flatMap(({ agents = [] }) => agents);
  const taken = [token];
  for (const [agent, own] of Object.entries(agentTokens)) {
    const owner = `The token of agent "${agent}"`;
    if (!known.includes(agent)) throw new Error(`${owner} has no use: the app's roles() do not name that agent`);
    if (!token) throw new Error(`${owner} needs the owner's token beside it`);
    checkCharacters(own || " ", owner);
    if (taken.includes(own)) throw new Error(`${owner} is also another's. Give each its own.`);
    taken.push(own);
  }
  for (const extension of app.extensions) extension.checkSecrets?.(options);
}

export function checkCharacters(token: unknown, owner: string): void {
  if (typeof token === "string" && new Uint8Array(encodeText(token)).every((byte) => byte > 0x20 && byte < 0x7f))
    return;
  throw new TypeError(`${owner} must be a string of ASCII letters, digits and punctuation, without spaces`);
}

/** Compares in a time that does not depend on where the two differ. */
export function matchesToken(presented: string, expected: string): boolean {
  const given = wordsOf(presented);
  const wanted = wordsOf(expected);
  let difference = presented.length ^ expected.length;
  for (let at = wanted.length - 1; at >= 0; at--) difference |= given[at] ^ wanted[at];
  return difference === 0;
}

/** Four bytes a step, because each step costs XS a thousand instructions. */
function wordsOf(text: string): Int32Array {
  const bytes = encodeText(text + "   ");
  return new Int32Array(bytes, 0, bytes.byteLength >> 2);
}
