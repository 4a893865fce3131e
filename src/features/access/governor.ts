import type { App } from "../../app";
import type { Entry } from "../../catalog";
import { tryLater } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import type { Failure } from "../../layers";
import type { Request, Result } from "../../request";
import type { ServeOptions } from "../../serve";
import type { Server } from "../../server";
import { OWNER } from "../../token";
import { Clock } from "../clock";
import { Breakers, type BreakerOptions } from "./breaker";
import { beginKeyed, endKeyed, findRetry, keepResult, type KeyedRequest } from "./idempotency";
import { LEAST_TOKEN_CHARS, Logins } from "./logins";
import { checkOptions, checkSingle } from "../../options";
import { RANK } from "./ranks";
import { rateOf, type Limit, type Rate } from "./rate";
import { IDEMPOTENCY, IDEMPOTENCY_KEY, RATE_LIMITED, TOO_MANY_AT_ONCE } from "./wire";

export interface GovernorOptions {
  /** By caller. "*" is for each that is not named, the owner too. */
  readonly agents?: Readonly<Record<string, Limit>>;
  /** By tool, over all callers together. */
  readonly tools?: Readonly<Record<string, Limit>>;
  /** With false, a tool is never stopped. */
  readonly breaker?: BreakerOptions | false;
  /** How many wrong tokens are answered before logins are slowed down. The default is 10 in a minute. */
  readonly failedLogins?: Pick<Limit, "calls" | "perMs">;
  /** How long an idempotency key is remembered after its call. The default is 5 minutes. */
  readonly keyMs?: number;
}

interface Rule {
  readonly rate: Rate | undefined;
  readonly atOnce: number | undefined;
}

interface Rules {
  readonly agents: ReadonlyMap<string, Rule>;
  readonly anyAgent: Rule | undefined;
  readonly tools: ReadonlyMap<string, Rule> | undefined;
  readonly breaker: Required<BreakerOptions> | undefined;
  readonly failedLogins: Rate;
  readonly keyMs: number;
}

class Governor extends Clock {
  declare readonly rules: Rules;
  /** When each bucket is full again: an agent's under its name, and a tool's under its rule. */
  declare readonly fullAt: Map<string | Rule, number>;
  declare breakers: Breakers | undefined;

  constructor(rules: Rules) {
    super();
    this.rules = rules;
    this.fullAt = new Map();
    this.breakers = undefined;
  }
}

type GovernedServer = Server & { governor: Governor };
type GovernedRequest = KeyedRequest & { drewOn?: Rule };

/** Nothing tells when a call in progress will end. */
const AT_ONCE_RETRY_MS = 1000;

/**
 * Bounds how often and how many at once each agent may call, runs a retried call once, stops a tool that keeps failing,
 * and slows failed logins down.
 *
 * @example governor({ agents: { "*": { calls: 60 } }, tools: { set_relay: { calls: 1, perMs: 5000 } } })
 */
export function governor(options: GovernorOptions = {}): Extension {
  checkOptions("governor", options, ["keyMs"], ["agents", "tools", "breaker", "failedLogins"]);
  const { agents = {}, tools, breaker = {}, failedLogins = {}, keyMs = 300_000 } = deepFreeze(options);
  checkOptions("governor: breaker", breaker || {}, ["failures", "openMs"]);
  checkOptions("governor: failedLogins", failedLogins, ["calls", "perMs"]);
  const agentRules = rulesOf("agents", agents);
  const rules: Rules = deepFreeze({
    agents: agentRules,
    anyAgent: agentRules.get("*"),
    tools: tools && rulesOf("tools", tools),
    breaker: breaker ? { failures: breaker.failures ?? 5, openMs: breaker.openMs ?? 30_000 } : undefined,
    failedLogins: rateOf({ calls: failedLogins.calls ?? 10, perMs: failedLogins.perMs })!,
    keyMs,
  });
  return deepFreeze({
    id: IDEMPOTENCY,
    rank: RANK.governor,
    heapBytes: () => 768,
    check: (app, entries) => checkNames(app, entries, rules),
    checkSecrets,
    prepare: (server, given) => prepare(server as GovernedServer, given, rules),
    metaNames: [IDEMPOTENCY_KEY],
    inspect: findRetry,
    admit,
    shape,
    ended,
  });
}

function rulesOf(section: string, limits: Readonly<Record<string, Limit>>): Map<string, Rule> {
  const rules = new Map<string, Rule>();
  for (const [name, limit] of Object.entries(limits)) {
    const owner = `governor: ${section} "${name}"`;
    checkOptions(owner, limit, ["calls", "perMs", "atOnce"]);
    if (limit.perMs !== undefined && limit.calls === undefined) throw new Error(`${owner}: perMs needs calls`);
    rules.set(name, Object.freeze({ rate: rateOf(limit), atOnce: limit.atOnce }));
  }
  return rules;
}

