// From the words of the command line to the devices of the fleet.
import { setTimeout as sleep } from "node:timers/promises";
import { resolved } from "../client/local-names";
import { openBroker } from "../client/open-broker";
import { chooseTarget, isTarget } from "../client/target";
import { UserError } from "../errors";
import type { Device, Route } from "./device";
import type { Fleet } from "./fleet";
import { HttpTransport } from "./http-transport";
import { LIMITS } from "./limits";
import { reasonOf } from "./link";
import { isLabel } from "./names";
import { type Secrets, variableFor } from "./secrets";

const BROWSE_MS = 1200;
const BROWSE_PAUSE_MS = 10_000;

export interface Source {
  /** The label that the user gave, if the target is a single device. */
  label?: string;
  /** Settles when the devices that are there now have been added. It goes on adding and removing others. */
  start(fleet: Fleet): Promise<void>;
}

interface Given {
  name?: string;
  word: string;
  secrets: Secrets;
  baud?: number;
}

function urlOf(word: string): URL {
  const url = URL.canParse(word) ? new URL(word) : undefined;
  if (url?.hostname && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new UserError("a target's URL must have a host, and no credentials or query. Secrets go in the environment.");
}

async function routeOf({ name, word, secrets, baud }: Given): Promise<Route> {
  const variable = variableFor("TOKEN", name ?? "NAME");
  const token = name === undefined ? undefined : secrets.token(variable);
  const common = {
    label: name,
    token,
    tokenAdvice: `${name ? "Set" : "Give it as NAME=TARGET, and set"} ${variable}.`,
  };
  const target = await chooseTarget(word, { token, baud });
  if ("path" in target) {
    const { SerialTransport } = await import("../client/serial-transport");
    const rate = target.baud ?? (await import("../serial/ports")).DEFAULT_BAUD;
    const transport: Route["transport"] = async () => new SerialTransport(target.path, rate);
    return { ...common, address: target.path, isTokenInMeta: true, transport };
  }
  const url = urlOf(target.url.href);
  const transport: Route["transport"] = async () => {
    if (url.protocol !== "coap:") return new HttpTransport(await resolved(url), target.token);
    const { CoapTransport } = await import("./coap-transport");
    return new CoapTransport(await resolved(url), { token: target.token, maxMessageBytes: LIMITS.messageBytes });
  };
  return { ...common, address: url.href, token: target.token, transport };
}

function adviceFor(name: string | undefined, device: string): string {
  const start = name ? "Add" : "Give its target as NAME=TARGET, and add";
  return `${start} ${device}=TOKEN to ${variableFor("TOKENS", name ?? "NAME")}.`;
}

function brokerSource({ name, word, secrets }: Given): Source {
  const url = urlOf(word);
  const tokenOf = secrets.tokensByDevice(name);
  const [username, password] = (["USERNAME", "PASSWORD"] as const).map(
    (kind) => name && secrets.get(variableFor(kind, name)),
  );
  async function start(fleet: Fleet): Promise<void> {
    const devices = new Map<string, Device>();
    const broker = await openBroker(url, {
      username,
      password,
      maxMessageBytes: LIMITS.messageBytes,
      onTrouble: (reason) => fleet.log(`${url.href}: ${reason}`),
      onOnline(server) {
        const device = fleet.add({
          address: `${url.protocol}//${url.host}/${broker.prefix}/${server}`,
          name: server,
          token: tokenOf(server),
          isTokenInMeta: true,
          tokenAdvice: adviceFor(name, server),
          transport: async () => broker.transportTo(server),
        });
        if (device) devices.set(server, device);
      },
      onOffline(server, reason) {
        if (devices.has(server)) fleet.remove(devices.get(server)!, reason);
        devices.delete(server);
      },
    });
    await broker.surveyed;
  }
  return { start };
}

function mdnsSource({ name, secrets }: Given): Source {
  const tokenOf = secrets.tokensByDevice(name);
  const devices = new Map<string, { device: Device; ip: string }>();
  async function survey(fleet: Fleet): Promise<void> {
    const found = await (await import("../client/mdns")).browse(BROWSE_MS);
    const seen = new Set<string>();
    for (const { name: instance, host, port, address: ip } of found) {
      const address = `http://${host}${port === 80 ? "" : `:${port}`}/mcp`;
      const known = devices.get(address);
      seen.add(address);
      // An announcement does not take the place of a device that still answers.
      if (!ip || known?.ip === ip || known?.device.link) continue;
      if (known) fleet.remove(known.device, "it has moved");
      const token = tokenOf(instance);
      const transport: Route["transport"] = async () => new HttpTransport(new URL(`http://${ip}:${port}/mcp`), token);
      const device = fleet.add({ address, name: instance, token, tokenAdvice: adviceFor(name, instance), transport });
      if (device) devices.set(address, { device, ip });
    }
    for (const [address, { device }] of devices) {
      if (seen.has(address) || device.link) continue;
      fleet.remove(device, "it is no longer announced");
      devices.delete(address);
    }
  }
  async function follow(fleet: Fleet, onSurveyed: () => void): Promise<never> {
    for (let lastTrouble: string | undefined; ; await sleep(BROWSE_PAUSE_MS)) {
      const trouble = await survey(fleet).then(() => undefined, reasonOf);
      if (trouble && trouble !== lastTrouble) fleet.log(trouble);
      lastTrouble = trouble;
      onSurveyed();
    }
  }
  return { start: (fleet) => new Promise((resolve) => void follow(fleet, resolve)) };
}

/** Checks every `[NAME=]TARGET` before anything is reached. A message never quotes one, which could hold a secret. */
export async function parseTargets(words: string[], secrets: Secrets, baud: number | undefined): Promise<Source[]> {
  const sources: Source[] = [];
  const names = new Set<string>();
  const addresses = new Set<string>();
  for (const [index, text] of words.entries()) {
    const [, name, word] = /^(?:([^=/:]*)=)?(.*)$/s.exec(text)!;
    const refuse = (reason: string): UserError => new UserError(`target ${index + 1} ${reason}`);
    if (name !== undefined) {
      if (!isLabel(name)) throw refuse("has a name that is not up to 32 letters, digits and dashes.");
      if (names.has(name.toUpperCase())) throw refuse("has the name of an earlier one. Give each its own.");
      names.add(name.toUpperCase());
    }
    const given = { name, word, secrets, baud };
    if (word === "mdns") sources.push(mdnsSource(given));
    else if (/^(mqtts?|zenoh):\/\//.test(word)) sources.push(brokerSource(given));
    else if (word.startsWith("tcp/")) sources.push(brokerSource({ ...given, word: `zenoh://${word.slice(4)}` }));
    else if (isTarget(word) && !/^(?!https?:|coap:)\w+:\/\//.test(word)) {
      const route = await routeOf(given);
      if (addresses.has(route.address)) throw refuse("repeats an earlier one. Give each device once.");
      addresses.add(route.address);
      sources.push({ label: name, start: async (fleet) => void fleet.add(route) });
    } else
      throw refuse("is not an mqtt://, mqtts://, zenoh://, http://, https:// or coap:// URL, a serial port, or mdns.");
  }
  return sources;
}
