import type { Server } from "../../src/server";
import { Outlet } from "./outlet";
import type { ZenohTransport } from "./transport";
import { publication } from "./writer";

/** The change notifications of an older client's session, published under its id. */
export class Feed extends Outlet {
  declare private readonly key: Uint8Array;

  constructor(server: Server, transport: ZenohTransport, client: string, session: string, caller: string) {
    super(server, transport);
    this.key = transport.keyOf(`events/${client}`);
    this.client = client;
    this.session = session;
    this.caller = caller;
    this.shared = true;
  }

  /** While there is no router, notifications are lost, as they are for any subscriber. */
  take(text: string, more: boolean): boolean {
    const { connection } = this.transport;
    if (!connection?.accepted) return true;
    this.sendPiece(text, more);
    return this.mayGoOn(connection);
  }

  sendSample(marker: number | undefined, pieces: Uint8Array[], size: number): void {
    return this.transport.connection!.zenoh.send(publication(this.key, size, marker), pieces, size);
  }

  /** The session with the router has ended. */
  reset(): void {
    this.draft = undefined;
    this.resume();
  }
}
