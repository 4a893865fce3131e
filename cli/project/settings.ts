// The settings file. A new transport is one more member of `transports`.
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import * as z from "zod";
import { boardNamed } from "../../boards/catalog/index";
import { DEFAULT_LIMITS } from "../../src/limits";
import { parseBrokerUrl } from "../../transports/mqtt/address";
import { checkPrefix, parseEndpoint } from "../../transports/zenoh/address";
import { UserError } from "../errors";
import { suggest } from "./text";

export const FORMAT_VERSION = 1;
export const NAME = /^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$/i;
export const NAME_RULE = "must be up to 32 letters, digits and hyphens, since the device is found as NAME.local";

function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const error = (issue: z.core.$ZodRawIssue): string =>
    issue.code === "unrecognized_keys" ? unknownKey(issue.keys[0], Object.keys(shape)) : 'must hold "key: value" lines';
  // A key with nothing under it is null to YAML.
  return z.preprocess((value) => (value === null ? {} : value), z.strictObject(shape, { error }));
}

function unknownKey(key: string, known: string[]): string {
  const isSecret = /^(token|wi-?fi|(wi-?fi_?)?(ssid|password))$/i.test(key);
  return `unknown key "${key}". ${isSecret ? "Wi-Fi and the token belong in .env." : suggest(key, known, "keys here")}`;
}

function whole(most: number): z.ZodType<number> {
  const number = z.int(`must be a whole number from 1 to ${most}`).min(1).max(most);
  return z.preprocess((value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value), number);
}

const flag = z.boolean("must be true or false");
const text = z
  .string({ error: ({ input }) => (input === null ? "has no value" : "must be text. If it is, put it in quotes") })
  .min(1, "has no value");
const texts = z.preprocess(
  (value) => (value === null ? [] : typeof value === "string" ? [value] : value),
  z.array(text, "must be a list"),
);

/** `check` throws a whole sentence. */
function checkedBy(check: (value: string) => unknown, string: z.ZodString): z.ZodString {
  return string.check(({ value, issues }) => {
    try {
      check(value);
    } catch (error) {
      issues.push({ code: "custom", input: value, message: `is wrong: ${(error as Error).message.slice(0, -1)}` });
    }
  });
}

const board = checkedBy(boardNamed, text);

function checkBrokerUrl(url: string): void {
  try {
    parseBrokerUrl(url);
  } catch (error) {
    const remedy = url.includes("@") ? " in .env, as MQTT_USERNAME and MQTT_PASSWORD." : ".";
    throw new Error((error as Error).message.slice(0, -1) + remedy, { cause: error });
  }
}

const mqtt = section({
  url: checkedBy(checkBrokerUrl, z.string("is missing. Give one such as mqtt://broker.local")),
  ca: text.optional(),
  emqx: flag.optional(),
  trustBrokerAccessRules: flag.optional(),
  clientId: text.optional(),
  keepAliveSeconds: whole(65535).optional(),
  version: z.preprocess(String, z.enum(["5", "3.1.1"], "must be 5 or 3.1.1")).optional(),
});

const zenoh = section({
  endpoint: checkedBy(parseEndpoint, z.string("is missing. Give one such as tcp/router.local:7447")),
  prefix: checkedBy(checkPrefix, text).optional(),
  leaseSeconds: whole(65535).optional(),
});

const transports = section({
  http: section({ port: whole(65535).default(80), sse: flag.optional(), allowedHosts: texts.optional() }).optional(),
  serial: section({ baud: whole(5_000_000).optional() }).optional(),
  mqtt: mqtt.optional(),
  coap: section({ port: whole(65535).default(5683) }).optional(),
  zenoh: zenoh.optional(),
}).refine((chosen) => Object.keys(chosen).length > 0, "must have at least one, such as http");

/** `transports: http` and `transports: [http, serial]` mean each with its defaults. */
function transportsByName(value: unknown): unknown {
  const names = [value].flat();
  return names.every((name) => typeof name === "string") ? Object.fromEntries(names.map((name) => [name, {}])) : value;
}

const schema = section({
  version: z.literal(
    [FORMAT_VERSION, `${FORMAT_VERSION}`],
    `must be ${FORMAT_VERSION}. A later format needs a later mcp-xs`,
  ),
  name: text.regex(NAME, NAME_RULE),
  board,
  app: text.default("app.ts"),
  transports: z.preprocess(transportsByName, transports).prefault("http"),
  limits: section(
    Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((key) => [key, whole(2 ** 31 - 1).optional()])),
  ).optional(),
  manifests: texts.default([]),
  address: text.regex(/^[\w.-]+$/, "must be a host name or an IPv4 address, with no http:// or port").optional(),
  allowAnyoneWithoutToken: flag.default(false),
});

export type ProjectSettings = z.output<typeof schema>;

function offsetOf(document: Document, path: PropertyKey[]): number | undefined {
  if (path.length === 0) return undefined;
  const parent = document.getIn(path.slice(0, -1), true);
  const pair = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && `${key}` === path.at(-1)) : undefined;
  return isNode(pair?.key) ? pair.key.range?.[0] : offsetOf(document, path.slice(0, -1));
}

/** Reads and checks the settings. `file` is for the messages, which name the line of each mistake. */
export function parseSettings(source: string, file: string): ProjectSettings {
  const pasted = source.split("\n").findIndex((line) => /^(```|[^#"']*\u00a0)/.test(line));
  if (pasted >= 0) {
    throw new UserError(
      `${file}, line ${pasted + 1}: pasting has left a no-break space or \`\`\` here. Type it again.`,
    );
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false });
  const at = (offset?: number): string =>
    offset === undefined ? file : `${file}, line ${lineCounter.linePos(offset).line}`;
  const [broken] = [...document.errors, ...document.warnings];
  if (broken) {
    const remedy = 'Write one "key: value" a line, each key once, indented with spaces';
    throw new UserError(`${at(broken.pos[0])}: ${broken.message}. ${remedy}.`);
  }
  let written: unknown;
  try {
    written = document.toJS();
  } catch (error) {
    throw new UserError(`${file}: ${(error as Error).message}. Put a value that starts with * in quotes.`);
  }
  const { data, error } = schema.safeParse(written);
  if (data) return data;
  const messages = error.issues.map((issue) => {
    const { path, message } = issue;
    if (issue.code === "unrecognized_keys") return `${at(offsetOf(document, [...path, issue.keys[0]]))}: ${message}`;
    const offset = offsetOf(document, path);
    if (path.length === 0) return `${file} ${message}, with a space after each colon.`;
    const example = { version: FORMAT_VERSION, name: "greenhouse", board: "esp32" }[path[0] as string];
    if (offset === undefined) return `${file} needs a line such as "${path.join(".")}: ${example}".`;
    return `${at(offset)}: ${path.join(".")} ${message}.`;
  });
  throw new UserError([...new Set(messages)].join("\n"));
}
