// The devices together: who is online under which label, what they list, and what clients watch.
import { InMemoryServerEventBus } from "@modelcontextprotocol/server";
import { CAPABILITIES, type Capability, type Entry, LIST_NAMES, type ListName, LISTS, publicEntry } from "./catalog";
import { Device, type Owner, type Route } from "./device";
import { LIMITS } from "./limits";
import type { Fields, Timing } from "./link";
import { Labels, publicUri, splitUri } from "./names";

const ANNOUNCE_MS = 50;

type Listing = Map<string, { entry: Entry; shown: Fields }>;

export class Fleet implements Owner {
  readonly bus = new InMemoryServerEventBus();
  /** Settles when the devices that were present at the start have their labels. */
  readonly ready: Promise<void>;
  private announceReady!: () => void;
  private isReady = false;
  private readonly labels: Labels;
  private readonly byAddress = new Map<string, Device>();
  private readonly online = new Map<string, { device: Device; listings: Map<ListName, Listing> }>();
  /** How many subscriptions each URI has, by label. They outlast a device's absence. */
  private readonly watched = new Map<string, Map<string, number>>();
  private readonly due = new Set<Capability>();

  constructor(
    givenLabels: string[],
    readonly timing: Timing,
    readonly log: (line: string) => void,
  ) {
    this.labels = new Labels(givenLabels);
    this.ready = new Promise((resolve) => (this.announceReady = resolve));
  }

  /** Starts to serve a device, unless one at that address is served already. */
  add(route: Route): Device | undefined {
    if (this.byAddress.has(route.address)) return undefined;
    if (this.byAddress.size >= LIMITS.devices) return void this.log(`${route.address} is one device too many`);
    const device = new Device(route, this);
    this.byAddress.set(route.address, device);
    return device;
  }

  remove(device: Device, reason: string): void {
    this.byAddress.delete(device.route.address);
    this.onOffline(device);
    device.stop(reason);
  }

  close(): void {
    for (const device of this.byAddress.values()) device.stop("the gateway is closing");
  }

  /** Settles when each device known so far has been tried once. */
  tried(): Promise<unknown> {
    return Promise.all([...this.byAddress.values()].map((device) => device.tried));
  }

  /** Labels the devices that are there all at once, so that it does not matter which answered first. */
  open(): void {
    this.isReady = true;
    const present = [...this.byAddress.values()].filter((device) => device.link);
    const unnamed = present.filter((device) => !device.route.label);
    for (const device of present) {
      this.admit(device, unnamed.filter(({ name }) => name === device.name).length > 1);
    }
    this.due.clear();
    this.announceReady();
  }

  get size(): number {
    return this.online.size;
  }

  /** Whether a label is or was a device's. */
  knows(label: string): boolean {
    return this.labels.has(label);
  }

  /** The device of that label, if it is online. */
  device(label: string): Device | undefined {
    return this.online.get(label)?.device;
  }

  entry(label: string, list: ListName, publicKey: string): Entry | undefined {
    return this.online.get(label)?.listings.get(list)?.get(publicKey)?.entry;
  }

  list(list: ListName): Fields[] {
    const listings = [...this.online.keys()].sort().map((label) => this.online.get(label)!.listings.get(list)!);
    return listings.flatMap((listing) => [...listing.values()].map(({ shown }) => shown));
  }

  /** Has the devices report on these public URIs until `release`. `done` rejects if one of them refuses. */
  watch(publicUris: string[]): { done: Promise<unknown>; release(): void } {
    const count = (step: number): Promise<unknown> => {
      const changed = new Set<string>();
      for (const [label, uri] of publicUris.map(splitUri)) {
        const counts = this.watched.get(label) ?? new Map<string, number>();
        const total = (counts.get(uri) ?? 0) + step;
        if (total === 0 || !counts.has(uri)) changed.add(label);
        if (total > 0) counts.set(uri, total);
        else counts.delete(uri);
        if (counts.size > 0) this.watched.set(label, counts);
        else this.watched.delete(label);
      }
      return Promise.all([...changed].map((label) => this.device(label)?.listening?.renew()));
    };
    const done = this.ready.then(() => count(1));
    return { done, release: () => void this.ready.then(() => count(-1)).catch(() => {}) };
  }

  watchedUris({ label }: Device): string[] {
    return label === undefined ? [] : [...(this.watched.get(label)?.keys() ?? [])];
  }

  onOnline(device: Device): void {
    if (this.isReady) this.admit(device, false);
  }

  onOffline(device: Device): void {
    if (device.label === undefined) return;
    this.online.delete(device.label);
    device.label = undefined;
    this.announceAll(device);
  }

  onListChanged(device: Device, capability: Capability): void {
    if (device.label === undefined) return;
    this.publish(device, device.label);
    this.announce(capability);
  }

  onResourceUpdated({ label }: Device, uri: string): void {
    if (label !== undefined) this.bus.publish({ kind: "resource_updated", uri: publicUri(label, uri) });
  }

  private admit(device: Device, isShared: boolean): void {
    const { address, label: given } = device.route;
    const label = (device.label = given ?? this.labels.of(address, device.name, isShared));
    if (label === undefined) return this.log(`${address} is not served: ${LIMITS.names} names are in use`);
    this.publish(device, label);
    this.announceAll(device);
    this.log(`${address} is online as ${label}`);
    // It is back, and what its clients watch may have changed meanwhile.
    const uris = this.watchedUris(device);
    if (uris.length === 0) return;
    const tell = (): void => uris.forEach((uri) => this.onResourceUpdated(device, uri));
    device.listening?.renew().then(tell, tell);
  }

  private publish(device: Device, label: string): void {
    const listingOf = (list: ListName): Listing => {
      const entries = (device.lists.get(list) ?? []).map((entry) => ({
        entry,
        shown: publicEntry(label, list, entry),
      }));
      return new Map(entries.map((both) => [both.shown[LISTS[list].key] as string, both]));
    };
    this.online.set(label, { device, listings: new Map(LIST_NAMES.map((list) => [list, listingOf(list)])) });
  }

  private announceAll(device: Device): void {
    for (const [list, entries] of device.lists) if (entries.length > 0) this.announce(LISTS[list].capability);
  }

  /** A broker's return brings all its devices back, and clients are told once. */
  private announce(capability: Capability): void {
    if (this.due.size === 0) {
      setTimeout(() => {
        for (const due of CAPABILITIES) if (this.due.delete(due)) this.bus.publish({ kind: `${due}_list_changed` });
      }, ANNOUNCE_MS);
    }
    this.due.add(capability);
  }
}