/** A slip in a name would leave something unbounded without a word. */
function checkNames(app: App, entries: readonly Entry[], rules: Rules): void {
  checkSingle(app, "governor", (extension) => extension.admit === admit);
  const callers = ["*", OWNER, "local", "broker", "anonymous", ...app.extensions.flatMap(({ agents = [] }) => agents)];
  for (const name of rules.agents.keys()) {
    if (!callers.includes(name)) throw new Error(`governor: "${name}" is none of the agents: ${callers.join(", ")}`);
  }
  if (app.extensions.some(({ addsEntries }) => addsEntries)) return;
  for (const name of rules.tools?.keys() ?? []) {
    if (entries.some(({ kind, key }) => kind.list === "tools" && key === name)) continue;
    throw new Error(`governor: "${name}" is none of the app's tools. List one that comes later under \`later\`.`);
  }
}

function checkSecrets({ token, agentTokens = {} }: ServeOptions): void {
  for (const [caller, own] of [[OWNER, token], ...Object.entries(agentTokens)]) {
    if (!own || own.length >= LEAST_TOKEN_CHARS) continue;
    const whose = caller === OWNER ? "the owner's token" : "an agent's token";
    throw new Error(`With governor(), ${whose} needs at least ${LEAST_TOKEN_CHARS} characters`);
  }
}

function prepare(server: GovernedServer, { token }: ServeOptions, rules: Rules): void {
  server.governor = new Governor(rules);
  if (token) server.logins = new Logins(rules.failedLogins, server.governor);
}

function admit(request: GovernedRequest): void {
  const governor = (request.server as GovernedServer).governor;
  const rules = governor.rules;
  const caller = request.channel.caller!;
  const isTool = request.method === "tools/call";
  const own = rules.agents.get(caller) ?? rules.anyAgent;
  const shared = isTool ? rules.tools?.get(request.target!.key) : undefined;
  const now = governor.now();
  // Neither bucket is drawn on until all have let the call in.
  const ownFullAt = own && fullAfter(request, governor, own, caller, now);
  const sharedFullAt = shared && fullAfter(request, governor, shared, shared, now);
  if (isTool) governor.breakers?.admit(request, now);
  if (isTool && request.claim) beginKeyed(request, rules.keyMs);
  if (ownFullAt) governor.fullAt.set(caller, ownFullAt);
  if (sharedFullAt) governor.fullAt.set((request.drewOn = shared), sharedFullAt);
}

/** When the bucket would be full again after this call, if the rule has a rate. Throws if the call is one too many. */
function fullAfter(request: Request, governor: Governor, rule: Rule, bucket: string | Rule, now: number): number {
  const rate = rule.rate;
  if (rule.atOnce !== undefined && request.server.calls?.list.length) checkAtOnce(request, rule.atOnce, bucket);
  if (rate === undefined) return 0;
  const fullAt = governor.fullAt.get(bucket) ?? 0;
  if (fullAt <= now) return now + rate.costMs;
  const waitMs = fullAt - now - rate.slackMs;
  if (waitMs <= 0) return fullAt + rate.costMs;
  throw tryLater(RATE_LIMITED, `Too many calls: ${nameOf(request, bucket)} is limited to ${rate.text}`, waitMs);
}

function checkAtOnce(request: Request, most: number, bucket: string | Rule): void {
  const { key } = request.target!;
  const running = request.server.calls!.list.filter(({ target, caller, method, rejected }) => {
    if (target === undefined || rejected) return false;
    return typeof bucket === "string" ? caller === bucket : target.key === key && method === "tools/call";
  });
  if (running.length < most) return;
  const reason = `Too many calls: ${nameOf(request, bucket)} is limited to ${most} at once`;
  throw tryLater(TOO_MANY_AT_ONCE, reason, AT_ONCE_RETRY_MS);
}

function nameOf({ target }: Request, bucket: string | Rule): string {
  return typeof bucket === "string" ? `agent "${bucket}"` : `tool "${target!.key}"`;
}

function shape(request: GovernedRequest, result: Result): Result {
  if (request.claim === undefined && (typeof result === "string" || request.standsFor === undefined)) return result;
  return keepResult(request, result, (request.server as GovernedServer).governor.rules.keyMs);
}

function ended(request: GovernedRequest, failure: Failure | undefined): void {
  const governor = (request.server as GovernedServer).governor;
  if (request.claim) endKeyed(request, failure, governor.rules.keyMs);
  if (failure === undefined && governor.breakers === undefined) return;
  const { drewOn } = request;
  // A call that never reached the tool counts against its agent alone.
  if (drewOn && request.rejected) governor.fullAt.set(drewOn, governor.fullAt.get(drewOn)! - drewOn.rate!.costMs);
  const { breaker } = governor.rules;
  if (breaker === undefined || request.target === undefined || request.method !== "tools/call") return;
  const breakers = (governor.breakers ??= new Breakers(breaker));
  if (!breakers.ended(request, failure, governor.now())) governor.breakers = undefined;
}
