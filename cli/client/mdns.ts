// Finding devices by multicast DNS. Many systems do not resolve .local names by themselves.
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer } from "dns-packet";
import multicastDns from "multicast-dns";
import { UserError } from "../errors";

const SERVICE = "_mcp._tcp.local";
const ROUND_MS = 500;

export interface Found {
  name: string;
  host: string;
  port: number;
  address?: string;
}

type Question = { name: string; type: "A" | "PTR" | "SRV" };

const same = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

/** Asks in rounds, each for what is still unknown, until nothing is or the time is up. Returns all that it heard. */
async function ask(questionsAfter: (heard: Answer[]) => Question[], waitMs: number): Promise<Answer[]> {
  const heard: Answer[] = [];
  const socket = multicastDns();
  let failure: Error | null | undefined;
  socket.on("error", (error) => (failure = error));
  socket.on("response", ({ answers, additionals }) => {
    heard.push(...[...answers, ...additionals].filter((record) => "ttl" in record && record.ttl !== 0));
  });
  try {
    for (let waited = 0; waited < waitMs && questionsAfter(heard).length > 0; waited += ROUND_MS / 10) {
      // Small responders answer one question a packet.
      for (const question of waited % ROUND_MS === 0 ? questionsAfter(heard) : []) {
        socket.query([question], (error) => (failure ??= error));
      }
      await sleep(ROUND_MS / 10);
      if (failure)
        throw new UserError(`cannot use mDNS (${failure.message}). Join the device's network, or give a URL.`);
    }
    return heard;
  } finally {
    socket.destroy();
  }
}

function addressIn(heard: Answer[], host: string): string | undefined {
  return heard.flatMap((record) => (record.type === "A" && same(record.name, host) ? [record.data] : []))[0];
}

/** The IPv4 address of a .local name, if a device answers for it. */
export async function resolveLocal(host: string, waitMs = 3000): Promise<string | undefined> {
  return addressIn(await ask((heard) => (addressIn(heard, host) ? [] : [{ name: host, type: "A" }]), waitMs), host);
}

function servicesIn(heard: Answer[]): { instance: string; found?: Found }[] {
  const instances = heard.flatMap((record) => (record.type === "PTR" && same(record.name, SERVICE) ? record.data : []));
  return [...new Set(instances)].sort().map((instance) => {
    const [srv] = heard.flatMap((record) => (record.type === "SRV" && same(record.name, instance) ? record.data : []));
    const name = instance.slice(0, -SERVICE.length - 1);
    return {
      instance,
      found: srv && { name, host: srv.target, port: srv.port, address: addressIn(heard, srv.target) },
    };
  });
}

/** The devices that announce `_mcp._tcp`. */
export async function browse(waitMs: number): Promise<Found[]> {
  const questions = (heard: Answer[]): Question[] => [
    { name: SERVICE, type: "PTR" },
    ...servicesIn(heard).flatMap(({ instance, found }): Question[] => {
      if (!found) return [{ name: instance, type: "SRV" }];
      return found.address ? [] : [{ name: found.host, type: "A" }];
    }),
  ];
  return servicesIn(await ask(questions, waitMs)).flatMap(({ found }) => found ?? []);
}
