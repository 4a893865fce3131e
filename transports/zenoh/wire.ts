// The numbers of Zenoh's wire protocol, version 9, which is that of Zenoh 1.x.
export const VERSION = 9;

/** A header has its message's id in the low five bits, and three flags. The top one says that extensions follow. */
export const ID_BITS = 0x1f;
export const FLAG_5 = 0x20;
export const FLAG_6 = 0x40;
export const EXTENDED = 0x80;

// Transport messages.
export const INIT = 1;
export const OPEN = 2;
export const CLOSE = 3;
export const KEEP_ALIVE = 4;
export const FRAME = 5;
export const FRAGMENT = 6;

// Network messages, which frames carry.
export const INTEREST = 0x19;
export const RESPONSE_FINAL = 0x1a;
export const RESPONSE = 0x1b;
export const REQUEST = 0x1c;
export const PUSH = 0x1d;
export const DECLARE = 0x1e;
export const NETWORK_OAM = 0x1f;

// Their bodies.
export const PUT = 1;
export const DELETE = 2;
export const QUERY = 3;
export const REPLY = 4;
export const ERROR = 5;

// Declarations. Each is undone by the next number.
export const KEY = 0;
export const SUBSCRIBER = 2;
export const QUERYABLE = 4;
export const TOKEN = 6;
export const NO_MORE_DECLARATIONS = 0x1a;

// An extension's header, less EXTENDED: how its value is written, whether it must be understood, and its id.
export const NUMBER = 0x20;
export const BYTES = 0x40;
export const MANDATORY = 0x10;
export const QOS = NUMBER | 1;
export const FRAME_QOS = QOS | MANDATORY;
export const PATCH = NUMBER | 7;
export const FIRST_FRAGMENT = 2;
export const DROP_FRAGMENTS = 3;
export const NODE = NUMBER | MANDATORY | 3;
export const TARGET = NUMBER | MANDATORY | 4;
export const TIMEOUT = NUMBER | 6;
export const UNDECLARED_KEY = BYTES | MANDATORY | 0x0f;
/** Of a query it is the payload, and of a put the attachment. */
export const CARGO = BYTES | 3;

/** The usual priority, never dropped in congestion, and not held back to fill a batch. */
export const LOSSLESS = 0x1d;
export const JSON_ENCODING = 5;

/** How a querier consolidates. With any other mode it may keep only one reply: zenoh-pico's "monotonic" the first. */
export const EVERY_REPLY = 1;

/** A batch's length has two bytes. */
export const MOST_BATCH_BYTES = 0xffff;
