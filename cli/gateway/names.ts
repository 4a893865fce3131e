// How the names of many devices share one server. Each mapping can be undone, so a call reaches only its own device.
import { createHash } from "node:crypto";
import { LIMITS } from "./limits";

const NAME_LENGTH = 64;
const LABEL_LENGTH = 32;
const SCHEME = "device://";
/** Ends every name that had to be changed, and no name that was left alone. */
const MARK = /--[0-9a-f]{8}$/;

function marked(stem: string, identity: string, length: number): string {
  const mark = `--${createHash("sha256").update(identity).digest("hex").slice(0, 8)}`;
  return stem.slice(0, length - mark.length) + mark;
}

/** Whether a device's name can be used as it is. A label has no underscore, so the first one in a name ends it. */
export function isLabel(name: string): boolean {
  return name.length <= LABEL_LENGTH && /^[a-zA-Z0-9][a-zA-Z0-9-]*$/.test(name) && !MARK.test(name);
}

function markedLabel(name: string, identity: string): string {
  return marked(name.replace(/[^a-zA-Z0-9]+/g, "-").replace(/^-|-$/g, "") || "device", identity, LABEL_LENGTH);
}

/**
 * The name that clients see for a tool or a prompt.
 *
 * @example publicName("fan", "set_speed"); // "fan_set_speed"
 */
export function publicName(label: string, name: string): string {
  const room = NAME_LENGTH - label.length - 1;
  const fits = name.length <= room && /^[\w-]+$/.test(name) && !MARK.test(name);
  return `${label}_${fits ? name : marked(name.replace(/[^\w-]/g, "_"), name, room)}`;
}

/** The label and the rest of a public name or task id. The label is empty if there is none. */
export function splitName(name: string): [label: string, rest: string] {
  const end = name.indexOf("_");
  return end < 0 ? ["", name] : [name.slice(0, end), name.slice(end + 1)];
}

/**
 * A URI or a URI template as clients see it. It is not escaped, so a template expands as it does on the device.
 *
 * @example publicUri("fan", "log://{day}"); // "device://fan/log://{day}"
 */
export function publicUri(label: string, uri: string): string {
  return `${SCHEME}${label}/${uri}`;
}

/** Undoes `publicUri`. The label is empty if the URI is of another form. */
export function splitUri(uri: string): [label: string, uri: string] {
  const end = uri.startsWith(SCHEME) ? uri.indexOf("/", SCHEME.length) : -1;
  return end < 0 ? ["", uri] : [uri.slice(SCHEME.length, end), uri.slice(end + 1)];
}

/** Gives each device its label, and never gives that label to another. */
export class Labels {
  private readonly byIdentity = new Map<string, string>();
  private readonly taken: Set<string>;

  /** `reserved` are the names that the user gave. */
  constructor(reserved: string[]) {
    this.taken = new Set(reserved);
  }

  has(label: string): boolean {
    return this.taken.has(label);
  }

  /** With `isShared` the name is known to be another device's too. Undefined when no more names can be kept. */
  of(address: string, name: string, isShared: boolean): string | undefined {
    const identity = createHash("sha256").update(`${address}\n${name}`).digest("hex");
    const known = this.byIdentity.get(identity);
    if (known || this.byIdentity.size >= LIMITS.names) return known;
    let label = isLabel(name) ? name : markedLabel(name, name);
    for (let salt = 0; this.taken.has(label) || (isShared && salt === 0); salt++) {
      label = markedLabel(name, `${identity}${salt}`);
    }
    this.taken.add(label);
    this.byIdentity.set(identity, label);
    return label;
  }
}
