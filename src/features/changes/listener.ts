import type { Channel } from "../../channel";
import type { RawJson } from "../../json/writer";
import type { Fields } from "../../message";

export const SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId";
export const RESOURCE_UPDATED = "notifications/resources/updated";

/** What a listener may ask for: a notification, and what it is about if it has a subject. */
export function topicOf(method: string, subject = ""): string {
  return `${method} ${subject}`;
}

export function listChanged(capability: string): string {
  return `notifications/${capability}/list_changed`;
}

/** More than a client can have asked for by name. */
const MAX_DUE = 96;

/** A stream of notifications. It keeps which are due, not how often, so a slow client costs no more than a fast one. */
export class Listener {
  declare readonly channel: Channel;
  declare readonly wants: (topic: string) => boolean;
  /** Ends the stream from the server's side. */
  declare readonly end: () => void;
  declare private readonly id: RawJson | undefined;
  /** What makes each notification's params, by topic. They are made when sent, so they are the newest. */
  declare private due: Map<string, (() => Fields | undefined) | undefined> | undefined;

  constructor(channel: Channel, id: RawJson | undefined, wants: Listener["wants"], end: () => void) {
    this.channel = channel;
    this.id = id;
    this.wants = wants;
    this.end = end;
  }

  /** Returns whether the notification is now due. */
  offer(topic: string, params: (() => Fields | undefined) | undefined): boolean {
    if (!this.wants(topic) || (this.due?.size ?? 0) >= MAX_DUE) return false;
    (this.due ??= new Map()).set(topic, params);
    return true;
  }

  /** Sends what is due, as far as the client keeps up. Returns whether that was all. */
  flush(): boolean {
    for (const [topic, params] of this.due ?? []) {
      if (this.channel.root.blocked) return false;
      this.due!.delete(topic);
      const fields = params?.();
      if (params === undefined || fields !== undefined) this.send(topic.slice(0, topic.indexOf(" ")), fields);
    }
    this.due = undefined;
    return true;
  }

  send(method: string, params: Fields | undefined): void {
    const tagged = this.id ? { _meta: { [SUBSCRIPTION_KEY]: this.id }, ...params } : params;
    this.channel.notify(method, tagged);
  }
}
