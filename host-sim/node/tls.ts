// What `tls` is on Node: its own TLS behind a board's buffers and callbacks.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { connect } from "node:tls";
import type { Dial } from "../../transports/outbound";
import type { TlsOptions } from "../../transports/tls/index";
import { Stream } from "./stream";

export function tls({ certificate }: TlsOptions = {}): Dial {
  const ca = certificate && new X509Certificate(new Uint8Array(certificate)).toString();
  return ({ host, address, port, onReadable, onWritable, onError }) => {
    const servername = isIP(host) ? undefined : host;
    const socket = connect({ host: address, port, servername, ca, rejectUnauthorized: true }).setNoDelay();
    let reason: string | undefined;
    socket.once("error", (error) => (reason = error.message));
    const stream = new Stream(socket, socket, false);
    socket.once("secureConnect", () => stream.announceRoom());
    const owner: ReturnType<Dial> = {
      read: (count) => stream.read(count),
      write: (bytes) => stream.write(bytes),
      close() {
        stream.close(false);
        if (socket.authorized) socket.setTimeout(20_000, () => socket.destroy()).destroySoon();
        else socket.destroy();
      },
    };
    stream.own(owner, { onReadable, onWritable, onEnd: () => onError.call(owner, reason) });
    return owner;
  };
}
