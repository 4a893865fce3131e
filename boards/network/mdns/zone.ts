// The device's records (RFC 6763), and what a packet means for them (RFC 6762). No I/O and no clock.
import { deepFreeze } from "../../../src/freeze";
import { A, ADDITIONAL, ANSWER, ANY, AUTHORITY, INTERNET, NSEC, PTR, QUESTION, SRV, TXT } from "./packet";
import { counted, Writer, type Reader } from "./packet";

export interface Identity {
  readonly label: string;
  readonly address: string;
  readonly port: number;
}

// The names. The device alone has the first two, and shares the others.
const HOST = 0;
const INSTANCE = 1;
const SERVICE = 2;
const SERVICES = 3;

/** A set of records is a mask of their places here. Each name's are in the order that breaks a tie. */
const RECORDS = deepFreeze([
  { name: HOST, type: A, ttl: 120, additional: 0b0100000 },
  { name: INSTANCE, type: TXT, ttl: 4500, additional: 0 },
  { name: INSTANCE, type: SRV, ttl: 120, additional: 0b0100001 },
  { name: SERVICE, type: PTR, ttl: 4500, additional: 0b0100111 },
  { name: SERVICES, type: PTR, ttl: 4500, additional: 0 },
  // These say that there is no other type, such as an IPv6 address, which a resolver would otherwise wait for.
  { name: HOST, type: NSEC, ttl: 120, additional: 0 },
  { name: INSTANCE, type: NSEC, ttl: 120, additional: 0 },
]);
const PROBED = 0b0000111;
export const SHARED = 0b0011000;
export const ANNOUNCED = PROBED | SHARED;
const NEGATIVE = 0b1100000;

/** In a question it asks for a unicast answer, and in a record it replaces what caches hold. */
const TOP_BIT = 0x8000;
const LEGACY_TTL = 10;
const MAX_RIVAL_RECORDS = 8;

export interface Query {
  /** The records to answer with. */
  wanted: number;
  /** The first question that has an answer. */
  name: number;
  type: number;
  /** It is another device's probe for one of our names. */
  isProbe: boolean;
}

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  for (let at = 0; at < a.length && at < b.length; at++) if (a[at] !== b[at]) return a[at] - b[at];
  return a.length - b.length;
}

function joined(first: ArrayLike<number>, second: ArrayLike<number>): Uint8Array {
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes;
}

/** A record as bytes that sort as section 8.2 demands. */
function sortKey(dnsClass: number, type: number, data: Uint8Array): Uint8Array {
  // Ours are short, so the start of a rival's decides.
  return joined([dnsClass >> 8, dnsClass, type >> 8, type], data.subarray(0, 64));
}

function recordsOf(name: number, type: number): number {
  let records = 0;
  for (let at = 0; at < RECORDS.length; at++) {
    if (RECORDS[at].name === name && (type === ANY || type === RECORDS[at].type)) records |= 1 << at;
  }
  return type === ANY ? records & ~NEGATIVE : records;
}

export class Zone {
  readonly identity: Identity;
  private readonly names: readonly Uint8Array[];

  constructor(identity: Identity) {
    this.identity = identity;
    this.names = [
      counted(identity.label, "local", ""),
      counted(identity.label, "_mcp", "_tcp", "local", ""),
      counted("_mcp", "_tcp", "local", ""),
      counted("_services", "_dns-sd", "_udp", "local", ""),
    ];
  }

  /** What a query asks of us, less what it says that it knows. */
  readQuery(reader: Reader): Query {
    const query = { wanted: 0, name: 0, type: 0, isProbe: false };
    while (reader.next()) {
      const { section, type } = reader;
      const name = this.nameOf(reader);
      if (name < 0) continue;
      if (section === QUESTION && (reader.class === INTERNET || reader.class === ANY)) {
        if (query.wanted === 0) Object.assign(query, { name, type });
        query.wanted |= recordsOf(name, type) || recordsOf(name, NSEC);
      } else if (section === AUTHORITY) query.isProbe = true;
      else if (section === ANSWER) {
        const record = this.sameRecord(reader, name);
        if (record >= 0 && reader.ttl * 2 >= RECORDS[record].ttl) query.wanted &= ~(1 << record);
      }
    }
    return query;
  }

