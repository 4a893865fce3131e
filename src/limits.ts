/** Every bound on what peers can make the device hold or wait for. The sizes follow from the heap's. */
export interface Limits {
  /** The largest message. It is in memory three times while it is read: as bytes, as text and as values. */
  readonly maxBodyBytes: number;
  /** The largest HTTP request line and headers together. */
  readonly maxHeaderBytes: number;
  /** The most header lines, since each costs about 50 bytes beyond its text. */
  readonly maxHeaders: number;
  /** The deepest nesting of JSON. The parser and the garbage collector recurse on a small native stack. */
  readonly maxDepth: number;
  /** The most JSON values in a message. A member's name counts as one, and an object or array as four. */
  readonly maxValues: number;
  /** The most messages in a batch. */
  readonly maxBatchLength: number;
  /** All that is held for peers at once: messages being read, calls in progress and replies not yet taken. */
  readonly maxHeldBytes: number;
  /** The share of that which unfinished calls may take. */
  readonly maxCallBytes: number;
  /** The most unfinished calls. */
  readonly maxCalls: number;
  /** The most open TCP connections, which is all that an ESP32 has. */
  readonly maxConnections: number;
  /** The most notification streams. Fewer than the connections, so that calls always find a socket. */
  readonly maxStreams: number;
  /** The most CoAP clients whose session, last replies or open requests are kept. */
  readonly maxPeers: number;
  /** The most CoAP senders whose messages are remembered, so that none runs twice. Each takes 16 bytes. */
  readonly maxSenders: number;
  /** What subscriptions may hold, over all clients. */
  readonly maxSubscriptionBytes: number;
  /** The most tasks, running or finished. */
  readonly maxTasks: number;
  /** What the results of finished tasks may hold together. */
  readonly maxTaskBytes: number;
  /** What the record of idempotency keys may take, and that of used capabilities. Agents have equal shares. */
  readonly maxRecordBytes: number;
  /** What results that are kept for retries and in the cache may hold, and those behind links. */
  readonly maxKeptBytes: number;
  /** A list longer than this is cut into pages. Some clients read only the first, so by default none is. */
  readonly maxPageBytes: number;
  /** How much is taken from a socket at a time. */
  readonly readBytes: number;
  /** How much of a result is written at a time. Escaping can make a piece six times as long. */
  readonly pieceChars: number;
  /** How long a call may take, unless its tool says otherwise. */
  readonly callMs: number;
  /** How long a request may take to arrive. */
  readonly requestMs: number;
  /** How long a peer may leave a reply unread. */
  readonly unreadMs: number;
  /** How long a silent peer keeps its socket or memory from another that waits. */
  readonly stallMs: number;
  /** How long an unused connection stays open. */
  readonly idleMs: number;
  /** The pause between keep-alives on a notification stream. */
  readonly keepAliveMs: number;
  /** How long the user has to answer a question. */
  readonly answerMs: number;
  /** How long CoAP first waits for an acknowledgement: its ACK_TIMEOUT. */
  readonly ackMs: number;
  /** How long a CoAP message may come again: its EXCHANGE_LIFETIME. */
  readonly duplicateMs: number;
}

/** What one counted JSON value takes while it is parsed: a slot and an array cell. */
export const VALUE_BYTES = 32;

/** What an unfinished call takes beyond its message: the request, its promises and their closures. */
export const CALL_BYTES = 3072;

/** What a reply that is being streamed takes beyond its value and its pieces: the writer's frames and generators. */
export const STREAM_BYTES = 3584;

/** What serving takes at any heap size: the server, a few connections, and the working memory of one call and its reply. */
const FIXED_BYTES = 8 * 1024;

/** What layers add to the working memory of any reply. */
const LAYERED_BYTES = 1536;
/** Below this, one call and its reply would not fit beside what extensions take. */
const LEAST_LEFT_BYTES = 12_800;

/** What each transport after the first takes: its own state, and what it keeps of the last request. */
export const TRANSPORT_BYTES = 2048;

/** The heap from which the limits follow, when others take some. Only a heap over 32 KB has any to spare. */
export function heapLeft(heapBytes: number, taken: number): number {
  if (taken <= Math.max(0, heapBytes - 32 * 1024) >> 3) return heapBytes;
  const needed = LEAST_LEFT_BYTES + LAYERED_BYTES + taken;
  if (heapBytes >= needed) return heapBytes - taken - LAYERED_BYTES;
  throw new Error(`The app's extensions and transports need a heap of ${needed} bytes, and it has ${heapBytes}`);
}

export function limitsFor(wholeHeapBytes: number): Limits {
  // Only what is left beyond the fixed costs can be shared out. The scale makes 64 KB give round numbers.
  const heapBytes = (Math.max(wholeHeapBytes - FIXED_BYTES, 2048) * 8) / 7;
  const maxHeaderBytes = Math.max(640, heapBytes >> 4);
  return {
    // Those that each call reads come first, where XS finds them soonest.
    maxBodyBytes: Math.max(512, heapBytes >> 3),
    maxDepth: Math.min(16, Math.max(7, heapBytes >> 11)),
    maxValues: Math.max(64, heapBytes >> 7),
    readBytes: Math.max(640, heapBytes >> 6),
    pieceChars: Math.max(64, heapBytes >> 7),
    maxHeaderBytes,
    maxHeaders: maxHeaderBytes >> 5,
    maxBatchLength: Math.max(4, heapBytes >> 12),
    maxHeldBytes: (heapBytes >> 3) * 5,
    maxCallBytes: (heapBytes >> 4) * 9,
    maxCalls: Math.max(2, heapBytes >> 12),
    maxConnections: Math.min(8, Math.max(2, Math.floor(wholeHeapBytes / 5120))),
    maxStreams: Math.min(5, Math.max(1, heapBytes >> 13)),
    maxSubscriptionBytes: heapBytes >> 4,
    maxTasks: Math.max(2, heapBytes >> 12),
    maxTaskBytes: heapBytes >> 3,
    maxRecordBytes: heapBytes >> 4,
    maxKeptBytes: heapBytes >> 3,
    maxPageBytes: Infinity,
    callMs: 30_000,
    requestMs: 10_000,
    unreadMs: 30_000,
    stallMs: 1_000,
    idleMs: 120_000,
    keepAliveMs: 15_000,
    answerMs: 300_000,
    maxPeers: Math.max(2, heapBytes >> 12),
    maxSenders: heapBytes >> 8,
    ackMs: 2_000,
    duplicateMs: 247_000,
  };
}

export const DEFAULT_HEAP_BYTES = 64 * 1024;

/** Made at load time, so that a server with the default heap keeps its limits in flash. */
export const DEFAULT_LIMITS: Limits = Object.freeze(limitsFor(DEFAULT_HEAP_BYTES));
