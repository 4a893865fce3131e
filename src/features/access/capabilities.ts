// A capability reads EPOCH~NONCE~STEP~EXPIRY~AGENT~TOOL~HASH~MAC. The hash is of the tool as its agent is shown it, so
// of its schemas and constraints. A list begins a chain with a new nonce, and each call returns the chain's next step.
// So the device remembers one number for each chain in use, and not each capability.
import type { Entry } from "../../catalog";
import { encodeText, randomBytes } from "../../engine";
import { RpcError } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import type { Request, Result } from "../../request";
import type { Server } from "../../server";
import { randomHex } from "../../session";
import { matchesToken } from "../../token";
import { withListedMeta } from "../../tool";
import { digestOfText, shortened } from "../digests";
import { HmacSha256 } from "../hmac";
import { Ledger } from "./ledger";
import { metaText, withMeta } from "./meta";
import { checkOptions, checkSingle } from "../../options";
import { RANK } from "./ranks";
import {
  CAPABILITY_EXPIRED,
  CAPABILITY_FORGED,
  CAPABILITY_KEY,
  CAPABILITY_MISSING,
  CAPABILITY_OF_OLD_BOOT,
  CAPABILITY_OF_OLD_SCHEMA,
  CAPABILITY_OF_OTHER_AGENT,
  CAPABILITY_OF_OTHER_TOOL,
  CAPABILITY_REPLAYED,
} from "./wire";

export interface CapabilityOptions {
  /** How long a capability is good. The default is a minute. */
  readonly lifetimeMs?: number;
}

const ID = "mcp-xs/capabilities";
const FIELDS = 8;
const MAX_CHARS = 256;
const EPOCH_DIGITS = 8;
const HASH_BYTES = 9;
const MAC_BYTES = 18;

interface Link {
  readonly nonce: string;
  readonly step: number;
  /** AGENT~TOOL~HASH */
  readonly subject: string;
}

type CapableRequest = Request & { nextLink?: Link };

/** Signs capabilities with a key that lasts until the next boot, and remembers how far each chain has been used. */
class Issuer extends Ledger {
  declare readonly epoch: string;
  declare private readonly key: HmacSha256;
  declare private nonces: number;
  declare private lastExpiry: number;

  constructor(server: Server) {
    super(server);
    this.epoch = randomHex(EPOCH_DIGITS);
    this.key = new HmacSha256(randomBytes(32));
    this.nonces = this.lastExpiry = 0;
  }

  newNonce(): string {
    return (this.nonces++).toString(36);
  }

  expiryIn(lifetimeMs: number): number {
    this.server.pollIn(lifetimeMs);
    return (this.lastExpiry = this.clock.now() + lifetimeMs);
  }

  sign({ nonce, step, subject }: Link, expiry: number): string {
    const text = `${this.epoch}~${nonce}~${step}~${expiry}~${subject}~`;
    return text + this.mac(text);
  }

  mac(text: string): string {
    const digest = this.key.begin();
    digest.write(encodeText(text));
    return shortened(this.key.finish(digest), MAC_BYTES);
  }

  /** Reading the clock once all have expired keeps a long sleep, in which the ticks wrap, from reviving any. */
  override poll(): number {
    const next = super.poll();
    const left = this.lastExpiry - this.clock.now();
    return left > 0 && left < next ? left : next;
  }
}

/**
 * Lets a tool be called only with a capability from `tools/list`, or from its last result. Each is good for one call.
 *
 * @example defineServer({ name, version, tools, extensions: [capabilities()] });
 */
export function capabilities(options: CapabilityOptions = {}): Extension {
  checkOptions("capabilities", options, ["lifetimeMs"]);
  const { lifetimeMs = 60_000 } = options;
  return deepFreeze({
    id: ID,
    settings: { lifetimeMs },
    rank: RANK.capabilities,
    heapBytes: () => 1024,
    check: (app) => checkSingle(app, "capabilities", ({ id }) => id === ID),
    metaNames: [CAPABILITY_KEY],
    inspect: (request) => void (request.method === "tools/list" && handOut(request, lifetimeMs)),
    admit: (request) => void (request.method === "tools/call" && consume(request, lifetimeMs)),
    shape: (request, result) => withNext(request, result, lifetimeMs),
  });
}

