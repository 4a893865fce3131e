// A device's CoAP transport, for the official client.
import { randomBytes } from "node:crypto";
import type { JSONRPCMessage, MessageExtraInfo, Transport } from "@modelcontextprotocol/client";
import type { Packet, ParsedPacket } from "coap-packet";
import { CoapEndpoint, numberIn, numberOption } from "./coap-endpoint";
import { withToken } from "./token-in-meta";

export interface CoapClientOptions {
  /** Goes into the `_meta` of every message. */
  token?: string;
  /** The wait before the first retransmission. The default is 2000. */
  ackMs?: number;
  /** The most that is taken of one message. The default is 16 MB. */
  maxMessageBytes?: number;
}

/** A message that was sent, until the device has said its last about it. */
interface Exchange {
  readonly token: Buffer;
  /** Only a request has one. */
  readonly id: string | number | undefined;
  readonly observes: boolean;
  /** The number of the last notification that was taken. */
  sequence: number;
  /** Set while a message is being fetched. */
  busy: boolean;
  /** The message that came meanwhile. It is acknowledged when it is taken, so the device sends no other. */
  next?: ParsedPacket;
  /** Defined once the device has the message. It fires when the device has long been silent about it. */
  silence?: NodeJS.Timeout;
  failure?: Error;
}

const BLOCK_BYTES = 1024;
const BLOCK_EXPONENT = 6;
const MORE = 8;
const ACK_MS = 2000;
/** After this many times `ackMs` of silence, the device is asked whether it still has the request. */
const SILENCE = 10;
const REQUEST_TAG = "292";
const CODES: Record<string, string> = {
  "4.01": "Unauthorized: the device needs its token",
  "4.04": "Not found: check the URL's path",
  "4.08": "The device has dropped the exchange, and the call may have run",
  "4.13": "The message is too large for the device (maxBodyBytes)",
  "5.00": "The device could not finish its reply",
  "5.03": "Busy: try again shortly",
};

type Fields = Record<string, unknown>;

/** A response code as a JSON-RPC error, numbered as a device numbers its own. */
class Refusal extends Error {
  readonly code: number;

  constructor(code: string) {
    super(`${CODES[code] ?? "The device refuses the request"} (CoAP ${code})`);
    this.code = 1000 + Number(code.replace(".", ""));
  }
}

/**
 * Observes each request, so that progress, questions and subscriptions come through.
 *
 * @example await client.connect(new CoapClientTransport(new URL("coap://192.168.1.20/mcp"), { token }));
 */
