// The MCP server that a client sees. The SDK makes one for each connection or session, or for each stateless request.
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { IDEMPOTENCY, IDEMPOTENCY_KEY } from "../../src/features/access/wire";
import { readPackageJson } from "../package";
import { CAPABILITIES, type Entry, LIST_NAMES, LISTS } from "./catalog";
import type { Fleet } from "./fleet";
import { LIMITS } from "./limits";
import { type Fields, LinkError, NotSent, type RequestOptions } from "./link";
import { splitName, splitUri } from "./names";
import { headersFor } from "./param-headers";
import { mapUri, publicResult } from "./results";

const { InternalError, InvalidParams } = ProtocolErrorCode;
const IDENTITY = { name: "mcp-xs-gateway", version: readPackageJson<{ version: string }>("package.json").version };
const OFFERS = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};
const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const TASK_PARAMS = { params: z.looseObject({ taskId: z.string() }) };
const INSTRUCTIONS = "Each tool and prompt is named <device>_<name>. Devices come and go, and the lists follow them.";

/** The device was not reached, or did not answer. */
class Unanswered extends ProtocolError {}

function callOptions({ headers }: Entry, params: Fields, signal: AbortSignal): RequestOptions {
  // A call with a key goes on for its retry when a connection is lost, which the SDK reports with an error of its own.
  const hasKey = Boolean((params._meta as Fields)[IDEMPOTENCY_KEY]);
  const isCancelled = (): boolean => signal.aborted && !(signal.reason instanceof SdkError);
  return { headers: headersFor(headers, params.arguments), isCancelled: hasKey ? isCancelled : undefined };
}

export class GatewayServer extends Server {
  private logLevel = "info";
  private readonly subscriptions = new Map<string, () => void>();

  constructor(
    private readonly fleet: Fleet,
    private readonly isModern: boolean,
  ) {
    const capabilities = { ...OFFERS, extensions: { ...(isModern && TASKS.extensions), [IDEMPOTENCY]: {} } };
    super(IDENTITY, { capabilities, instructions: INSTRUCTIONS, inputRequired: { maxRounds: 32 } });
    for (const list of LIST_NAMES) this.handle(LISTS[list].method, () => ({ [list]: fleet.list(list) }));
    this.handle("tools/call", (params, context) => this.callTool(params, context));
    this.handle("prompts/get", (params, context) => {
      const [label, { fields }] = this.find("prompts", params.name as string);
      return this.forward(label, { ...params, name: fields.name }, context);
    });
    this.handle("resources/read", (params, context) => {
      const [label, uri] = splitUri(params.uri as string);
      return this.forward(label, { ...params, uri }, context);
    });
    this.handle("completion/complete", (params, context) => this.complete(params, context));
    if (isModern) this.serveTasks();
    else this.serveSession();
  }

  /** Tells the client of changes until it leaves. For a connection that lasts. */
  followChanges(): this {
    const unsubscribe = this.fleet.bus.subscribe((event) => {
      const capability = CAPABILITIES.find((name) => event.kind === `${name}_list_changed`);
      if (capability) this.notification({ method: `notifications/${capability}/list_changed` }).catch(() => {});
      // In 2026-07-28 the SDK applies the filter of each listen.
      else if (event.kind === "resource_updated" && (this.isModern || this.subscriptions.has(event.uri))) {
        this.sendResourceUpdated({ uri: event.uri }).catch(() => {});
      }
    });
    this.onclose = () => {
      unsubscribe();
      for (const uri of this.subscriptions.keys()) this.unsubscribe(uri);
    };
    return this;
  }

  /** The SDK checks the params before `run` sees them. */
  private handle(method: string, run: (params: Fields, context: ServerContext) => Fields | Promise<Fields>): void {
    this.setRequestHandler(method as "ping", async ({ params }, context) => {
      await this.fleet.ready;
      return run(params ?? {}, context);
    });
  }

  private serveTasks(): void {
    for (const method of ["tasks/get", "tasks/update", "tasks/cancel"]) {
      this.setRequestHandler(method, TASK_PARAMS, async (params, context) => {
        await this.fleet.ready;
        const [label, taskId] = splitName(params.taskId);
        return this.forward(label, { ...params, taskId }, context);
      });
    }
  }

  private serveSession(): void {
    this.handle("logging/setLevel", ({ level }) => ((this.logLevel = level as string), {}));
    this.handle("resources/unsubscribe", ({ uri }) => (this.unsubscribe(uri as string), {}));
    this.handle("resources/subscribe", ({ uri }) => this.subscribe(uri as string).then(() => ({})));
  }