function subjectOf(caller: string, { key, listing }: Entry): string {
  return `${caller}~${key}~${digestOfText(listing, HASH_BYTES)}`;
}

function handOut(request: Request, lifetimeMs: number): void {
  const { server, caller, present } = request;
  const issuer = server.service(Issuer);
  const nonce = issuer.newNonce();
  const expiry = issuer.expiryIn(lifetimeMs);
  request.present = (tool, whole) => {
    const listing = present ? present(tool, whole) : whole;
    const capability = listing && issuer.sign({ nonce, step: 0, subject: subjectOf(caller, tool) }, expiry);
    return listing && withListedMeta(listing, `"${CAPABILITY_KEY}":"${capability}"`);
  };
}

function consume(request: CapableRequest, lifetimeMs: number): void {
  const { server, caller } = request;
  const issuer = server.service(Issuer);
  const [, nonce, written, expiry, agent, name, hash] = verified(issuer, metaText(request, CAPABILITY_KEY, MAX_CHARS));
  if (agent !== caller) throw refusal(CAPABILITY_OF_OTHER_AGENT, "is another agent's");
  const tool = request.target as Entry;
  if (name !== tool.key) throw refusal(CAPABILITY_OF_OTHER_TOOL, "is for another tool");
  if (hash !== digestOfText(tool.listing, HASH_BYTES))
    throw refusal(CAPABILITY_OF_OLD_SCHEMA, "is from before the tool's schema changed");
  if (+expiry <= issuer.clock.now()) throw refusal(CAPABILITY_EXPIRED, "has expired");
  const chain = nonce + hash;
  const step = +written;
  const used = issuer.find(caller, chain);
  if (used === undefined) issuer.requireRoom(caller, "capabilities");
  else if (step <= +used) throw refusal(CAPABILITY_REPLAYED, "has been used");
  // The record outlasts this capability, and so all before it in the chain.
  issuer.put(caller, chain, written, lifetimeMs);
  request.nextLink = { nonce, step: step + 1, subject: `${agent}~${name}~${hash}` };
}

/** The fields of a capability that this boot signed. */
function verified(issuer: Issuer, capability: string | undefined): string[] {
  if (capability === undefined) throw refusal(CAPABILITY_MISSING, `is missing from _meta["${CAPABILITY_KEY}"]`);
  const fields = capability.split("~", FIELDS + 1);
  if (fields.length === FIELDS && fields[0].length === EPOCH_DIGITS) {
    if (fields[0] !== issuer.epoch) throw refusal(CAPABILITY_OF_OLD_BOOT, "is from before a reboot");
    const mac = fields[FIELDS - 1];
    if (matchesToken(mac, issuer.mac(capability.slice(0, capability.length - mac.length)))) return fields;
  }
  throw refusal(CAPABILITY_FORGED, "was not signed by this device");
}

function refusal(code: number, reason: string): RpcError {
  return new RpcError(code, `The capability ${reason}. Get one from tools/list.`);
}

function withNext(request: Request, result: Result, lifetimeMs: number): Result {
  if (request.method === "tools/list") return { ...(result as object), ...uncached(result) };
  const call: CapableRequest = request.standsFor ?? request;
  const link = call.nextLink;
  // The reply that begins a task has it, and not the outcome, which goes to the task.
  if (link === undefined || request.channel.ask) return result;
  const issuer = request.server.service(Issuer);
  return withMeta(request, result, CAPABILITY_KEY, issuer.sign(link, issuer.expiryIn(lifetimeMs)));
}

/** A list's capabilities are one agent's, and good for one use. */
function uncached(list: Result): object | undefined {
  return typeof list === "object" && "ttlMs" in list ? { ttlMs: 0, cacheScope: "private" } : undefined;
}
