// A stream of change notifications that opens itself again, in any revision.
import Time from "time";
import Timer from "timer";
import { Backoff } from "../backoff";
import { METHOD_NOT_FOUND } from "../errors";
import { elapsed } from "../transport";
import { APP_CALL_BYTES } from "./budget";
import type { Call } from "./call";
import { cancelled, unreachable, type ClientError } from "./errors";
import { openFeed, releaseFeed } from "./feed";
import { ready } from "./handshake";
import { resultOf } from "./reply";
import { noteIfForgotten } from "./request";
import type { Legacy, Session } from "./session";
import type { Filter, Notification, SubscribeOptions } from "./types";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

export class Subscription {
  /** The part of the filter that the server has agreed to. An older server does not say, so it is all of it. */
  declare accepted: Filter;
  /** The present attempt. */
  declare call: Call | undefined;
  declare private readonly session: Session;
  declare private readonly options: SubscribeOptions;
  declare private readonly backoff: Backoff;
  /** Settles the app's promise, until the stream has first opened. */
  declare private first: ((error?: Error) => void) | undefined;
  declare private legacy: Legacy | undefined;
  declare private openedAt: number | undefined;
  declare private timer: Timer | undefined;

  constructor(session: Session, options: SubscribeOptions, first: (error?: Error) => void) {
    this.session = session;
    this.options = options;
    this.first = first;
    this.backoff = new Backoff(FIRST_RETRY_MS, LONGEST_RETRY_MS);
    (session.subscriptions ??= []).push(this);
    this.attempt();
  }

  private get closed(): boolean {
    return !this.session.subscriptions!.includes(this);
  }

  close(): void {
    if (this.closed) return;
    const { session, legacy } = this;
    const others = (session.subscriptions = session.subscriptions!.filter((other) => other !== this));
    Timer.clear(this.timer);
    this.call?.stop(cancelled());
    if (legacy === undefined || legacy !== session.legacy) return;
    releaseFeed(session);
    const uris = this.options.resourceSubscriptions ?? [];
    const unwanted = uris.filter((uri) => !others.some(({ options }) => options.resourceSubscriptions?.includes(uri)));
    session.tell(() =>
      session.enqueue(async (call) => {
        for (const uri of unwanted) await session.ask(call, "resources/unsubscribe", { uri });
      }),
    );
  }

  onAccepted(accepted: Filter): void {
    const { first, session, call } = this;
    if (this.openedAt !== undefined || call === undefined || call.error) return;
    // Only what was asked for is kept, since this stays in memory.
    this.accepted = within(this.filter(), accepted);
    this.openedAt = Time.ticks;
    this.first = undefined;
    call.allow(Infinity);
    // What changed before now was not told.
    session.cache?.clear();
    if (first) first();
    else session.tell(() => this.options.onResumed?.());
  }

  onFeedEnded(legacy: Legacy, error: Error): void {
    if (legacy === this.legacy) this.call?.stop(error);
  }

  /** `stream` is the call that the notification says it belongs to. */
  offer(notification: Notification, stream: Call | undefined): void {
    if (this.openedAt === undefined || this.closed) return;
    if (!(this.legacy ? this.wants(notification) : stream === this.call)) return;
    return this.session.tell(() => this.options.onNotification?.(notification));
  }

  private filter(): Filter {
    return within(this.options, this.options);
  }

  private wants({ method, params }: Notification): boolean | undefined {
    const { options } = this;
    if (method === "notifications/tools/list_changed") return options.toolsListChanged;
    if (method === "notifications/prompts/list_changed") return options.promptsListChanged;
    if (method === "notifications/resources/list_changed") return options.resourcesListChanged;
    const isWithin = (uri: string): boolean => params.uri === uri || !!params.uri?.startsWith(`${uri}/`);
    return method === "notifications/resources/updated" && options.resourceSubscriptions?.some(isWithin);
  }

  private attempt(): void {
    this.timer = undefined;
    const call = (this.call = this.session.begin(this.session.limits.callMs));
    call.count((call.keptBytes = APP_CALL_BYTES));
    this.listen(call).then(
      () => this.onEnded(call, unreachable("the server ended the subscription")),
      (error) => this.onEnded(call, error),
    );
  }

  private async listen(call: Call): Promise<void> {
    const { session } = this;
    // In a job of its own, since the app may have little of the stack left.
    await undefined;
    await ready(session, call);
    const { era, version } = session;
    const legacy = (this.legacy = session.legacy);
    try {
      if (legacy === undefined) {
        return void resultOf(await session.ask(call, "subscriptions/listen", { notifications: this.filter() }), call);
      }
      await call.until(() => openFeed(session, legacy));
      for (const uri of this.options.resourceSubscriptions ?? []) {
        resultOf(await session.ask(call, "resources/subscribe", { uri }), call);
      }
      call.relax();
      this.onAccepted(this.options);
      await call.wait(() => {});
    } catch (thrown) {
      noteIfForgotten(session, era, version, thrown as ClientError);
      throw thrown;
    }
  }

  private onEnded(call: Call, error: ClientError): void {
    const { first, openedAt, session, closed } = this;
    call.end();
    this.call = this.openedAt = this.first = undefined;
    const refused = error.code === METHOD_NOT_FOUND || [401, 403, 405].includes(error.status!);
    if (first || refused) this.close();
    if (first) return first(error);
    if (closed) return;
    if (openedAt !== undefined && elapsed(openedAt, Time.ticks) > LONGEST_RETRY_MS) this.backoff.reset();
    if (!refused) this.timer = Timer.set(() => this.attempt(), this.backoff.next());
    if (openedAt !== undefined || refused) session.tell(() => this.options.onInterrupted?.(error, !refused));
  }
}

/** What two filters have in common. */
function within(asked: Filter, accepted: Filter): Filter {
  return {
    toolsListChanged: (asked.toolsListChanged && accepted.toolsListChanged) || undefined,
    promptsListChanged: (asked.promptsListChanged && accepted.promptsListChanged) || undefined,
    resourcesListChanged: (asked.resourcesListChanged && accepted.resourcesListChanged) || undefined,
    resourceSubscriptions: asked.resourceSubscriptions?.filter((uri) => accepted.resourceSubscriptions?.includes(uri)),
  };
}