  /** Whether a response gives one of our names to another. Once they are ours, only our own types count. */
  conflictsWith(reader: Reader, probing: boolean): boolean {
    while (reader.next()) {
      const { section, type, ttl } = reader;
      if (section === QUESTION || ttl === 0 || type === NSEC || reader.class !== INTERNET) continue;
      const name = this.nameOf(reader);
      if (name !== HOST && name !== INSTANCE) continue;
      if ((probing || recordsOf(name, type) !== 0) && this.sameRecord(reader, name) < 0) return true;
    }
    return false;
  }

  /** Whether a query is a probe for one of our names that wins against our own. */
  losesTo(reader: Reader): boolean {
    const rivals: Uint8Array[][] = [[], []];
    while (reader.next()) {
      const keys = reader.section === AUTHORITY ? rivals[this.nameOf(reader)] : undefined;
      if (keys && keys.length < MAX_RIVAL_RECORDS) keys.push(sortKey(reader.class, reader.type, reader.data()));
    }
    return this.losesName(HOST, rivals[HOST]) || this.losesName(INSTANCE, rivals[INSTANCE]);
  }

  probe(wantsUnicast: boolean): Uint8Array {
    const writer = new Writer(0, false);
    const dnsClass = wantsUnicast ? INTERNET | TOP_BIT : INTERNET;
    writer.question(this.names[HOST], ANY, dnsClass);
    writer.question(this.names[INSTANCE], ANY, dnsClass);
    this.write(writer, AUTHORITY, PROBED, 0, Infinity);
    return writer.finish();
  }

  response(records: number): Uint8Array {
    const writer = new Writer(0, true);
    let additional = 0;
    for (let at = 0; at < RECORDS.length; at++) if (records & (1 << at)) additional |= RECORDS[at].additional;
    this.write(writer, ANSWER, records, TOP_BIT, Infinity);
    this.write(writer, ADDITIONAL, additional & ~records, TOP_BIT, Infinity);
    return writer.finish();
  }

  /** The answer to an ordinary DNS client, which asks one question (section 6.7). */
  legacyResponse(id: number, { name, type }: Query): Uint8Array {
    const writer = new Writer(id, true);
    writer.question(this.names[name], type, INTERNET);
    this.write(writer, ANSWER, recordsOf(name, type) || recordsOf(name, NSEC), 0, LEGACY_TTL);
    return writer.finish();
  }

  private losesName(name: number, theirs: Uint8Array[]): boolean {
    theirs.sort(compareBytes);
    let count = 0;
    for (let at = 0; at < RECORDS.length && count < theirs.length; at++) {
      if (RECORDS[at].name !== name || !(PROBED & (1 << at))) continue;
      const order = compareBytes(sortKey(INTERNET, RECORDS[at].type, this.dataOf(at)), theirs[count++]);
      if (order !== 0) return order < 0;
    }
    return count < theirs.length;
  }

  private write(writer: Writer, section: number, records: number, flush: number, maxTtl: number): void {
    for (let at = 0; at < RECORDS.length; at++) {
      if (!(records & (1 << at))) continue;
      const { name, type, ttl } = RECORDS[at];
      const dnsClass = SHARED & (1 << at) ? INTERNET : INTERNET | flush;
      writer.record(section, this.names[name], type, dnsClass, Math.min(ttl, maxTtl), this.dataOf(at));
    }
  }

  private nameOf(reader: Reader): number {
    for (let name = HOST; name <= SERVICES; name++) if (reader.nameIs(this.names[name])) return name;
    return -1;
  }

  /** Which of our records the reader is at, or -1. */
  private sameRecord(reader: Reader, name: number): number {
    for (let at = 0; at < RECORDS.length; at++) {
      if (RECORDS[at].name !== name || RECORDS[at].type !== reader.type) continue;
      if (compareBytes(this.dataOf(at), reader.data()) === 0) return at;
    }
    return -1;
  }

  private dataOf(record: number): Uint8Array {
    const { names } = this;
    const { address, port } = this.identity;
    const { name, type } = RECORDS[record];
    if (type === A) return new Uint8Array(address.split(".").map(Number));
    if (type === TXT) return counted("path=/mcp");
    if (type === SRV) return joined([0, 0, 0, 0, port >> 8, port], names[HOST]);
    if (type === PTR) return names[name === SERVICE ? INSTANCE : SERVICE];
    // A bitmap of the types that exist.
    return joined(names[name], name === HOST ? [0, 1, 0x40] : [0, 5, 0, 0, 0x80, 0, 0x40]);
  }
}
