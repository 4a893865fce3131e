// As much of a URL as a request needs. What two parsers could read differently is refused.
import { isPrintable, isSpelledWith } from "../../../src/spelling";

export interface Url {
  readonly secure: boolean;
  /** In lower case, and without the brackets of an IPv6 address. */
  readonly host: string;
  readonly port: number;
  /** The scheme, the host, and the port unless it is the usual one. */
  readonly origin: string;
  /** The path and the query. */
  readonly target: string;
}

const MAX_URL_CHARS = 2048;

/** Throws unless it is an http or https URL. The message does not repeat it, since it could hold a secret. */
export function parseUrl(text: string): Url {
  const [whole] = text.length <= MAX_URL_CHARS && isPrintable(text) ? text.split("#", 1) : [""];
  const start = whole.indexOf("://") + 3;
  const scheme = whole.slice(0, start).toLowerCase();
  const written = whole.slice(start).split("/", 1)[0].split("?", 1)[0].toLowerCase();
  const colon = written.indexOf(":", written.indexOf("]") + 1);
  const name = colon < 0 ? written : written.slice(0, colon);
  const bracketed = name[0] === "[" && name.endsWith("]");
  const host = bracketed ? name.slice(1, -1) : name;
  const secure = scheme === "https://";
  const usual = secure ? 443 : 80;
  const port = colon < 0 ? usual : Number(written.slice(colon + 1));
  const isPort = port > 0 && port === (port & 0xffff) && (colon < 0 || written.endsWith(`:${port}`));
  const isHost = host !== "" && isSpelledWith(host, bracketed ? ":." : "-._");
  if ((!secure && scheme !== "http://") || !isHost || !isPort || whole.includes(" ") || whole.includes("\\")) {
    throw new TypeError("A URL must look like http://host:8123/path or https://host, encoded and without a password.");
  }
  const rest = whole.slice(start + written.length);
  const origin = scheme + name + (port === usual ? "" : `:${port}`);
  return { secure, host, port, origin, target: rest[0] === "/" ? rest : `/${rest}` };
}

/** Where a Location header leads, or undefined if it is no usable URL. */
export function follow(base: Url, location: string): Url | undefined {
  const path = pathOf(base);
  let text = base.origin + path.slice(0, path.lastIndexOf("/") + 1) + location;
  if (location.startsWith("//")) text = (base.secure ? "https:" : "http:") + location;
  else if (location[0] === "/") text = base.origin + location;
  else if (location[0] === "?") text = base.origin + path + location;
  else if (location.split("/", 1)[0].includes(":")) text = location;
  try {
    return parseUrl(text);
  } catch {
    return undefined;
  }
}

export function pathOf({ target }: Url): string {
  return target.split("?", 1)[0];
}