export class CoapClientTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: Transport["onmessage"];
  /** Called for each block of a long message. */
  onactivity?: () => void;
  private readonly url: URL;
  private readonly exchanges = new Map<string, Exchange>();
  private endpoint: CoapEndpoint | undefined;

  constructor(
    url: URL | string,
    private readonly options: CoapClientOptions = {},
  ) {
    this.url = new URL(url);
  }

  async start(): Promise<void> {
    const failAll = (error: Error): void => this.exchanges.forEach((exchange) => this.fail(exchange, error));
    const endpoint = new CoapEndpoint(
      this.options.ackMs ?? ACK_MS,
      (packet) => this.onSeparate(endpoint, packet),
      failAll,
    );
    this.endpoint = endpoint;
    await endpoint.connect(this.url.hostname, Number(this.url.port || 5683));
  }

  /** Resolves once the device has the message. */
  async send(message: JSONRPCMessage): Promise<void> {
    const { endpoint, options } = this;
    if (endpoint === undefined) throw new Error("the transport is closed");
    const { id, method } = message as { id?: string | number; method?: string };
    // An older client's notifications come as those of its `notifications/initialized`.
    const observes = method !== undefined && (id !== undefined || method === "notifications/initialized");
    const exchange: Exchange = {
      token: randomBytes(8),
      id: method === undefined ? undefined : id,
      observes,
      sequence: 0,
      busy: true,
    };
    const body = Buffer.from(JSON.stringify(options.token ? withToken(message as Fields, options.token) : message));
    const key = exchange.token.toString("hex");
    this.exchanges.set(key, exchange);
    try {
      const response = await endpoint.inTurn(() => this.upload(endpoint, exchange, body));
      if (exchange.failure) throw exchange.failure;
      exchange.silence = setTimeout(() => this.renew(endpoint, exchange), (options.ackMs ?? ACK_MS) * SILENCE).unref();
      void this.take(endpoint, exchange, response);
    } catch (error) {
      this.exchanges.delete(key);
      throw error;
    }
  }

  async close(): Promise<void> {
    const { endpoint } = this;
    if (endpoint === undefined) return;
    const observed = [...this.exchanges.values()].filter(({ observes }) => observes);
    this.endpoint = undefined;
    this.exchanges.clear();
    await endpoint.close(observed.map((exchange) => this.post(exchange, [numberOption("Observe", 1)])));
    this.onclose?.();
  }

  private post({ token }: Exchange, options: NonNullable<Packet["options"]>, payload?: Buffer): Packet {
    const segments = (this.url.pathname.length > 1 ? this.url.pathname : "/mcp").split("/").slice(1);
    const path = segments.map((segment) => ({ name: "Uri-Path", value: Buffer.from(decodeURIComponent(segment)) }));
    return { code: "POST", token, options: [...path, numberOption("Content-Format", 50), ...options], payload };
  }

  private async upload(endpoint: CoapEndpoint, exchange: Exchange, body: Buffer): Promise<ParsedPacket> {
    if (exchange.failure) throw exchange.failure;
    const observe = exchange.observes ? [numberOption("Observe", 0)] : [];
    if (body.length <= BLOCK_BYTES) return endpoint.confirm(this.post(exchange, observe, body));
    const options = [
      ...observe,
      numberOption("Size1", body.length),
      { name: REQUEST_TAG, value: exchange.token.subarray(4) },
    ];
    for (let at = 0, exponent = BLOCK_EXPONENT; ;) {
      const size = 16 << exponent;
      const more = at + size < body.length;
      const block = numberOption("Block1", (at / size) * 16 + (more ? MORE : 0) + exponent);
      const response = await endpoint.confirm(
        this.post(exchange, [...options, block], body.subarray(at, (at += size))),
      );
      if (!more || response.code !== "2.31") return response;
      exponent = Math.min(exponent, (numberIn(response, "Block1") ?? exponent) & 7);
    }
  }

  private async download(endpoint: CoapEndpoint, exchange: Exchange, first: ParsedPacket): Promise<Buffer> {
    const { maxMessageBytes = 1 << 24 } = this.options;
    const pieces = [first.payload];
    let bytes = first.payload.length;
    for (let block = numberIn(first, "Block2") ?? 0; block & MORE;) {
      const wanted = (block & ~MORE) + 16;
      const response = await endpoint.inTurn(() =>
        endpoint.confirm(this.post(exchange, [numberOption("Block2", wanted)])),
      );
      if (response.code !== first.code) throw new Refusal(response.code);
      block = numberIn(response, "Block2") ?? 0;
      const follows = (block & ~MORE) === wanted && bytes === (wanted >> 4) * (16 << (wanted & 7));
      if (!follows || numberIn(response, "ETag") !== numberIn(first, "ETag"))
        throw new Error("the blocks do not fit together");
      if ((bytes += response.payload.length) > maxMessageBytes)
        throw new Error(`the reply is larger than ${maxMessageBytes} bytes`);
      pieces.push(response.payload);
      this.onactivity?.();
    }
    return Buffer.concat(pieces);
  }

  private onSeparate(endpoint: CoapEndpoint, packet: ParsedPacket): void {
    const exchange = this.exchanges.get(packet.token.toString("hex"));
    if (exchange === undefined) return endpoint.receipt(packet, false);
    const sequence = numberIn(packet, "Observe") ?? Infinity;
    const isRepeat = sequence === exchange.sequence || ((sequence - exchange.sequence) & 0x800000) !== 0;
    if (isRepeat || exchange.sequence === Infinity) return endpoint.receipt(packet, true);
    if (!exchange.busy) return void this.take(endpoint, exchange, packet);
    exchange.next = packet;
    // Before any notification, what is under way can only be the request.
    if (exchange.sequence === 0) endpoint.takeAsAcknowledged(packet);
  }

  /** Takes the first datagram of a message, or an empty acknowledgement, and then whatever has come meanwhile. */
  private async take(endpoint: CoapEndpoint, exchange: Exchange, packet: ParsedPacket | undefined): Promise<void> {
    exchange.busy = true;
    try {
      for (; packet !== undefined && this.isOpen(exchange); packet = exchange.next) {
        if (packet === exchange.next) exchange.next = undefined;
        if (packet.code === "0.00") continue;
        exchange.sequence = numberIn(packet, "Observe") ?? Infinity;
        endpoint.receipt(packet, true);
        this.deliver(exchange, packet.code, await this.download(endpoint, exchange, packet));
      }
    } catch (error) {
      this.fail(exchange, error as Error);
    }
    exchange.busy = false;
    if (this.isOpen(exchange)) exchange.silence!.refresh();
    else clearTimeout(exchange.silence);
  }

  /** A device that has rebooted, or has given up on a reply, would otherwise leave the request waiting. */
  private async renew(endpoint: CoapEndpoint, exchange: Exchange): Promise<void> {
    if (!this.isOpen(exchange) || exchange.busy) return;
    if (!exchange.observes) return this.fail(exchange, new Refusal("4.08"));
    try {
      const { code } = await endpoint.inTurn(() => endpoint.confirm(this.post(exchange, [numberOption("Observe", 0)])));
      if (code !== "0.00" && !exchange.busy) throw new Refusal(code);
      exchange.silence!.refresh();
    } catch (error) {
      this.fail(exchange, error as Error);
    }
  }

  private deliver(exchange: Exchange, code: string, body: Buffer): void {
    if (!this.isOpen(exchange)) return;
    const message = body.length > 0 ? JSON.parse(body.toString()) : undefined;
    if (!code.startsWith("2.") && (message?.id !== exchange.id || exchange.id === undefined)) {
      throw message?.error ? Object.assign(new Refusal(code), message.error) : new Refusal(code);
    }
    if (exchange.sequence === Infinity) this.exchanges.delete(exchange.token.toString("hex"));
    if (message !== undefined) this.onmessage?.(message, { relatedRequestId: exchange.id } as MessageExtraInfo);
  }

  private isOpen({ token }: Exchange): boolean {
    return this.exchanges.has(token.toString("hex"));
  }

  private fail(exchange: Exchange, error: Error): void {
    const { token, id, silence } = exchange;
    if (!this.exchanges.delete(token.toString("hex"))) return;
    clearTimeout(silence);
    // Until the device has the message, `send` reports the failure.
    if (silence === undefined) return void (exchange.failure = error);
    if (id === undefined) return this.onerror?.(error);
    const code = error instanceof Refusal ? error.code : -32603;
    this.onmessage?.({ jsonrpc: "2.0", id, error: { code, message: error.message } });
  }
}
