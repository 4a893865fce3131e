// The one `subscriptions/listen` that the gateway keeps open to a device, on behalf of all its clients.
import { ProtocolError } from "@modelcontextprotocol/server";
import { Backoff } from "../../src/backoff";
import { type Fields, type Link, LinkError, LISTEN } from "./link";

const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
const BUSY = 1503;

export interface Listener {
  /** The resources to hear of. */
  uris(): string[];
  onNotification(method: string, params: Fields): void;
  /** Listening goes on after a gap, in which anything may have changed. */
  onResume(): void;
}

export class Listening {
  private stream?: AbortController;
  private turn = Promise.resolve();
  private retry?: NodeJS.Timeout;
  private readonly backoff = new Backoff(200, 30_000);
  private hasGap = false;
  private isOver = false;

  constructor(
    private readonly link: Link,
    private readonly listener: Listener,
    private readonly patienceMs: number,
  ) {
    void link.ended.then(() => {
      this.isOver = true;
      clearTimeout(this.retry);
    });
  }

  /** Listens for what is wanted now. If the device refuses, it rejects, and tries again later. */
  renew(): Promise<void> {
    const renewed = this.turn.then(() => this.replace());
    this.turn = renewed.catch(() => this.renewLater());
    return renewed;
  }

  private renewLater(): void {
    this.hasGap ||= this.stream === undefined;
    clearTimeout(this.retry);
    if (!this.isOver) this.retry = setTimeout(() => this.renew().catch(() => {}), this.backoff.next());
  }

  /** The old stream ends only when the new one stands, unless the device has no room for both. */
  private async replace(): Promise<void> {
    clearTimeout(this.retry);
    const stream = await this.open().catch((error) => {
      if (!(error instanceof ProtocolError && error.code === BUSY && this.stream)) throw error;
      this.stream.abort();
      this.stream = undefined;
      this.hasGap = true;
      return this.open();
    });
    this.stream?.abort();
    this.stream = stream;
    if (this.hasGap) this.listener.onResume();
    this.hasGap = false;
  }

  private open(): Promise<AbortController> {
    const stream = new AbortController();
    const notifications = {
      toolsListChanged: true,
      promptsListChanged: true,
      resourcesListChanged: true,
      resourceSubscriptions: this.listener.uris(),
    };
    const openedAt = performance.now();
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => stream.abort(), this.patienceMs);
      const onNotification = (method: string, params: Fields): void => {
        if (method !== ACKNOWLEDGED) return this.listener.onNotification(method, params);
        clearTimeout(timer);
        resolve(stream);
      };
      const onEnd = (outcome: unknown): void => {
        clearTimeout(timer);
        reject(outcome instanceof ProtocolError ? outcome : new LinkError("it did not take the subscription"));
        // After `replace`, which may not yet have seen an acknowledgement that came together with the end.
        this.turn = this.turn.then(() => {
          if (this.stream !== stream) return;
          this.stream = undefined;
          if (performance.now() - openedAt > this.patienceMs) this.backoff.reset();
          this.renewLater();
        });
      };
      this.link.request(LISTEN, { notifications }, { signal: stream.signal, onNotification }).then(onEnd, onEnd);
    });
  }
}
