import type { OpenJson } from "../json/read";
import { handled } from "../request";
import { MODERN, SERVER_INFO_KEY } from "../versions";
import { APP_CALL_BYTES, ownServer } from "./budget";
import { soon, type Call } from "./call";
import { callTool } from "./call-tool";
import { deferred } from "./deferred";
import { badReply, busy, cancelled, outOfRoom } from "./errors";
import { ready } from "./handshake";
import { mapIn, textIn } from "./json";
import { list, listKind, TOOLS, type ListKind } from "./lists";
import { listIn, plain } from "./plain";
import type { RemoteTool } from "./remote-tool";
import { resultOf } from "./reply";
import { request, type Asking } from "./request";
import { Session, type Params } from "./session";
import { Subscription } from "./subscription";
import type * as T from "./types";

/** What `subscribe` gives. */
export type OpenSubscription = Readonly<Pick<Subscription, "accepted" | "close">>;

export type Reference = { type: "ref/prompt"; name: string } | { type: "ref/resource"; uri: string };

/** A client of one server, made by `createClient`. No method throws: a failure rejects its promise. */
export class Client {
  declare private readonly session: Session;

  constructor(options: T.ClientOptions) {
    this.session = new Session(options);
  }

  /** Who the server is and what it offers. No other call needs this first. */
  discover(options?: T.CallOptions): T.Pending<T.ServerDescription> {
    return this.run(options, describeServer);
  }

  listTools(options?: T.ListOptions<T.ListedTool>): T.Pending<T.ListedTool[]> {
    return this.list(TOOLS, options);
  }

  listResources(options?: T.ListOptions<T.ListedResource>): T.Pending<T.ListedResource[]> {
    return this.list(listKind("resources/list", "resources", "uri"), options);
  }

  listResourceTemplates(options?: T.ListOptions<T.ListedTemplate>): T.Pending<T.ListedTemplate[]> {
    return this.list(listKind("resources/templates/list", "resourceTemplates", "uriTemplate"), options);
  }

  listPrompts(options?: T.ListOptions<T.ListedPrompt>): T.Pending<T.ListedPrompt[]> {
    return this.list(listKind("prompts/list", "prompts", "name"), options);
  }

  /**
   * Calls a tool, answers its questions, and follows it if it becomes a task. A tool that fails gives `isError`.
   *
   * @example const { content, isError } = await client.callTool("set_lamp", { on: true });
   */
  callTool(name: string, args?: object, options?: T.CallOptions): T.Pending<T.CallResult>;
  callTool<Args, Structured>(
    tool: RemoteTool<Args, Structured>,
    args: NoInfer<Args>,
    options?: T.CallOptions,
  ): T.Pending<T.CallResult<Structured>>;
  callTool(tool: string | RemoteTool, args: object = {}, options?: T.CallOptions): T.Pending<T.CallResult<unknown>> {
    return this.run(options, (call) => callTool(call, tool, args));
  }

  readResource(uri: string, options?: T.CallOptions): T.Pending<T.ReadResult> {
    return this.fetch({ method: "resources/read", params: { uri }, subject: uri }, "contents", "uri", options);
  }

  getPrompt(name: string, args?: Record<string, string>, options?: T.CallOptions): T.Pending<T.PromptResult> {
    return this.fetch({ method: "prompts/get", params: { name, arguments: args } }, "messages", "role", options);
  }

  /**
   * Values for an argument of a prompt, or for a variable of a URI template. `arguments` are those already chosen.
   *
   * @example await client.complete({ type: "ref/prompt", name: "check" }, { name: "zone", value: "no" });
   */
  complete(
    ref: Reference,
    argument: { name: string; value: string },
    options?: T.CallOptions & { readonly arguments?: Record<string, string> },
  ): T.Pending<T.Completion> {
    const params = { ref, argument, context: options?.arguments && { arguments: options.arguments } };
    return this.run(options, async (call) => {
      const result = await request(call, { method: "completion/complete", params });
      const completion = plain<T.Completion>(mapIn(result, "completion") ?? new Map());
      if (completion.values === undefined) throw badReply('"values" must be a list of strings');
      return completion;
    });
  }

