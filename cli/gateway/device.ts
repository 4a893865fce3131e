// One device: connects, keeps its lists current, and connects again when it is lost.
import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { SERVER_INFO_KEY } from "../../src/versions";
import { IDEMPOTENCY, IDEMPOTENCY_KEY } from "../../src/features/access/wire";
import { Backoff } from "../../src/backoff";
import { Capabilities, ToolChanged } from "../client/capabilities";
import {
  CAPABILITIES,
  type Capability,
  entriesOf,
  type Entry,
  fetchList,
  LIST_NAMES,
  type ListName,
  LISTS,
} from "./catalog";
import {
  type DeviceTransport,
  type Fields,
  isFields,
  Link,
  NotSent,
  reasonOf,
  type RequestOptions,
  type Timing,
} from "./link";
import { Listening } from "./listening";

const UNAUTHORIZED = 1401;
const RELIST_PAUSE_MS = 100;

/** How a device is reached. */
export interface Route {
  /** Tells it from every other device, also in the log. It holds no secret. */
  address: string;
  /** The label that the user gave it. */
  label?: string;
  /** The name that it was found under. Without one it is asked for its name. */
  name?: string;
  token?: string;
  /** The transport does not send the token itself, so it goes in `_meta`. */
  isTokenInMeta?: boolean;
  /** Says how to give it a token. */
  tokenAdvice: string;
  transport(): Promise<DeviceTransport>;
}

export interface Owner {
  readonly timing: Timing;
  log(line: string): void;
  watchedUris(device: Device): string[];
  onOnline(device: Device): void;
  onOffline(device: Device): void;
  onListChanged(device: Device, capability: Capability): void;
  onResourceUpdated(device: Device, uri: string): void;
}

export class Device {
  name = "";
  label?: string;
  /** Set while it is online. */
  link?: Link;
  listening?: Listening;
  readonly lists = new Map<ListName, Entry[]>();
  /** Settles when the first attempt to connect is over, either way. */
  readonly tried: Promise<void>;
  private readonly stopped = new AbortController();
  private lastComplaint?: string;
  // Each connection sets these anew.
  private capabilities!: Capabilities;
  private honoursKeys = false;
  private relist!: (changed: readonly Capability[]) => Promise<void>;

  constructor(
    readonly route: Route,
    private readonly owner: Owner,
  ) {
    this.tried = new Promise((resolve) => void this.run(resolve));
  }

  stop(reason: string): void {
    this.stopped.abort(reason);
  }

