/* global native */
// src/native.d.ts describes these.

export function randomBytes(count) {
  return native("xs_random_bytes").call(this, count);
}

export function seedRandom() {
  return native("xs_random_seed").call(this);
}

function heapUsed() {
  return native("xs_heap_used").call(this);
}

function heapFree() {
  return native("xs_heap_free").call(this);
}

export function heap() {
  const used = heapUsed();
  const free = heapFree();
  return { free, used };
}

export function bufferRoom() {
  return native("xs_heap_buffer_room").call(this);
}

export function writeConsole(bytes) {
  return native("xs_console_write").call(this, bytes);
}

export function openConsole(baud) {
  return native("xs_console_open").call(this, baud);
}

export function readConsole(most) {
  return native("xs_console_read").call(this, most);
}
