// The TCP socket that the SDK's TLS socket is given. Of what the server sends, it lets through only what has been
// checked, one record at a time. So nothing about whom to trust is left to the SDK, nor rests on its private parts.
import TCP from "embedded:io/socket/tcp";
import { bufferRoom } from "mcp-xs/native";
import RNG from "rng";
import { randomBytes } from "../../src/engine";
import type { SocketOptions } from "../outbound";
import { Greeting, numberAt } from "./greeting";

const CHANGE_CIPHER = 20;
const ALERT = 21;
const HANDSHAKE = 22;
const DATA = 23;

const RECORD_HEAD_BYTES = 5;
const MESSAGE_HEAD_BYTES = 4;
/** The nonce and the tag of AES-GCM. */
const SEAL_BYTES = 24;
export const RECORD_OVERHEAD_BYTES = RECORD_HEAD_BYTES + SEAL_BYTES;
/** The longest record that is sent, and that the server is asked to send. Some send up to the protocol's limit. */
export const FRAGMENT_BYTES = 2048;
const LONGEST_FRAGMENT_BYTES = 16384;
/** What must stay free beside a message or a long record, for the work on it. */
const WORKING_BYTES = 12 * 1024;

export const UNKNOWN_SDK = "this SDK's TLS socket does not work as that of 8.2.3 does";

export interface GateOwner {
  /** Whether the SDK has finished the handshake. */
  readonly isOpen: boolean;
  /** Whether what was decrypted has all been read. */
  readonly wantsMore: boolean;
  /** Runs a step, and ends the connection if it throws. */
  guard(step: () => void): void;
  /** `room` has changed. */
  announceRoom(): void;
  /** The server has closed the connection. */
  onEnd(): void;
}

/** Running out of memory is an abort, so it has to be foreseen. */
function needMemory(bytes: number): void {
  const needed = bytes + WORKING_BYTES;
  if (bufferRoom() < needed)
    throw new Error(`too little memory is free: the server's next message needs ${needed} bytes`);
}

/** The SDK's generator is RC4, which off the ESP32 it seeds from `rand()`. */
function reseed(): void {
  RNG.init(randomBytes(32));
}

export class Gate {
  /** What TCP takes now. */
  declare room: number;
  declare private readonly owner: GateOwner;
  declare private readonly sdk: SocketOptions;
  declare private readonly authority: Uint8Array | undefined;
  declare private readonly tcp: TCP;
  /** The part of the server's handshake that comes next. */
  declare private stage: "greeting" | "change" | "finished" | "data";
  declare private greeting: Greeting | undefined;
  /** Bytes that TCP has, and bytes of the present record that are still to be taken from it. */
  declare private arrived: number;
  declare private left: number;
  declare private readonly head: Uint8Array;
  declare private headBytes: number;
  /** The greeting's message that is being gathered, after room for a record's head. It may span records. */
  declare private message: Uint8Array | undefined;
  declare private messageBytes: number;
  /** What the SDK reads in place of TCP's bytes. */
  declare private offered: Uint8Array | undefined;
  declare private ended: boolean;

  constructor(owner: GateOwner, sdk: SocketOptions, authority: Uint8Array | undefined) {
    this.owner = owner;
    this.sdk = sdk;
    this.authority = authority;
    this.stage = "greeting";
    this.head = new Uint8Array(RECORD_HEAD_BYTES);
    this.room = this.arrived = this.left = this.headBytes = 0;
    this.ended = false;
    this.tcp = new TCP({
      address: sdk.address,
      port: sdk.port,
      nodelay: sdk.nodelay,
      onReadable: (count) => owner.guard(() => ((this.arrived = count), this.advance())),
      onWritable: (count) => owner.guard(() => this.onWritable(count)),
      onError: () => owner.guard(() => ((this.ended = true), this.advance())),
    });
  }

  /** Whether the server has been verified, and its last word of the handshake is with the SDK. */
  get isSecure(): boolean {
    return this.stage === "data";
  }

  /** For the SDK. */
  read(target: Uint8Array): void {
    const { offered } = this;
    if (offered === undefined) return this.takeFromRecord(target);
    target.set(offered.subarray(0, target.length));
    this.offered = offered.subarray(target.length);
  }

  /** For the SDK, whose first record is its hello. */
  write(record: Uint8Array): number {
    if (this.stage === "greeting") {
      const randomAt = RECORD_HEAD_BYTES + MESSAGE_HEAD_BYTES + 2;
      this.greeting ??= new Greeting(this.sdk.host, this.authority, record.slice(randomAt, randomAt + 32));
    }
    this.tcp.write(record);
    return (this.room -= record.length);
  }

  close(): void {
    this.tcp.close();
  }

