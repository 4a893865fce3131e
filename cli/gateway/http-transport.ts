// The official transport to an HTTP device, with a bound on what the device may send.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import {
  type JSONRPCMessage,
  type MessageExtraInfo,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { MODERN } from "../../src/versions";
import { refusalIn } from "../client/refusal";
import { LIMITS } from "./limits";
import type { DeviceTransport } from "./link";

export class HttpTransport implements DeviceTransport {
  readonly hasPerRequestStream = true;
  onmessage?: DeviceTransport["onmessage"];
  onactivity?: () => void;

  constructor(
    private readonly url: URL,
    private readonly token: string | undefined,
  ) {}

  async start(): Promise<void> {}

  /** Each request's signal ends its stream, and nothing else is open. */
  async close(): Promise<void> {}

  /** Each request has a transport of its own, so that it is known whose log message arrives. */
  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const transport = new StreamableHTTPClientTransport(this.url, {
      // It reads a request's revision from the request, but not a notification's.
      protocolVersion: MODERN,
      requestInit: { headers: this.token ? { Authorization: `Bearer ${this.token}` } : {} },
      fetch: (_, init) => this.post(init!, options?.requestSignal),
      reconnectionOptions: {
        maxRetries: 0,
        initialReconnectionDelay: 0,
        maxReconnectionDelay: 0,
        reconnectionDelayGrowFactor: 1,
      },
    });
    const extra = { relatedRequestId: "id" in message ? message.id : undefined } as MessageExtraInfo;
    transport.onmessage = (reply) => this.onmessage?.(reply, extra);
    await transport.start();
    await transport.send(message, options).catch((error) => {
      const refusal = refusalIn(error);
      if (refusal) return this.onmessage?.(refusal, extra);
      throw error instanceof SdkHttpError ? new Error(`HTTP status ${error.status}`) : error;
    });
  }

  /** Not `fetch`, which on Node 20 forgets its signal in a garbage collection, so that a call cannot be cancelled. */
  private async post({ headers, body }: RequestInit, signal: AbortSignal | undefined): Promise<Response> {
    const options = { method: "POST", headers: Object.fromEntries(new Headers(headers)), signal };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      (this.url.protocol === "https:" ? https : http).request(this.url, options, resolve).on("error", reject).end(body);
    });
    const status = reply.statusCode!;
    const type = reply.headers["content-type"] ?? "";
    // A redirect could take the token elsewhere, and would send the call again.
    if (status !== 200 && !(status >= 400 && status < 600)) {
      reply.destroy();
      throw new Error(`HTTP status ${status}`);
    }
    const isStream = status === 200 && /^text\/event-stream\s*(;|$)/.test(type);
    return new Response(this.bounded(reply, isStream), { status, headers: { "content-type": type } });
  }

  private async *bounded(reply: IncomingMessage, isStream: boolean): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of reply) {
      this.onactivity?.();
      bytes += chunk.length;
      if (bytes > LIMITS.messageBytes) throw new Error(`the reply is larger than ${LIMITS.messageBytes} bytes`);
      if (isStream && chunk.includes("\n\n")) bytes = 0;
      yield chunk;
    }
  }
}
