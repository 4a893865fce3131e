import type { Channel } from "../../channel";
import { encodeText } from "../../engine";
import type { RawJson } from "../../json/writer";
import type { Fields } from "../../message";
import { EVENT } from "../../transport";

export const SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId";
export const RESOURCE_UPDATED = "notifications/resources/updated";

/** What a listener may ask for: a notification, and what it is about if it has a subject. */
export function topicOf(method: string, subject = ""): string {
  return `${method} ${subject}`;
}

export function listChanged(capability: string): string {
  return `notifications/${capability}/list_changed`;
}

export const TOPIC_BYTES = 64;

export function topicBytes(topic: string): number {
  return TOPIC_BYTES + encodeText(topic).byteLength;
}

/** A stream of notifications. It keeps which are due, not how often, so a slow client costs no more than a fast one. */
export class Listener {
  declare readonly channel: Channel;
  declare readonly caller: string | undefined;
  declare readonly wants: (topic: string) => boolean;
  /** Ends the stream from the server's side. */
  declare readonly end: () => void;
  declare private readonly id: RawJson | undefined;
  /** What makes each notification's params, by topic. They are made when sent, so they are the newest. */
  declare private due: Map<string, (() => Fields | undefined) | undefined> | undefined;
  /** The size of the topics in it that have a subject. */
  declare private dueBytes: number;

  constructor(channel: Channel, id: RawJson | undefined, wants: Listener["wants"], end: () => void) {
    this.channel = channel;
    this.caller = channel.caller;
    this.id = id;
    this.wants = wants;
    this.end = end;
    this.dueBytes = 0;
  }

  /** Returns whether the notification is now due. */
  offer(topic: string, params: (() => Fields | undefined) | undefined): boolean {
    if (!this.wants(topic)) return false;
    if (!this.due?.has(topic) && !topic.endsWith(" ")) {
      // What was asked for by name always fits. This bounds a client that is told of every resource.
      const bytes = this.dueBytes + topicBytes(topic);
      if (bytes > this.channel.server.limits.maxSubscriptionBytes) return false;
      this.dueBytes = bytes;
    }
    (this.due ??= new Map()).set(topic, params);
    return true;
  }

  /** Sends what is due, as far as the client keeps up. Returns whether that was all. */
  flush(): boolean {
    for (const [topic, params] of this.due ?? []) {
      if (this.channel.root.blocked) return false;
      this.due!.delete(topic);
      if (!topic.endsWith(" ")) this.dueBytes -= topicBytes(topic);
      const fields = params?.();
      if (params === undefined || fields !== undefined) this.send(topic.slice(0, topic.indexOf(" ")), fields);
    }
    this.due = undefined;
    return true;
  }

  send(method: string, params: Fields | undefined): void {
    const tagged = this.id ? { _meta: { [SUBSCRIPTION_KEY]: this.id }, ...params } : params;
    // Not `notify`, which may drop a message for a peer that is behind.
    this.channel.postValue({ jsonrpc: "2.0", method, params: tagged }, EVENT);
  }
}