  /** Passes on what has arrived, for as long as the owner wants it. */
  advance(): void {
    const { owner } = this;
    while (owner.wantsMore && this.arrived > 0) {
      if (this.left === 0) this.readHead();
      else if (this.stage !== "greeting") this.pass();
      else if (this.head[0] === HANDSHAKE) this.gather();
      else this.readAlert();
    }
    if (!this.ended || !owner.wantsMore) return;
    if (!owner.isOpen && (this.greeting || this.stage !== "greeting"))
      throw new Error("the server broke off the handshake");
    if (this.left + this.headBytes > 0) throw new Error("the connection ended within a record");
    owner.onEnd();
  }

  private onWritable(count: number): void {
    this.room = count;
    if (this.owner.isOpen) return this.owner.announceRoom();
    reseed();
    this.sdk.onWritable(count);
  }

  private readHead(): void {
    const { head } = this;
    const target = head.subarray(this.headBytes, this.headBytes + this.arrived);
    this.take(target);
    this.headBytes = (this.headBytes + target.length) % head.length;
    if (this.headBytes > 0) return;
    const length = (this.left = numberAt(head, 3, 2));
    if (head[1] !== 3 || length === 0 || length > LONGEST_FRAGMENT_BYTES + SEAL_BYTES) {
      throw new Error("the server does not speak TLS");
    }
    if (!this.expects(head[0], length)) throw new Error("the server sent a record out of turn");
    if (this.stage === "greeting") return;
    if (length > FRAGMENT_BYTES + SEAL_BYTES) needMemory(length);
    this.stage = this.stage === "change" ? "finished" : "data";
    this.offer(head);
  }

  /** Left to itself, the SDK takes a close in mid-handshake for its end, and goes on in the clear. */
  private expects(type: number, length: number): boolean {
    const { stage } = this;
    if (stage === "greeting") return this.greeting !== undefined && (type === HANDSHAKE || type === ALERT);
    if (stage === "change" && type === ALERT)
      throw new Error("the server refused the handshake. It may want a client certificate");
    if (stage === "change") return type === CHANGE_CIPHER && length === 1;
    if (length < SEAL_BYTES) return false;
    return stage === "finished" ? type === HANDSHAKE : this.owner.isOpen && (type === DATA || type === ALERT);
  }

  private readAlert(): void {
    const byte = new Uint8Array(1);
    this.takeFromRecord(byte);
    if (this.left > 0) return;
    throw new Error(
      `the server refused the handshake (alert ${byte[0]}). It must allow TLS 1.2, ECDHE and AES-128-GCM`,
    );
  }

  private gather(): void {
    const bodyAt = RECORD_HEAD_BYTES + MESSAGE_HEAD_BYTES;
    if (this.message === undefined) {
      this.message = new Uint8Array(bodyAt);
      this.messageBytes = RECORD_HEAD_BYTES;
    }
    const target = this.message.subarray(this.messageBytes, this.messageBytes + Math.min(this.arrived, this.left));
    this.takeFromRecord(target);
    this.messageBytes += target.length;
    if (this.messageBytes === bodyAt) this.message = widened(this.message);
    if (this.messageBytes < this.message.length) return;

    const { message, greeting } = this;
    this.message = undefined;
    greeting!.check(message[RECORD_HEAD_BYTES], message.subarray(bodyAt));
    if (greeting!.done) {
      if (this.left > 0) throw new Error("the server's handshake is out of order");
      this.greeting = undefined;
      this.stage = "change";
      reseed();
    }
    this.offer(message);
  }

  private offer(bytes: Uint8Array): void {
    this.offered = bytes;
    this.sdk.onReadable(bytes.length);
    if (this.offered.length > 0) throw new Error(UNKNOWN_SDK);
    this.offered = undefined;
  }

  /** The SDK takes encrypted bytes straight from TCP, so that a long record is not in memory twice. */
  private pass(): void {
    const { left } = this;
    this.sdk.onReadable(Math.min(this.arrived, left));
    if (this.left === left) throw new Error(UNKNOWN_SDK);
  }

  private takeFromRecord(target: Uint8Array): void {
    if (target.length > this.left) throw new Error(UNKNOWN_SDK);
    this.left -= target.length;
    this.take(target);
  }

  private take(target: Uint8Array): void {
    this.arrived -= target.length;
    this.tcp.read(target);
  }
}

/** A record with room for the whole message that begins in `start`. The SDK cannot read one that is split. */
function widened(start: Uint8Array): Uint8Array {
  const length = MESSAGE_HEAD_BYTES + numberAt(start, RECORD_HEAD_BYTES + 1, 3);
  if (length > LONGEST_FRAGMENT_BYTES) throw new Error("a message of the server's handshake is over 16 KB");
  // The SDK makes a copy of it, and each of us one of the server's certificate.
  needMemory(3 * length);
  const record = new Uint8Array(RECORD_HEAD_BYTES + length);
  record.set(start);
  record.set([HANDSHAKE, 3, 3, length >> 8, length & 0xff]);
  return record;
}
