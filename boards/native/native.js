/* global native */
// src/platform.d.ts describes these.

export function randomBytes(count) {
  return native("xs_random_bytes").call(this, count);
}

export function seedRandom() {
  native("xs_random_seed").call(this);
}

export function heap() {
  const used = native("xs_heap_used").call(this);
  return { free: native("xs_heap_free").call(this), used };
}

export function writeConsole(bytes) {
  native("xs_console_write").call(this, bytes);
}

export function openConsole(baud) {
  native("xs_console_open").call(this, baud);
}

export function readConsole(most) {
  return native("xs_console_read").call(this, most);
}
