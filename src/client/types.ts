// What a client gives to its app. The names are MCP's.
import type { OpenJson } from "../json/read";
import type { Limits } from "../limits";
import type { ToolAnnotations } from "../tool";
import type { RemoteSchema } from "./tool-schemas";
import type { ClientTransport } from "./transport";

export interface Received {
  readonly _meta?: Map<string, OpenJson>;
  /** The members that MCP does not name, or that had the wrong type. */
  readonly other?: Map<string, OpenJson>;
}

interface Named extends Received {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
}

export interface ListedTool extends Named {
  readonly inputSchema?: RemoteSchema;
  readonly outputSchema?: RemoteSchema;
  readonly annotations?: ToolAnnotations;
}

export interface ListedResource extends Named {
  readonly uri: string;
  readonly mimeType?: string;
  readonly size?: number;
}

export interface ListedTemplate extends Named {
  readonly uriTemplate: string;
  readonly mimeType?: string;
}

export interface ListedPrompt extends Named {
  readonly arguments?: readonly (Partial<Named> & { readonly required?: boolean })[];
}

export interface Contents extends Received {
  readonly uri: string;
  readonly mimeType?: string;
  readonly text?: string;
  /** Base64. */
  readonly blob?: string;
}

export interface ContentBlock extends Received {
  readonly type: string;
  readonly text?: string;
  /** Base64. */
  readonly data?: OpenJson;
  readonly mimeType?: string;
  readonly uri?: string;
  readonly resource?: Partial<Contents>;
}

export interface CallResult<Structured = OpenJson> extends Received {
  readonly content: readonly ContentBlock[];
  readonly structuredContent?: Structured;
  /** The tool ran and failed. `content` says why. */
  readonly isError?: boolean;
}

export interface ReadResult extends Received {
  readonly contents: readonly Contents[];
}

export interface PromptResult extends Received {
  readonly description?: string;
  readonly messages: readonly { readonly role: string; readonly content?: ContentBlock }[];
}

export interface Completion extends Received {
  readonly values: readonly string[];
  readonly total?: number;
  readonly hasMore?: boolean;
}

export interface ServerDescription {
  /** The revision in use. */
  readonly protocolVersion: string;
  readonly capabilities: Map<string, OpenJson>;
  readonly serverInfo?: Partial<Named> & { readonly version?: string };
  readonly instructions?: string;
}

export interface ServerRequest {
  readonly method: "elicitation/create" | "sampling/createMessage" | "roots/list";
  readonly params: Received & {
    readonly message?: string;
    readonly mode?: string;
    readonly url?: string;
    readonly requestedSchema?: Map<string, OpenJson>;
    readonly messages?: readonly { readonly role?: string; readonly content?: ContentBlock | ContentBlock[] }[];
    readonly systemPrompt?: string;
    readonly maxTokens?: number;
  };
}

export interface Notification {
  readonly method: string;
  readonly params: Received & {
    readonly uri?: string;
    readonly level?: string;
    readonly logger?: string;
    readonly data?: OpenJson;
  };
}

export interface Progress extends Received {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

export interface TaskStatus {
  readonly taskId: string;
  readonly status: string;
  readonly statusMessage?: string;
}

/** A promise that can be cancelled. Its rejection aborts nothing, even if nobody handles it. */
export type Pending<T> = Promise<T> & { readonly cancel: () => void };

export interface CallOptions {
  /** For the whole call, less the time that the user takes. The default is `callMs`, and an hour for a task. */
  readonly timeoutMs?: number;
  /** More members for the request's `_meta`. */
  readonly meta?: Readonly<Record<string, unknown>>;
  /** Asks the server even if the cache has the result. */
  readonly fresh?: boolean;
  onProgress?(progress: Progress): unknown;
  /** The call has become a task, or the task's status has changed. */
  onTask?(task: TaskStatus): unknown;
}

export interface ListOptions<Item> extends CallOptions {
  /** Gets each item in place of the result, which is then empty. Over HTTP the list may then have any length. */
  each?(item: Item): unknown;
}

export interface Filter {
  readonly toolsListChanged?: boolean;
  readonly promptsListChanged?: boolean;
  readonly resourcesListChanged?: boolean;
  readonly resourceSubscriptions?: readonly string[];
}

export interface SubscribeOptions extends Filter {
  onNotification?(notification: Notification): unknown;
  /** The stream has ended. Unless the server has refused it for good, it is opened again. */
  onInterrupted?(error: Error, retrying: boolean): unknown;
  /** It is open again. What changed meanwhile was not told. */
  onResumed?(): unknown;
}

export interface ClientOptions {
  readonly name: string;
  readonly version: string;
  readonly transport: ClientTransport;
  /** Answers the server's questions, in any revision, one at a time. It returns MCP's result for that method. */
  onRequest?(request: ServerRequest): object | Promise<object>;
  /** The questions that `onRequest` takes. With it, the default is `{ elicitation: {} }`. */
  readonly capabilities?: Readonly<Record<string, object>>;
  /** Gets every notification but for progress, log messages among them. */
  onNotification?(notification: Notification): unknown;
  /** The least level of the log messages that the server should send. */
  readonly logLevel?: string;
  /** The heap that the client may use, from which its limits follow. The default is 64 KB. A server's bounds it too. */
  readonly heapBytes?: number;
  readonly limits?: Partial<Limits>;
  /** Is told of what no caller learns: a message that was dropped, or a callback that threw. */
  log?(line: string): void;
}
