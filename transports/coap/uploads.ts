// Requests that arrive in blocks (Block1 of RFC 7959). The token is in the body, so anyone can begin one.
import { joinBytes } from "../../src/engine";
import type { Server } from "../../src/server";
import { elapsed } from "../../src/transport";
import {
  blockBytes,
  blockOffset,
  BAD_REQUEST,
  CONTINUE,
  INCOMPLETE,
  MORE,
  TOO_LARGE,
  UNAVAILABLE,
  type Datagram,
  type Message,
} from "./message";

const UPLOAD_BYTES = 320;
const MAX_UPLOADS = 4;
/** A block whose id is at most this far before the first block's is left over from an earlier upload. */
const STALE_IDS = 1024;

export interface Upload {
  readonly address: string;
  readonly port: number;
  readonly tag: number | undefined;
  readonly firstId: number;
  body: Uint8Array;
  usedAt: number;
}

export class Uploads {
  declare private readonly server: Server;
  declare private readonly list: Upload[];

  constructor(server: Server) {
    this.server = server;
    this.list = [];
  }

  /** Takes a block. Returns the upload once it is whole, and until then the code to answer with. */
  take(datagram: Datagram, message: Message, now: number): Upload | number {
    const { server, list } = this;
    const { address, port } = datagram;
    const { block1, id, tag, size1 = 0 } = message;
    const piece = new Uint8Array(datagram, message.start);
    const offset = blockOffset(block1);
    const more = (block1 & MORE) !== 0;
    let upload = list.find((other) => other.port === port && other.address === address && other.tag === tag);
    if (more ? piece.length !== blockBytes(block1) : piece.length > blockBytes(block1)) return BAD_REQUEST;
    if (upload && id !== upload.firstId && ((upload.firstId - id) & 0xffff) <= STALE_IDS) return INCOMPLETE;
    const tooLarge = Math.max(size1, offset + piece.length) > server.limits.maxBodyBytes;
    if (upload && (tooLarge || (offset === 0 && id !== upload.firstId))) upload = this.remove(upload);
    if (tooLarge) return TOO_LARGE;
    const length = upload?.body.length ?? 0;
    if (offset !== length) return offset < length && more ? CONTINUE : INCOMPLETE;
    if (!this.makeRoom(upload, piece.length, now)) return UNAVAILABLE;
    if (upload === undefined) {
      list.push((upload = { address, port, tag, firstId: id, body: new Uint8Array(0), usedAt: now }));
      server.hold(UPLOAD_BYTES);
      server.pollIn(server.limits.requestMs);
    }
    upload.body = joinBytes(upload.body, piece);
    upload.usedAt = now;
    server.hold(piece.length);
    if (more) return CONTINUE;
    this.remove(upload);
    return upload;
  }

  /** Drops the uploads that have been silent for `ms`, and returns the milliseconds until the next will have been. */
  expire(now: number, ms: number): number {
    let next = Infinity;
    for (const upload of [...this.list]) {
      const left = ms - elapsed(upload.usedAt, now);
      if (left <= 0) this.remove(upload);
      else next = Math.min(next, left);
    }
    return next;
  }

  /** Together they take no more than one of the largest, so that strangers cannot crowd out anything else. */
  private makeRoom(upload: Upload | undefined, bytes: number, now: number): boolean {
    const { server, list } = this;
    const { maxBodyBytes, stallMs } = server.limits;
    const fits = (): boolean =>
      (upload !== undefined || list.length < MAX_UPLOADS) &&
      list.reduce((sum, { body }) => sum + body.length, bytes) <= maxBodyBytes;
    if (upload) upload.usedAt = now;
    if (!fits()) this.expire(now, stallMs);
    // Uploads that each wait for the other's room would all fail, so the one that has come furthest goes on.
    for (const other of [...list])
      if (upload && other.body.length <= upload.body.length && other !== upload && !fits()) this.remove(other);
    return fits() && server.makeRoom(UPLOAD_BYTES + bytes * 2 + (upload?.body.length ?? 0));
  }

  private remove(upload: Upload): undefined {
    this.list.splice(this.list.indexOf(upload), 1);
    this.server.hold(-UPLOAD_BYTES - upload.body.length);
  }
}
