// Polls the inputs that a client subscribes to, and no others.
import { withCompanions, type Entry } from "../../src/catalog";
import type { Channel } from "../../src/channel";
import { Changes } from "../../src/features/changes/changes";
import { RESOURCE_UPDATED, topicOf, type Listener } from "../../src/features/changes/listener";
import { elapsed } from "../../src/transport";
import type { Part, PartDefinition } from "./part";

export interface Input extends Part {
  readonly definition: PartDefinition & { readonly pollMs: number; readonly debounceMs?: number };
  readonly uri: string;
  /** Runs when the server starts. */
  prepare?(): void;
  /** A new object each time. Throws if there is no reading. */
  sample(): object;
  /** Whether the change is more than noise. */
  differs(before: object, after: object): boolean;
}

interface Watch {
  readonly input: Input;
  /** What subscribers were last told of, and undefined for a failure. Slow drift adds up against it. */
  told: object | undefined;
  polledAt: number;
  /** Since when every reading has differed from it. */
  differsSince: number | undefined;
}

function trySample(input: Input): object | undefined {
  try {
    return input.sample();
  } catch {
    // A client that reads it gets the reason.
    return undefined;
  }
}

export class Watcher extends Changes {
  declare private watches: Watch[] | undefined;
  /** Set when someone may have subscribed since the last poll. */
  declare private outdated: boolean | undefined;

  /** The debounced reading of an input that is being watched. */
  settled(input: Input): object | undefined {
    return input.definition.debounceMs ? this.watches?.find((watch) => watch.input === input)?.told : undefined;
  }

  override add(entry: Entry): void {
    for (const each of withCompanions(entry)) super.add(each);
  }

  override remove(entry: Entry): boolean {
    for (const companion of entry.companions ?? []) super.remove(companion);
    return super.remove(entry);
  }

  override attach(channel: Channel): void {
    super.attach(channel);
    this.wake();
  }

  override listen(listener: Listener, topics: readonly string[]): void {
    super.listen(listener, topics);
    this.wake();
  }

  override subscribe(session: string, uri: string, wanted: boolean): void {
    super.subscribe(session, uri, wanted);
    this.wake();
  }

  override poll(now: number): number {
    if (this.outdated) this.addWatches(now);
    let next = Infinity;
    for (const watch of this.watches ?? []) {
      const { pollMs } = watch.input.definition;
      if (elapsed(watch.polledAt, now) >= pollMs && !this.examine(watch, now)) continue;
      next = Math.min(next, pollMs - elapsed(watch.polledAt, now));
    }
    return Math.min(next, super.poll(now));
  }

  private wake(): void {
    this.outdated = true;
    this.server.pollIn(0);
  }

  private isWanted({ uri }: Input): boolean {
    const topic = topicOf(RESOURCE_UPDATED, uri);
    return this.open.some(({ listener }) => listener.wants(topic));
  }

  private addWatches(now: number): void {
    this.outdated = false;
    for (const input of this.server.app.extensions as Input[]) {
      if (!input.sample || this.watches?.some((watch) => watch.input === input) || !this.isWanted(input)) continue;
      (this.watches ??= []).push({ input, told: trySample(input), polledAt: now, differsSince: undefined });
    }
  }

  /** Takes a reading and tells of a change. Returns false if nobody subscribes any more. */
  private examine(watch: Watch, now: number): boolean {
    const { input, told } = watch;
    if (!this.isWanted(input)) {
      this.watches = this.watches!.filter((other) => other !== watch);
      return false;
    }
    watch.polledAt = now;
    const reading = trySample(input);
    const differs = reading && told ? input.differs(told, reading) : reading !== told;
    watch.differsSince = differs ? (watch.differsSince ?? now) : undefined;
    if (differs && elapsed(watch.differsSince!, now) >= (input.definition.debounceMs ?? 0)) {
      watch.told = reading;
      watch.differsSince = undefined;
      this.resourceUpdated(input.uri);
    }
    return true;
  }
}
