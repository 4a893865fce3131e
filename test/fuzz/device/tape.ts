// What the fuzzer and its program on XS say to each other.

// A step is four words: what it does, to which line, and two numbers.
export const OPEN = 0;
export const SEND = 1;
/** The peer reads no more, once the socket has taken some bytes. */
export const STALL = 2;
export const FLOW = 3;
export const CLOSE = 4;
export const WAIT = 5;
/** Gives bytes to a parser. In place of a line it has the size of their pieces. */
export const PARSE = 6;
/** Ends a case. */
export const MARK = 7;
export const STEP_BYTES = 16;

// Lines. Those before STDIO are HTTP's connections, and those from DATAGRAMS on are senders of datagrams.
export const STDIO = 8;
export const SERIAL = 9;
export const MQTT = 10;
export const ZENOH = 11;
export const DATAGRAMS = 12;
/** It sends from the port of mDNS. */
export const NEIGHBOUR = 99;

// A record of output has a byte for its line or one of these, and three for its length.
export const RESULT = 250;
export const ERROR = 251;
/** The bytes in use after a collection, and those that the server holds for peers. */
export const FIGURES = 252;
export const FAULT = 253;
