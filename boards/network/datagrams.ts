import UDP from "embedded:io/socket/udp";

export interface Datagram extends ArrayBuffer {
  readonly address: string;
  readonly port: number;
}

/** The SDK's UDP socket, which has more than its typings. */
export interface Socket {
  read(): Datagram | undefined;
  write(bytes: Uint8Array, address: string, port: number): void;
  add(group: string): void;
  remove(group: string): void;
  close(): void;
}

/** Opens a socket that hands over every datagram, since the SDK queues unread ones without a limit. */
export function openSocket(port: number, onDatagram: (datagram: Datagram) => void): Socket {
  function onReadable(count: number): void {
    for (let datagram; count-- > 0 && (datagram = socket.read());) onDatagram(datagram);
  }
  const socket = new UDP({ port, timeToLive: 255, onReadable }) as unknown as Socket;
  return socket;
}

/** Sends a datagram, or loses it as the network might. A write throws when the link has just gone. */
export function sendOrLose(socket: Socket, bytes: Uint8Array, address: string, port: number): void {
  try {
    socket.write(bytes, address, port);
  } catch {
    // Each protocol here repeats itself, or is asked again.
  }
}
