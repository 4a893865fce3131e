/* global native */
// The simulator's two ways to write on standard error. A release build's own `trace` prints nothing.

function trace(text) {
  return native("xs_trace").call(this, text);
}

function log(...parts) {
  parts.forEach((part, index) => trace(index > 0 ? " " : "", String(part)));
  trace("\n");
}

globalThis.trace = trace;
globalThis.console = Object.freeze({ log, info: log, debug: log, warn: log, error: log });