  private async subscribe(uri: string): Promise<void> {
    if (this.subscriptions.has(uri)) return;
    if (!this.fleet.knows(splitUri(uri)[0])) throw new ProtocolError(InvalidParams, "No device has that resource");
    if (this.subscriptions.size >= LIMITS.subscriptions) {
      throw new ProtocolError(InvalidParams, `A client may have ${LIMITS.subscriptions} subscriptions`);
    }
    const { done, release } = this.fleet.watch([uri]);
    this.subscriptions.set(uri, release);
    await done.catch((error) => {
      this.unsubscribe(uri);
      throw error;
    });
  }

  private unsubscribe(uri: string): void {
    this.subscriptions.get(uri)?.();
    this.subscriptions.delete(uri);
  }

  private find(list: "tools" | "prompts", name: string): [label: string, entry: Entry] {
    const [label] = splitName(name);
    const entry = this.fleet.entry(label, list, name);
    if (entry) return [label, entry];
    if (this.fleet.knows(label) && !this.fleet.device(label)) throw this.absence(label);
    throw new ProtocolError(InvalidParams, `Unknown ${list.slice(0, -1)}: ${name}`);
  }

  private absence(label: string): Error {
    if (!this.fleet.knows(label)) return new ProtocolError(InvalidParams, "No device has that resource or task");
    return new Unanswered(InternalError, `The device ${label} is offline. Nothing was sent to it.`);
  }

  /** A device's absence is a tool error, which the model gets to read. */
  private async callTool(params: Fields, context: ServerContext): Promise<Fields> {
    try {
      const [label, tool] = this.find("tools", params.name as string);
      const { fields } = tool;
      const call = { name: fields.name, arguments: params.arguments, _meta: params._meta };
      const result = await this.forward(label, call, context, tool);
      if (this.isModern || !Array.isArray(result.content)) return result;
      return this.projectCallToolResult(result as never, fields.outputSchema as Fields | undefined);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      return { content: [{ type: "text", text: error.message }], isError: true };
    }
  }

  private complete(params: Fields, context: ServerContext): Promise<Fields> {
    const ref = params.ref as Record<string, string>;
    if (ref.type === "ref/prompt") {
      const [label, { fields }] = this.find("prompts", ref.name);
      return this.forward(label, { ...params, ref: { type: ref.type, name: fields.name } }, context);
    }
    const [label, uri] = splitUri(ref.uri);
    return this.forward(label, { ...params, ref: { type: ref.type, uri } }, context);
  }

  /** What an older client said once, as each request to a device must say it. Such a client cannot take a task. */
  private sessionEnvelope(): Fields {
    const { elicitation, sampling, roots } = this.getClientCapabilities() ?? {};
    return {
      [CLIENT_CAPABILITIES_META_KEY]: { elicitation, sampling, roots },
      [CLIENT_INFO_META_KEY]: this.getClientVersion(),
      [LOG_LEVEL_META_KEY]: this.logLevel,
    };
  }

  /** A device's question comes back as `input_required`, which the SDK puts to an older client as a request. */
  private async forward(label: string, params: Fields, { mcpReq }: ServerContext, tool?: Entry): Promise<Fields> {
    const device = this.fleet.device(label);
    if (!device?.link) throw this.absence(label);
    const { method, signal, inputResponses } = mcpReq;
    const progressToken = mcpReq._meta?.progressToken;
    const _meta = { ...mcpReq._meta, ...(this.isModern ? mcpReq.envelope : this.sessionEnvelope()) };
    const onNotification = (notified: string, said: Fields): void => {
      const tell = (fields: Fields): void =>
        void mcpReq.notify({ method: notified, params: { ...said, ...fields } }).catch(() => {});
      if (notified === "notifications/progress" && progressToken !== undefined) tell({ progressToken });
      if (notified !== "notifications/message") return;
      tell({ logger: typeof said.logger === "string" ? `${label}/${said.logger}` : label });
    };
    try {
      const sent = { ...params, inputResponses, requestState: mcpReq.requestState(), _meta };
      const options = { signal, onNotification };
      const answer = tool
        ? device.callTool(tool, sent, { ...options, ...callOptions(tool, sent, signal) })
        : device.link.request(method, sent, options);
      return publicResult(label, await answer, this.isModern);
    } catch (error) {
      if (error instanceof ProtocolError) mapUri(label, error.data);
      if (!(error instanceof LinkError)) throw error;
      const outcome =
        error instanceof NotSent
          ? "The call has not run."
          : "The request may or may not have run, and was not sent again.";
      throw new Unanswered(InternalError, `The device ${label} did not answer: ${error.message}. ${outcome}`);
    }
  }
}

/** The resources that a `subscriptions/listen` names. The SDK serves that method, and does not report them. */
export function listenedUris(message: unknown): string[] {
  const { method, params } = (message ?? {}) as { method?: unknown; params?: { notifications?: Fields } };
  const uris = method === "subscriptions/listen" && params?.notifications?.resourceSubscriptions;
  return Array.isArray(uris) ? uris.filter((uri) => typeof uri === "string").slice(0, LIMITS.subscriptions) : [];
}
