import type { Context } from "../../context";
import { invalidParams } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { fieldNames, type Fields } from "../../message";
import type { Request } from "../../request";
import type { Server, Service } from "../../server";
import { clientOf } from "../../session";
import { MODERN } from "../../versions";

const LEVELS = Object.freeze([
  "debug",
  "info",
  "notice",
  "warning",
  "error",
  "critical",
  "alert",
  "emergency",
] as const);

export type LogLevel = (typeof LEVELS)[number];

const LEVEL_KEY = "io.modelcontextprotocol/logLevel";
const NAMES = fieldNames("level");
const INFO = 1;

type LoggingRequest = Request & { leastLevel?: number };

/** The levels that older clients have set. One that was forgotten, or set before a reboot, is "info". */
class SessionLevels implements Service {
  declare readonly levels: Map<string, number>;
  declare private readonly most: number;

  constructor(server: Server) {
    this.levels = new Map();
    this.most = server.limits.maxConnections;
  }

  set(client: string, level: number): void {
    this.levels.delete(client);
    if (this.levels.size >= this.most) this.levels.delete(this.levels.keys().next().value!);
    this.levels.set(client, level);
  }

  endSession(session: string): void {
    this.levels.delete(session);
  }
}

/**
 * Lets handlers send log messages with `log`.
 *
 * @example defineServer({ name, version, tools, extensions: [logging] });
 */
export const logging: Extension = deepFreeze({
  capabilities: { logging: {} },
  methods: [{ name: "logging/setLevel", era: "legacy", handle: setLevel }],
  inspect,
});

/**
 * Sends a log message to the client of a call, if that client wants messages of this level.
 *
 * @example log(context, "warning", "The tank is low");
 */
export function log(context: Context, level: LogLevel, data: unknown, logger?: string): void {
  const request = context as LoggingRequest;
  const { server, protocolVersion } = request;
  if (!server.app.capabilities.logging) throw new Error("log() needs `extensions: [logging]` in defineServer");
  if (!LEVELS.includes(level)) throw new TypeError(`log(): the level must be one of ${LEVELS.join(", ")}`);
  const least =
    protocolVersion === MODERN
      ? request.leastLevel
      : (server.started(SessionLevels)?.levels.get(clientOf(request)) ?? INFO);
  if (request.ended || least === undefined || LEVELS.indexOf(level) < least) return;
  return request.channel.notify("notifications/message", { level, logger, data: data ?? null });
}

function rank(level: unknown): number {
  const index = LEVELS.indexOf(level as LogLevel);
  if (index < 0) throw invalidParams(`the log level must be one of ${LEVELS.join(", ")}`, 400);
  return index;
}

/** False if the message surely lacks a name. */
function mayMention({ text }: Request, name: string): boolean {
  return text === undefined || text.includes(name) || text.includes("\\u");
}

function inspect(request: LoggingRequest): void {
  if (request.protocolVersion !== MODERN || !mayMention(request, "logLevel")) return;
  const level = request.identifier("params", "_meta", LEVEL_KEY);
  if (level !== undefined || request.has("params", "_meta", LEVEL_KEY))
    request.leastLevel = rank(JSON.parse(level ?? "0"));
}

function setLevel(request: Request): Fields {
  const { level } = request.fields(NAMES);
  // Older clients give up on any status but 200.
  if (!LEVELS.includes(level as LogLevel)) throw invalidParams(`"level" must be one of ${LEVELS.join(", ")}`);
  request.server.service(SessionLevels).set(clientOf(request), rank(level));
  return {};
}