  /** Calls a tool while the device is online, with a capability for the listing that clients are shown. */
  async callTool({ fields, digest }: Entry, params: Fields, options: RequestOptions): Promise<Fields> {
    const { link, capabilities, relist } = this;
    if (!this.honoursKeys && (params._meta as Fields)[IDEMPOTENCY_KEY] !== undefined) {
      const reason = "The device would ignore the idempotency key, so the call was not sent. Its app needs governor().";
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, reason);
    }
    try {
      return await capabilities.call(fields.name as string, digest, (meta) =>
        link!.request("tools/call", { ...params, _meta: { ...(params._meta as Fields), ...meta } }, options),
      );
    } catch (error) {
      if (!(error instanceof ToolChanged)) throw error;
      // First, so that a client which lists again finds the new tool.
      await relist(["tools"]);
      throw new ProtocolError(error.code, error.message);
    }
  }

  private async run(onTried: () => void): Promise<void> {
    const { signal } = this.stopped;
    const backoff = new Backoff(250, 10_000);
    while (!signal.aborted) {
      let link: Link | undefined;
      const close = (): void => link?.close(signal.reason);
      signal.addEventListener("abort", close);
      try {
        const { isTokenInMeta, token } = this.route;
        link = new Link(await this.route.transport(), this.owner.timing, isTokenInMeta ? token : undefined);
        signal.throwIfAborted();
        await this.connect(link);
        signal.throwIfAborted();
        this.link = link;
        this.lastComplaint = undefined;
        this.owner.onOnline(this);
        onTried();
        backoff.reset();
        this.complain(`is offline: ${await link.ended}`);
      } catch (error) {
        const isRefused = error instanceof ProtocolError && error.code === UNAUTHORIZED;
        const refusal = `it ${this.route.token ? "refuses the" : "asks for a"} token. ${this.route.tokenAdvice}`;
        if (!signal.aborted) this.complain(`is not served: ${isRefused ? refusal : reasonOf(error)}`);
      }
      signal.removeEventListener("abort", close);
      link?.close("the connection was given up");
      this.link = this.listening = undefined;
      this.owner.onOffline(this);
      onTried();
      await sleep(backoff.next(), undefined, { signal }).catch(() => {});
    }
  }

  private async connect(link: Link): Promise<void> {
    await link.start();
    const { capabilities, _meta } = await link.request("server/discover");
    if (!isFields(capabilities)) throw new Error("its reply to server/discover has no capabilities");
    const ownName = ((_meta as Fields | undefined)?.[SERVER_INFO_KEY] as Fields | undefined)?.name;
    this.name = this.route.name ?? (typeof ownName === "string" ? ownName : "device");
    const offered = CAPABILITIES.filter((capability) => isFields(capabilities[capability]));
    this.capabilities = new Capabilities(capabilities.extensions as Fields, (meta) => this.listForCall(link, meta));
    this.honoursKeys = (capabilities.extensions as Fields | undefined)?.[IDEMPOTENCY] !== undefined;
    const relist = this.lister(link, offered);
    this.relist = (changed) => relist(changed).catch((error) => link.close(reasonOf(error)));
    const details = offered.map((capability) => capabilities[capability] as Fields);
    this.lists.clear();
    if (details.some(({ listChanged, subscribe }) => listChanged || subscribe)) {
      // Before the lists, so that no change falls between the two.
      this.listening = this.listen(link, this.relist);
      await this.listening.renew().catch(() => {});
    }
    await relist(offered);
  }

  private listForCall(link: Link, meta: Fields): Promise<Fields[]> {
    return fetchList(link, "tools", () => {}, meta).catch((error) => {
      throw error instanceof ProtocolError ? error : new NotSent(reasonOf(error));
    });
  }

  /** Fetches lists one at a time, and once for however many changes came meanwhile. */
  private lister(link: Link, offered: Capability[]): (changed: readonly Capability[]) => Promise<void> {
    const stale = new Set<Capability>();
    let turn = Promise.resolve();
    const fetchStale = async (): Promise<void> => {
      if (this.link) await sleep(RELIST_PAUSE_MS);
      const due = [...stale];
      stale.clear();
      for (const list of LIST_NAMES.filter((name) => due.includes(LISTS[name].capability))) {
        const listed = await fetchList(link, list, (text) => this.complain(`has ${text}`));
        const entries = entriesOf(list, listed, this.capabilities);
        const isSame = JSON.stringify(entries) === JSON.stringify(this.lists.get(list));
        this.lists.set(list, entries);
        if (!isSame && this.link) this.owner.onListChanged(this, LISTS[list].capability);
      }
    };
    return (changed) => {
      const wasDue = stale.size > 0;
      for (const capability of changed) if (offered.includes(capability)) stale.add(capability);
      return !wasDue && stale.size > 0 ? (turn = turn.then(fetchStale)) : turn;
    };
  }

  private listen(link: Link, relist: (changed: readonly Capability[]) => void): Listening {
    const uris = (): string[] => this.owner.watchedUris(this);
    const onNotification = (method: string, { uri }: Fields): void => {
      const isUpdate = method === "notifications/resources/updated" && typeof uri === "string";
      if (isUpdate) this.owner.onResourceUpdated(this, uri);
      else relist(CAPABILITIES.filter((capability) => method === `notifications/${capability}/list_changed`));
    };
    const onResume = (): void => {
      relist(CAPABILITIES);
      for (const uri of uris()) this.owner.onResourceUpdated(this, uri);
    };
    return new Listening(link, { uris, onNotification, onResume }, this.owner.timing.silenceMs);
  }

  /** Once, although each attempt may fail in the same way. A device could quote its token in an error. */
  private complain(text: string): void {
    const { address, token } = this.route;
    if (text !== this.lastComplaint) this.owner.log(`${address} ${token ? text.replaceAll(token, "…") : text}`);
    this.lastComplaint = text;
  }
}
