// Where the broker is, and which topics are safe to use.
import { quote } from "../../src/errors";

/** A reply topic is held for as long as its call or session. */
const MAX_TOPIC_CHARS = 200;

export interface BrokerAddress {
  readonly secure: boolean;
  readonly host: string;
  readonly port: number;
  /** The URL's path, without the slashes round it. */
  readonly path: string;
}

/** Throws unless the text is a broker's URL. The message does not repeat it, since it could hold a password. */
export function parseBrokerUrl(url: string): BrokerAddress {
  const [scheme, empty, authority = "", ...levels] = url.split("/");
  const secure = scheme === "mqtts:";
  const colon = authority.indexOf(":", authority.indexOf("]") + 1);
  const written = colon < 0 ? authority : authority.slice(0, colon);
  const host = written[0] === "[" ? written.slice(1, -1) : written;
  const port = colon < 0 ? (secure ? 8883 : 1883) : Number(authority.slice(colon + 1));
  const path = levels.filter((level) => level !== "").join("/");
  if (url.includes("@")) throw new Error("The broker's URL cannot hold a user name or password. Give them apart.");
  if ((!secure && scheme !== "mqtt:") || empty !== "" || !isLevel(host) || !(port > 0 && port === (port & 0xffff))) {
    throw new Error("The broker's URL must look like mqtt://host, mqtts://host:8883 or mqtt://host/prefix.");
  }
  if (path !== "" && (!isTopic(path) || path[0] === "$" || isReserved(`/${path}/`))) {
    throw new Error(`The prefix ${quote(path)} must be printable ASCII, without +, #, a first $ or a level "req".`);
  }
  return { secure, host, port, path };
}

/** Whether every broker lets a client publish to this. Some end the connection over a control character. */
export function isTopic(text: string): boolean {
  if (text === "" || text.length > MAX_TOPIC_CHARS || text.includes("+") || text.includes("#")) return false;
  for (let at = text.length; at-- > 0;) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code > 0x7e) return false;
  }
  return true;
}

export function isLevel(text: string): boolean {
  return !text.includes("/") && isTopic(text);
}

/** Whether a topic is some device's request or presence topic, under this prefix or a longer one. */
export function isReserved(topic: string): boolean {
  return topic.includes("/req/") || topic.endsWith("/req") || topic.endsWith("/presence");
}
