// CoAP for the tests: the simulator with --coap, a peer that sends single datagrams, and a network that spoils them.
import { createSocket, type RemoteInfo } from "node:dgram";
import { on, once } from "node:events";
import { generate, parse, type Packet, type ParsedPacket } from "coap-packet";
import { numberOption } from "../../cli/client/coap-endpoint";
import { Random } from "./mutate";
import { startSim, type Sim, type SimOptions } from "./sim";

export interface CoapSim extends Sim {
  coapPort: number;
  coapUrl: string;
}

export async function startCoapSim(options: SimOptions = {}): Promise<CoapSim> {
  const sim = await startSim({ ...options, args: ["--coap", "0", ...(options.args ?? [])] });
  const [, coapUrl, port] = await sim.waitFor(/Serving MCP at (coap:\S+:(\d+)\/mcp)/);
  return { ...sim, coapUrl, coapPort: Number(port) };
}

export const pathOf = (path: string) => path.split("/").map((part) => ({ name: "Uri-Path", value: Buffer.from(part) }));
export const jsonOf = (packet: ParsedPacket) => JSON.parse(packet.payload.toString());

let lastId = 0;

export class RawPeer {
  /** Every datagram that has come. */
  readonly received: Buffer[] = [];
  sentBytes = 0;
  private readonly socket = createSocket("udp4").on("message", (datagram) => this.received.push(datagram));
  private readonly input = on(this.socket, "message");
  // Apart from every other peer's, since a port may be given out again.
  private id = (lastId += 61);

  private constructor(private readonly port: number) {}

  static async open(port: number): Promise<RawPeer> {
    const peer = new RawPeer(port);
    await once(peer.socket.bind(0, "127.0.0.1").unref(), "listening");
    return peer;
  }

  /** A confirmable POST to /mcp, with options that are numbers. */
  post(body: object | string | undefined, options: Record<string, number> = {}, more: Packet = {}): Packet {
    const messageId = this.id++ & 0xffff;
    const numbers = Object.entries({ "Content-Format": 50, ...options }).map(([name, value]) =>
      numberOption(name, value),
    );
    const payload = Buffer.from(typeof body === "object" ? JSON.stringify(body) : (body ?? ""));
    const token = Buffer.from(messageId.toString(16).padStart(8, "0"), "hex");
    return {
      code: "POST",
      confirmable: true,
      messageId,
      token,
      options: [...pathOf("mcp"), ...numbers],
      payload,
      ...more,
    };
  }

  send(packet: Packet | Buffer): void {
    const datagram = Buffer.isBuffer(packet) ? packet : generate(packet, 1472);
    this.sentBytes += datagram.length;
    this.socket.send(datagram, this.port, "127.0.0.1");
  }

  /** The next datagram that matches. Those before it are passed over. */
  async next(matches: (packet: ParsedPacket) => unknown = () => true): Promise<ParsedPacket> {
    for (;;) {
      const packet = parse((await this.input.next()).value[0]);
      if (matches(packet)) return packet;
    }
  }

  ask(packet: Packet): Promise<ParsedPacket> {
    this.send(packet);
    return this.next(({ ack, reset, messageId }) => (ack || reset) && messageId === packet.messageId);
  }

  /** As `ask`, but repeats the request as a client would, for a device that is short of room. */
  insist(packet: Packet): Promise<ParsedPacket> {
    const timer = setInterval(() => this.send(packet), 200).unref();
    return this.ask(packet).finally(() => clearInterval(timer));
  }

  /** Returns once the device has dealt with all that was sent before. */
  async ping(): Promise<void> {
    await this.ask({ code: "0.00", confirmable: true, messageId: this.id++ & 0xffff });
  }

  acknowledge({ messageId }: ParsedPacket): void {
    this.send({ code: "0.00", ack: true, messageId });
  }

  close(): void {
    this.socket.close();
  }
}

/** Relays one client's datagrams. Each way, it loses, repeats and delays this share of them. */
export async function lossyRelay(port: number, seed: number, share: number) {
  const random = new Random(seed);
  const socket = createSocket("udp4");
  const counts = { lost: 0, repeated: 0, delayed: 0 };
  let client: RemoteInfo;
  let closed = false;
  socket.on("message", (datagram, from) => {
    const to = from.port === port ? client.port : ((client = from), port);
    const send = () => closed || socket.send(datagram, to, "127.0.0.1");
    const [lose, repeat, delay, ms] = [
      random.chance(share),
      random.chance(share),
      random.chance(share),
      random.below(40),
    ];
    if (lose) return void counts.lost++;
    if (repeat) setTimeout(() => (counts.repeated++, send()), ms * 3);
    if (delay) setTimeout(() => (counts.delayed++, send()), ms);
    else send();
  });
  await once(socket.bind(0, "127.0.0.1"), "listening");
  return {
    url: `coap://127.0.0.1:${socket.address().port}/mcp`,
    counts,
    close: () => void ((closed = true), socket.close()),
  };
}
