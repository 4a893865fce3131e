import { Draft } from "../draft";
import type { Connection } from "./connection";
import { publishPacket } from "./encode";

export class PublishDraft extends Draft {
  declare private readonly connection: Connection;
  declare private readonly topic: Uint8Array;
  declare private readonly properties: Uint8Array | null | undefined;

  constructor(connection: Connection, topic: Uint8Array, properties: Uint8Array | null) {
    super();
    this.connection = connection;
    this.topic = topic;
    this.properties = connection.v5 ? properties : undefined;
  }

  protected sendPacket(marker: number | undefined, pieces: Uint8Array[], size: number): boolean {
    const { connection, topic, properties } = this;
    if (marker === undefined) {
      let taken = connection.transmit(publishPacket(topic, properties, size, 0));
      for (let piece; (piece = pieces.shift());) taken = connection.transmit(piece);
      return taken;
    }
    const bytes = publishPacket(topic, properties, size + 1, size + 1);
    bytes[bytes.length - size - 1] = marker;
    bytes.set(pieces[0], bytes.length - size);
    return connection.transmit(bytes);
  }
}
