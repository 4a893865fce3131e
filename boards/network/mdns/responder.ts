// Multicast DNS (RFC 6762): claims a name, announces it and answers for it. It keeps nothing of any peer.
import Time from "time";
import { elapsed } from "../../../src/transport";
import { Alarm } from "../alarm";
import { openSocket, sendOrLose, type Datagram, type Socket } from "../datagrams";
import { Reader } from "./packet";
import { ANNOUNCED, SHARED, Zone, type Identity, type Query } from "./zone";

export interface NameEvents {
  onClaimed(address: string): void;
  /** Returns the label to try next. */
  onTaken(): string;
}

const GROUP = "224.0.0.251";
const PORT = 5353;
const PROBES = 3;
const PROBE_MS = 250;
const SECOND_MS = 1000;
/** After this many conflicts in a row, each new attempt waits. */
const MAX_QUICK_CONFLICTS = 15;
const CONFLICT_PAUSE_MS = 5000;
/** A forged sender could aim these at a third party. */
const MAX_UNICASTS_A_SECOND = 20;

function between(least: number, most: number): number {
  return least + Math.floor(Math.random() * (most - least));
}

/** Whether less than `ms` has passed. A tick count from 25 days ago looks like one to come. */
function isWithin(since: number, ms: number): boolean {
  return elapsed(since, Time.ticks) >>> 0 < ms;
}

export class Responder extends Alarm {
  private readonly events: NameEvents;
  private readonly socket: Socket;
  private zone: Zone;
  private probing = true;
  private probesSent = 0;
  private conflicts = 0;
  private conflictAt = 0;
  /** The records that wait to be sent, and those sent lately. */
  private due = 0;
  private recent = 0;
  private sentAt = 0;
  private unicasts = 0;
  private unicastsSince = 0;

  constructor(identity: Identity, events: NameEvents) {
    super();
    this.events = events;
    this.zone = new Zone(identity);
    this.socket = openSocket(PORT, (datagram) => this.receive(datagram));
    try {
      this.socket.add(GROUP);
    } catch (thrown) {
      this.socket.close();
      throw thrown;
    }
    this.probeIn(between(0, PROBE_MS));
  }

  close(): void {
    this.sleep();
    // lwIP counts the joins of a group, and closing a socket does not undo one.
    this.socket.remove(GROUP);
    this.socket.close();
  }

  protected wake(): void {
    if (!this.probing) return this.sendDue();
    if (this.probesSent++ < PROBES) {
      // Both ways: Wi-Fi loses multicasts, and a unicast may go to another socket on this port.
      sendOrLose(this.socket, this.zone.probe(this.probesSent !== 2), GROUP, PORT);
      return this.wakeIn(PROBE_MS);
    }
    this.probing = false;
    this.events.onClaimed(this.zone.identity.address);
    this.due = ANNOUNCED;
    this.sendDue();
    this.due = ANNOUNCED;
    this.wakeIn(SECOND_MS);
  }

  private probeIn(ms: number): void {
    this.probing = true;
    this.probesSent = this.due = 0;
    this.wakeIn(ms);
  }

  private receive(datagram: Datagram): void {
    const { zone, probing } = this;
    const reader = new Reader(datagram);
    if (!reader.isStandard) return;
    if (reader.isResponse) {
      // What comes before the first probe may be stale (section 8.1).
      if (datagram.port !== PORT || (probing && this.probesSent === 0)) return;
      if (zone.conflictsWith(reader, probing)) this.onConflict();
    } else if (probing) {
      if (zone.losesTo(reader)) this.probeIn(SECOND_MS);
    } else {
      const query = zone.readQuery(reader);
      if (query.wanted === 0) return;
      if (datagram.port === PORT) this.answer(query);
      else if (this.mayUnicast()) {
        sendOrLose(this.socket, zone.legacyResponse(reader.id, query), datagram.address, datagram.port);
      }
    }
  }

  /** A name that was ours is probed for again, and given up only if the other defends it (section 9). */
  private onConflict(): void {
    this.conflicts = isWithin(this.conflictAt, CONFLICT_PAUSE_MS * 2) ? this.conflicts + 1 : 1;
    this.conflictAt = Time.ticks;
    if (this.probing) this.zone = new Zone({ ...this.zone.identity, label: this.events.onTaken() });
    this.probeIn(this.conflicts >= MAX_QUICK_CONFLICTS ? CONFLICT_PAUSE_MS : between(0, PROBE_MS));
  }

  /** A record is multicast once a second at most, or four times to defend it. Shared ones wait for others' turns. */
  private answer({ wanted, isProbe }: Query): void {
    const gapMs = isProbe ? PROBE_MS : SECOND_MS;
    this.due |= wanted;
    if (this.waiting && !isProbe) return;
    if (this.due & this.recent && isWithin(this.sentAt, gapMs)) this.wakeIn(gapMs - elapsed(this.sentAt, Time.ticks));
    else if (wanted & SHARED && !isProbe) this.wakeIn(between(20, 120));
    else this.sendDue();
  }

  private sendDue(): void {
    const { due } = this;
    this.sleep();
    this.recent = isWithin(this.sentAt, SECOND_MS) ? this.recent | due : due;
    this.sentAt = Time.ticks;
    this.due = 0;
    sendOrLose(this.socket, this.zone.response(due), GROUP, PORT);
  }

  private mayUnicast(): boolean {
    if (!isWithin(this.unicastsSince, SECOND_MS)) {
      this.unicastsSince = Time.ticks;
      this.unicasts = 0;
    }
    return this.unicasts++ < MAX_UNICASTS_A_SECOND;
  }
}
