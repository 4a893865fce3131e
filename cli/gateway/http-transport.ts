// The official transport to an HTTP device, with a bound on what the device may send.
import {
  type JSONRPCMessage,
  type MessageExtraInfo,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { LIMITS } from "./limits";
import type { DeviceTransport } from "./link";

/** A device explains a refusal, such as "busy", in a JSON-RPC error. */
function refusalIn(error: unknown): JSONRPCMessage | undefined {
  try {
    const message = error instanceof SdkHttpError ? JSON.parse(error.data.text as string) : undefined;
    return typeof message?.error?.code === "number" ? message : undefined;
  } catch {
    return undefined;
  }
}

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
      requestInit: { headers: this.token ? { Authorization: `Bearer ${this.token}` } : {} },
      // A redirect could take the token elsewhere, and would send the call again.
      fetch: async (input, init) => this.bounded(await fetch(input, { ...init, redirect: "error" })),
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

  private bounded(response: Response): Response {
    const isStream = response.ok && /^text\/event-stream\s*(;|$)/.test(response.headers.get("content-type") ?? "");
    let bytes = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.onactivity?.();
        bytes += chunk.length;
        if (bytes > LIMITS.messageBytes) throw new Error(`the reply is larger than ${LIMITS.messageBytes} bytes`);
        if (isStream && Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).includes("\n\n")) bytes = 0;
        controller.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(meter), response) : response;
  }
}