  /** Any other method. The result's objects are Maps. */
  request(method: string, params: Params = {}, options?: T.CallOptions): T.Pending<Map<string, OpenJson>> {
    return this.run(options, (call) => request(call, { method, params }));
  }

  /**
   * Listens for changes until it is closed, and resolves once the server has agreed.
   *
   * @example await client.subscribe({ resourceSubscriptions: ["hardware://door"], onNotification });
   */
  subscribe(options: T.SubscribeOptions): T.Pending<OpenSubscription> {
    const { session } = this;
    let made: Subscription | undefined;
    const { promise, resolve, reject } = deferred<OpenSubscription>();
    try {
      this.admit();
      made = new Subscription(session, options, (error) => (error ? reject(error) : resolve(made!)));
    } catch (thrown) {
      reject(thrown);
    }
    return Object.assign(handled(promise), { cancel: () => made?.close() });
  }

  /** Cancels what is under way, ends an older server's session and frees the connection. It may be called again. */
  close(): Promise<void> {
    return (this.session.closing ??= handled(this.session.close()));
  }

  private list<Item>(kind: ListKind<Item>, options: T.ListOptions<Item> | undefined): T.Pending<Item[]> {
    return this.run(options, (call) => list(call, kind, options?.each));
  }

  private fetch<Result>(asking: Asking, member: string, key: string, options?: T.CallOptions): T.Pending<Result> {
    return this.run(options, async (call) => {
      const result = await request(call, asking);
      listIn(result, member, key);
      return plain<Result>(result);
    });
  }

  /** Throws unless there is room for another call. A subscription is one. */
  private admit(): void {
    const { calls, closing, limits, subscriptions } = this.session;
    if (closing) throw cancelled("The client is closed");
    const count = calls.filter(({ options }) => options).length + (subscriptions?.length ?? 0);
    if (count >= limits.maxCalls) throw busy(`${count} calls are in progress (maxCalls)`);
    const needed = APP_CALL_BYTES + limits.readBytes * 2;
    ownServer()?.makeRoom(needed);
    if (this.session.holdableBytes < needed) throw outOfRoom();
  }

  private run<Result>(options: T.CallOptions = {}, work: (call: Call) => Promise<Result>): T.Pending<Result> {
    const { timeoutMs = this.session.limits.callMs } = options;
    try {
      if (!(timeoutMs > 0)) throw new RangeError("timeoutMs must be over 0");
      this.admit();
    } catch (thrown) {
      return Object.assign(handled(Promise.reject(thrown)), { cancel() {} });
    }
    const call = this.session.begin(timeoutMs);
    call.options = options;
    call.count((call.keptBytes = APP_CALL_BYTES));
    return pending(call, work);
  }
}

/** Each promise that waits on another costs XS about 700 bytes, so there is just the one. */
function pending<Result>(call: Call, work: (call: Call) => Promise<Result>): T.Pending<Result> {
  const { promise, resolve, reject } = deferred<Result>();
  // In a job of its own, since the app may have little of the stack left.
  soon(() =>
    work(call).then(
      (result) => (call.end(), resolve(result)),
      (error) => (call.end(), handled(promise), reject(error)),
    ),
  );
  return Object.assign(promise, { cancel: () => soon(() => call.stop(cancelled())) });
}

async function describeServer(call: Call): Promise<T.ServerDescription> {
  const session = call.budget;
  await ready(session, call);
  const { legacy, version = MODERN } = session;
  const result = legacy
    ? resultOf(legacy.reply, call)
    : await request(call, { method: "server/discover", params: {}, subject: "" });
  const info = mapIn(result.get("_meta"), SERVER_INFO_KEY) ?? mapIn(result, "serverInfo");
  return {
    protocolVersion: version,
    capabilities: mapIn(result, "capabilities") ?? new Map(),
    serverInfo: info && plain(info),
    instructions: textIn(result, "instructions"),
  };
}

/**
 * A client of one MCP server. It connects at its first call, and again whenever it has to. It holds state, so make it
 * once the device runs, and not while a module loads.
 *
 * @example
 * const lamp = createClient({ name: "button", version: "1.0.0", transport: http({ url, token }) });
 * await lamp.callTool("set_lamp", { on: true });
 */
export function createClient(options: T.ClientOptions): Client {
  return new Client(options);
}
