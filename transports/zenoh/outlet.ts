import { Channel } from "../../src/channel";
import type { Server } from "../../src/server";
import { Draft } from "../draft";
import { ABANDONED, wholeBytesFor } from "../parts";
import { awaitTurn } from "../turns";
import type { Connection } from "./connection";
import type { ZenohTransport } from "./transport";

class OutletDraft extends Draft {
  declare private readonly outlet: Outlet;

  constructor(outlet: Outlet) {
    super();
    this.outlet = outlet;
  }

  protected sendPacket(marker: number | undefined, pieces: Uint8Array[], size: number): boolean {
    this.outlet.sendSample(marker, pieces, size);
    return true;
  }
}

/** Where messages go one after another: the replies to a query, or the publications under one key. */
export abstract class Outlet extends Channel {
  declare readonly transport: ZenohTransport;
  declare protected draft: Draft | undefined;

  constructor(server: Server, transport: ZenohTransport) {
    super(server, transport);
  }

  get wholeBytes(): number {
    return wholeBytesFor(this.server.limits);
  }

  /** As a transport's `send`. */
  abstract take(text: string, more: boolean, status: number): boolean;

  /** Sends these pieces as one sample, after a `marker` if there is one. */
  abstract sendSample(marker: number | undefined, pieces: Uint8Array[], size: number): void;

  /** Gives up the message that has begun. */
  abort(): void {
    if (this.draft?.split) this.sendSample(ABANDONED, [], 0);
    this.draft = undefined;
    this.skipMessage();
  }

  /** Sends a piece of a message, once it is known whether the whole fits into one sample. */
  protected sendPiece(text: string, more: boolean): void {
    const draft = (this.draft ??= new OutletDraft(this));
    draft.add(text);
    if (draft.split || draft.size > this.wholeBytes) this.sendParts(draft, more);
    else if (!more) draft.sendWhole();
    if (!more) this.draft = undefined;
  }

  protected sendParts(draft: Draft, more: boolean): void {
    draft.sendParts(this.wholeBytes, !more);
  }

  /** Returns whether it may send on. Otherwise it is resumed in its turn. */
  protected mayGoOn(connection: Connection): boolean {
    if (connection.flushed) return true;
    awaitTurn(connection, this);
    return false;
  }
}
